package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

const (
	conditionTrue  = "True"
	conditionFalse = "False"

	reasonHealthCheckFailed = "HealthCheckFailed"
	reasonSucceeded         = "ReconciliationSucceeded"

	// slowHealthCheck is how long health checks may run before they count as not passing.
	slowHealthCheck = 30 * time.Second
)

// syncMemory is what the sync check keeps between looks.
type syncMemory struct {
	rootCondition                snapshot.Condition
	revisionSeen                 bool
	sourceAnswered, rootAnswered bool
	// askedOf identifies the processes that the requests are for, and spent holds
	// the requests that went to earlier ones.
	askedOf string
	spent   snapshot.Requests
}

func (j *judge) checkSync() {
	j.checkRootSync()
	j.awaiting = j.awaiting || (j.want.Revision != "" && !j.state.sync.revisionSeen)
}

func (j *judge) checkRootSync() {
	ref, implied := install.Root(j.want, j.flux, j.s.Instance.Value)
	whole := Finding{Check: cause.Sync, Subject: ref.String(), domain: cause.Sync}
	w := &j.s.Flux
	if j.unreadable(whole, w.Deployments.Err, j.s.Root.Err) {
		return
	}
	root := j.s.Root.Value
	if len(j.flux) == 0 {
		whole.Status, whole.Message = Skipped, "there is no Flux to sync"
		j.add(whole)
		return
	}
	if root == nil {
		j.add(j.noRoot(whole, ref, implied))
		return
	}

	j.state.sync.rootCondition = j.rootCondition(root)
	j.checkRevision(root)
	if j.unreadable(whole, j.s.Source.Err, w.ReplicaSets.Err, w.Pods.Err) {
		if root.Suspended {
			j.add(suspended(whole, root))
		}
		return
	}
	if !j.want.Skips(cause.Lease) && j.unreadable(whole, w.Leases.Err) {
		return
	}

	source := j.s.Source.Value
	if source == nil {
		missing := Finding{Check: cause.Sync, Subject: root.Source.String(), domain: cause.Sync, explainedBy: j.lackingAPIs(profile.SourceController)}
		j.add(missing.has(cause.SyncMissing, "%s, the source of %s, does not exist", root.Source, root.Name).
			kubectl(root.Source.Namespace, "get", strings.ToLower(root.Source.Kind)))
		return
	}
	j.add(j.judgeSource(source))
	j.add(j.judgeRoot(root, source))
	j.checkHandApplied(root)
	j.checkRequests(root, source)
}

func (j *judge) noRoot(f Finding, ref evidence.Ref, implied bool) Finding {
	f = f.run("kubectl", "get", "kustomizations.kustomize.toolkit.fluxcd.io", "--all-namespaces")
	if !implied {
		return f.has(cause.NoSync, "%s does not exist, and nothing names another root", ref)
	}
	f.explainedBy = j.lackingAPIs(profile.KustomizeController)
	if instance := j.s.Instance.Value; instance != nil {
		f.explainedBy = append(f.explainedBy, instance.String())
	}
	return f.has(cause.SyncMissing, "%s does not exist", ref)
}

// lackingAPIs returns the domains of the named controllers that lack an API.
// Deleting a CRD deletes its objects.
func (j *judge) lackingAPIs(name string) (domains []string) {
	for _, c := range install.Named(j.flux, name) {
		if slices.ContainsFunc(j.out.Findings, func(f Finding) bool { return f.domain == c.Subject() && f.Code == cause.APINotServed }) {
			domains = append(domains, c.Subject())
		}
	}
	return domains
}

// rootCondition is the root's Ready condition, except that a failure stands while it is retried.
func (j *judge) rootCondition(root *snapshot.SyncObject) snapshot.Condition {
	retrying := root.Ready.Current && root.Ready.Status != conditionTrue && root.Ready.Status != conditionFalse
	// Waiting for a first artifact is no failure of the root's.
	if last := j.state.sync.rootCondition; retrying && last.Status == conditionFalse && !awaitsSource.MatchString(last.Message) {
		return last
	}
	return root.Ready
}

// reconciler is the controller that answers for a sync object.
type reconciler struct {
	// controller and leader are nil if there is none.
	controller *install.Controller
	leader     *install.Process
	// since is when the leader began to act, by its node's clock.
	since  time.Time
	domain string
}

func (r reconciler) id() string {
	if r.leader == nil {
		return ""
	}
	return r.leader.Pod.UID + " " + r.since.String()
}

func (j *judge) reconcilerOf(object *snapshot.SyncObject, name string) reconciler {
	r := reconciler{domain: j.deploymentSubject(name)}
	for _, c := range install.Named(j.flux, name) {
		if c.Watches(object) && r.leader == nil {
			r = reconciler{controller: c, leader: leaderOf(c), domain: c.Subject()}
		}
	}
	if r.leader != nil {
		r.since = r.leader.Container.RunningSince
		if lease := r.controller.Lease(); lease != nil && r.controller.Elects() {
			r.since = lease.Acquired.Truncate(time.Second) // Statuses have whole seconds.
		}
	}
	return r
}

