package flux

import (
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// maxReviews bounds the questions about one controller in one reading.
	maxReviews = 6
)

var deniedOwnKind = regexp.MustCompile(`cannot \w+ resource \\?"[^"]+" in API group \\?"[a-z.]+\.fluxcd\.io`)

// Permissions requires that each controller may still work on its own kinds. One
// that loses them after it has started goes on leading and answering its probes.
var Permissions = verdict.Rule[*Install]{
	ID: "permissions", Check: cause.Readiness,
	Reads: append([]access.Rule{
		access.ListServiceAccounts, access.ListClusterRoles, access.ListClusterRoleBindings, access.CreateReview, access.GetLog,
	}, access.ListPodsAndOwners...),
	Judge: check(func(e checker) {
		// A brief reading leaves the roles out unless they were at fault.
		atFault := verdict.Memory[bool](e.Run)
		if !e.Grants.Tried() {
			if *atFault {
				e.Need(model.Need{Topic: model.Grants})
			}
			return
		}
		*atFault = false
		e.Omit(e.Accounts.Err)
		e.Omit(e.Grants.Err)
		for _, c := range e.Core {
			if leader := c.Leader(); leader != nil && leader.Current {
				*atFault = e.checkAccount(c, leader.Pod) || e.checkPermissions(c, leader) || *atFault
			}
		}
	}),
}

// checkPermissions takes a gap in Flux's own roles only as a suspicion, since any
// other role could fill it. The API server settles the matter, or else the log.
func (e checker) checkPermissions(c *install.Controller, leader *model.Process) (atFault bool) {
	pod := leader.Pod
	f := e.about(c).WithKubectl(pod.Namespace, "auth", "can-i", "--list", "--as", pod.User())
	if e.Grants.Err.Transient() {
		return e.Unreadable(f, e.Grants.Err)
	}
	denied, mayAsk, err := e.review(pod, e.notGranted(e.essentialRequests(c), pod.User()))
	if err != nil {
		return e.Unreadable(f, err)
	}
	if len(denied) > 0 {
		e.Add(f.WithCode(cause.ControllerForbidden, "%s may not %s", c.Name, strings.Join(denied, ", ")))
		return true
	}
	if mayAsk {
		return e.checkApplying(f, c, pod)
	}
	if log := e.Cluster.LogsOf(e.Run, pod, leader.Container.Name).Current; log != nil {
		for _, line := range slices.Backward(health.LinesSince(log.Lines, e.Cluster.NodeNow(pod).Add(-timing.Recent))) {
			if deniedOwnKind.MatchString(line.Text) && strings.Contains(line.Text, pod.User()) {
				// The roles may have been mended since.
				e.Add(f.WithCode(cause.ControllerForbidden, "%s: %s", pod.Name, line.Text).Tentative())
				return true
			}
		}
	}
	return false
}

// checkApplying finds a controller that can apply nothing, neither as itself nor as a
// tenant. Some installs bind it in single namespaces, so that is a sure fault only
// where kustomize-controller has to apply its own Deployment.
func (e checker) checkApplying(f verdict.Finding, c *install.Controller, pod *model.Pod) (atFault bool) {
	ways := []model.Request{
		{Verb: "patch", Resource: appsv1.Resource("deployments"), Namespace: pod.Namespace},
		{Verb: "impersonate", Resource: corev1.Resource("serviceaccounts"), Namespace: pod.Namespace},
	}
	applies := c.Profile.Name == profile.KustomizeController || c.Profile.Name == profile.HelmController
	if !applies || len(e.notGranted(ways, pod.User())) < len(ways) {
		return false
	}
	denied, _, err := e.review(pod, ways)
	if err != nil || len(denied) < len(ways) {
		return e.Unreadable(f, err)
	}
	f = f.WithCode(cause.ControllerForbidden, "%s may neither %s", c.Name, strings.Join(denied, " nor ")).
		WithAdvice("Restore the ClusterRoleBinding cluster-reconciler, unless the controller is meant to apply only in namespaces that bind it.")
	root := e.Root.Value
	if c.Profile.Name != profile.KustomizeController || root == nil || !root.Lists(c.Ref()) {
		f = f.WithStatus(verdict.Warn)
	}
	e.Add(f)
	return true
}

// review asks the API server which of the requests a pod would be denied. The error is of a question that may yet be answered.
func (e checker) review(pod *model.Pod, requests []model.Request) (denied []string, mayAsk bool, err *model.Error) {
	mayAsk = e.Grants.OK
	for _, request := range requests {
		need := model.Need{Topic: model.Review, Object: pod.Account(), Request: request}
		switch allowed := e.Reviews[model.ReviewKey(need)]; {
		case !allowed.Tried():
			e.Need(need)
		case allowed.Err.Transient():
			return nil, false, allowed.Err
		case !allowed.OK:
			mayAsk = false
			e.Omit(allowed.Err)
		case !allowed.Value:
			denied = append(denied, request.String())
		}
	}
	return denied, mayAsk, nil
}

// notGranted returns the requests that Flux's own roles do not cover.
func (in *Install) notGranted(requests []model.Request, user string) (missing []model.Request) {
	if len(in.Grants.Value) == 0 {
		return nil // This install has other roles than Flux's.
	}
	var rules []rbacv1.PolicyRule
	for _, grant := range in.Grants.Value {
		if slices.Contains(grant.Users, user) {
			rules = append(rules, grant.Rules...)
		}
	}
	for _, request := range requests {
		needed := rbacv1.PolicyRule{Verbs: []string{request.Verb}, APIGroups: []string{request.Resource.Group}, Resources: []string{request.Resource.Resource}}
		if covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{needed}); !covered && len(missing) < maxReviews {
			missing = append(missing, request)
		}
	}
	return missing
}

func (in *Install) essentialRequests(c *install.Controller) (requests []model.Request) {
	for _, use := range []struct{ verb, subresource string }{{"list", ""}, {"watch", ""}, {"patch", ""}, {"patch", "/status"}} {
		for _, api := range c.Profile.APIs {
			if resource := schema.ParseGroupResource(api.CRD); in.serves(api.CRD, "") && !api.Borrowed {
				resource.Resource += use.subresource
				requests = append(requests, model.Request{Verb: use.verb, Resource: resource, Namespace: c.WatchedNamespace()})
			}
		}
	}
	return requests
}
