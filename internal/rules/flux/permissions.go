package flux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// maxReviews bounds the questions about one controller in one reading.
	maxReviews = 6
	// denialWindow is how far back a denial in a log can speak for the present.
	denialWindow = time.Minute
)

var deniedOwnKind = regexp.MustCompile(`cannot \w+ resource \\?"[^"]+" in API group \\?"[a-z.]+\.fluxcd\.io`)

// Permissions requires that each controller may still work on its own kinds. One
// that loses them after it has started goes on leading and answering its probes.
var Permissions = verdict.Rule[*Install]{
	ID: "permissions", Check: cause.Readiness,
	Reads: append([]access.Rule{access.ListClusterRoles, access.ListClusterRoleBindings, access.CreateReview, access.GetLog}, workload.PodReads...),
	Judge: examine(func(e exam) {
		// A brief reading leaves the roles out unless they were at fault.
		atFault := verdict.Memory[bool](e.Run)
		if !e.Grants.Tried() {
			if *atFault {
				e.Need(evidence.Need{Topic: snapshot.Grants})
			}
			return
		}
		*atFault = false
		e.Omit(e.Grants.Err)
		for _, c := range e.Core {
			if leader := c.Leader(); leader != nil && leader.Current {
				*atFault = e.checkPermissions(c, leader) || *atFault
			}
		}
	}),
}

// checkPermissions takes a gap in Flux's own roles only as a suspicion, since any
// other role could fill it. The API server settles the matter, or else the log.
func (e exam) checkPermissions(c *install.Controller, leader *pods.Process) (atFault bool) {
	pod := leader.Pod
	f := e.about(c).Kubectl(pod.Namespace, "auth", "can-i", "--list", "--as", pod.User())
	if e.Grants.Err.Transient() {
		return e.Unreadable(f, e.Grants.Err)
	}
	var denied []string
	mayAsk := e.Grants.OK
	for _, request := range e.notGranted(c, pod.User()) {
		account := evidence.Ref{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: cmp.Or(pod.ServiceAccount, "default")}
		need := evidence.Need{Topic: snapshot.Review, Object: account, Request: request}
		switch allowed := e.Reviews[snapshot.ReviewKey(need)]; {
		case !allowed.Tried():
			e.Need(need)
		case allowed.Err.Transient():
			return e.Unreadable(f, allowed.Err)
		case !allowed.OK:
			mayAsk = false
			e.Omit(allowed.Err)
		case !allowed.Value:
			denied = append(denied, request.String())
		}
	}
	if len(denied) > 0 {
		e.Add(f.Has(cause.ControllerForbidden, "%s may not %s", c.Name, strings.Join(denied, ", ")))
		return true
	}
	if mayAsk {
		return false
	}
	if log := e.Scene.LogsOf(e.Run, pod, leader.Container.Name).Current; log != nil {
		for _, line := range slices.Backward(workload.LinesSince(log.Lines, e.Scene.NodeNow(pod).Add(-denialWindow))) {
			if deniedOwnKind.MatchString(line.Text) && strings.Contains(line.Text, pod.User()) {
				// The roles may have been mended since.
				e.Add(f.Has(cause.ControllerForbidden, "%s: %s", pod.Name, line.Text).TentativeIf(true))
				return true
			}
		}
	}
	return false
}

// notGranted returns requests that a controller must make, and that Flux's own roles do not cover.
func (in *Install) notGranted(c *install.Controller, user string) (missing []evidence.Request) {
	if len(in.Grants.Value) == 0 {
		return nil // This install has other roles than Flux's.
	}
	var rules []rbacv1.PolicyRule
	for _, grant := range in.Grants.Value {
		if slices.Contains(grant.Users, user) {
			rules = append(rules, grant.Rules...)
		}
	}
	for _, request := range in.vitalRequests(c) {
		needed := rbacv1.PolicyRule{Verbs: []string{request.Verb}, APIGroups: []string{request.Resource.Group}, Resources: []string{request.Resource.Resource}}
		if covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{needed}); !covered && len(missing) < maxReviews {
			missing = append(missing, request)
		}
	}
	return missing
}

func (in *Install) vitalRequests(c *install.Controller) (requests []evidence.Request) {
	for _, use := range []struct{ verb, subresource string }{{"list", ""}, {"watch", ""}, {"patch", ""}, {"patch", "/status"}} {
		for _, api := range c.Profile.APIs {
			if resource := schema.ParseGroupResource(api.CRD); in.serves(api.CRD, "") && !api.Borrowed {
				resource.Resource += use.subresource
				requests = append(requests, evidence.Request{Verb: use.verb, Resource: resource, Namespace: c.WatchedNamespace()})
			}
		}
	}
	return requests
}