// judgeAttention covers what the source and the root have in common: somebody must be looking after them.
func (j *judge) judgeAttention(object *snapshot.SyncObject, name string) (f Finding, r reconciler, failed bool) {
	r = j.reconcilerOf(object, name)
	f = Finding{Check: cause.Sync, Subject: object.String(), domain: cause.Sync}
	all := install.Named(j.flux, name)
	switch {
	case object.Suspended:
		return suspended(f, object), r, true
	case r.controller == nil && len(all) > 0:
		f = f.has(cause.SyncUnwatched, "%s has the labels %q", object.Ref, labels.Set(object.Labels).String()).
			kubectl(object.Namespace, "get", resourceOf(object), "--show-labels")
		for _, c := range all {
			f = f.withEvidence(c.Name() + " watches " + c.WatchScope())
		}
		return f, r, true
	case r.controller == nil && !j.fails(r.domain):
		return f.has(cause.SyncUnwatched, "there is no %s to reconcile %s", name, object.Ref), r, true
	}
	f = f.kubectl(object.Namespace, "describe", resourceOf(object))
	if r.controller == nil || !atWork(r.controller) {
		f.explainedBy = []string{r.domain}
	}
	if r.leader == nil {
		return f.has(cause.SyncPending, "no %s leads, so the status of %s is a leftover", name, object.Ref), r, true
	}
	return f, r, false
}

func suspended(f Finding, object *snapshot.SyncObject) Finding {
	return f.has(cause.SyncSuspended, "%s has spec.suspend set", object.Ref).
		kubectl(object.Namespace, "patch", resourceOf(object), "--type=merge", "-p", `{"spec":{"suspend":false}}`)
}

func (j *judge) judgeSource(source *snapshot.SyncObject) Finding {
	f, r := Finding{Check: cause.Sync, Subject: source.String(), domain: cause.Sync}, reconciler{}
	// Whatever made an ExternalArtifact also keeps its status.
	if source.Kind != "ExternalArtifact" {
		var failed bool
		if f, r, failed = j.judgeAttention(source, profile.SourceController); failed {
			return f
		}
	}
	switch ready := source.Ready; {
	case ready.Current && ready.Status == conditionFalse:
		return sourceFailure(f, source)
	case !ready.Current || ready.Status != conditionTrue || source.Revision == "":
		return pending(f, r, "%s is being fetched", source.Ref)
	case r.lacksArtifact(source):
		return pending(f, r, "%s has not yet rebuilt the artifact of %s", r.leader.Pod.Name, source.Ref)
	default:
		return f.holds("Ready at %s", source.Revision)
	}
}

// lacksArtifact reports whether the artifact predates the leader's scratch storage.
// A source's Ready time cannot show that, as it stands still while nothing changes.
func (r reconciler) lacksArtifact(source *snapshot.SyncObject) bool {
	if r.leader == nil || !r.leader.Container.ScratchStorage || source.ArtifactBuilt.IsZero() {
		return false
	}
	emptyUntil := r.leader.Pod.StartedAt
	if r.controller.Deployment.Replicas > 1 && r.leader.Container.Restarts == 0 {
		emptyUntil = r.since // A standby stores nothing.
	}
	return source.ArtifactBuilt.Before(emptyUntil)
}

func (j *judge) judgeRoot(root, source *snapshot.SyncObject) Finding {
	f, r, failed := j.judgeAttention(root, profile.KustomizeController)
	if failed {
		return f
	}
	ready := j.rootCondition(root)
	applied, unhealthy := root.Revision, ready.Status == conditionFalse && ready.Reason == reasonHealthCheckFailed
	inProgress := root.Ready.Status != conditionTrue && root.Ready.Status != conditionFalse
	if inProgress && root.CheckingHealth {
		failedBefore := len(root.History) > 0 && root.History[0].Status == reasonHealthCheckFailed
		unhealthy = unhealthy || failedBefore || j.nodeNow(r.leader.Pod).Sub(root.Ready.Since) > slowHealthCheck
	}
	if unhealthy {
		applied = root.Attempted
	}

	switch {
	case !ready.Current:
		return pending(f, r, "%s has not been reconciled since its spec changed", root.Ref)
	case ready.Status == conditionFalse && !unhealthy:
		return j.rootFailure(f, r, root, source, ready)
	case inProgress && (!unhealthy || !root.CheckingHealth):
		if stuck, ok := j.stuckDownload(f, r, root, source); ok {
			return stuck
		}
		return pending(f, r, "%s is being reconciled", root.Ref)
	case lastReconciled(root).Before(r.since):
		return pending(f, r, "%s has not reconciled %s since it took the lead", r.leader.Pod.Name, root.Ref).run(reconcileCommand(root)...)
	case applied != source.Revision:
		return pending(f, r, "%s has applied %s, and its source is at %s", root.Ref, cmp.Or(applied, "nothing"), cmp.Or(source.Revision, "no revision"))
	case unhealthy:
		return f.has(cause.WorkloadUnhealthy, "%s: %s", root.Ref, ready.Message)
	default:
		return f.holds("applied %s", applied)
	}
}

// pending is a wait on a reconciler, which any fault of that reconciler explains.
func pending(f Finding, r reconciler, format string, args ...any) Finding {
	f.explainedBy = []string{r.domain}
	return f.has(cause.SyncPending, format, args...)
}

// lastReconciled is by the clock of the controller's node.
func lastReconciled(root *snapshot.SyncObject) time.Time {
	last := root.Ready.Since
	for _, entry := range root.History {
		if entry.At.After(last) {
			last = entry.At
		}
	}
	return last
}

func resourceOf(object *snapshot.SyncObject) string {
	return strings.ToLower(object.Kind) + "/" + object.Name
}

func reconcileCommand(root *snapshot.SyncObject) []string {
	return []string{"flux", "-n", root.Namespace, "reconcile", "kustomization", root.Name, "--with-source"}
}
