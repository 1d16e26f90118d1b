package flux

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (

	// slowHealthCheck is how long health checks may run before they count as not passing.
	slowHealthCheck = 30 * time.Second
)

var syncReads = slices.Concat(fluxapi.SyncReads(), []access.Rule{access.ListLeases, access.GetLog}, workload.PodReads)

// Sync requires that the controllers which run now have fetched the root source and applied it.
var Sync = verdict.Rule[*Install]{
	ID: "sync", Check: cause.Sync,
	Reads: syncReads,
	Judge: examine(exam.checkRootSync),
}

func (e exam) checkRootSync() {
	ref, implied := install.Root(e.Want, e.Core, e.Instance.Value)
	whole := e.aboutSync(ref)
	w := &e.Flux
	if e.Unreadable(whole, w.Owners.Err, e.Root.Err) {
		return
	}
	root := e.Root.Value
	if len(e.Core) == 0 {
		whole.Status, whole.Message = verdict.Skipped, "there is no Flux to sync"
		e.Add(whole)
		return
	}
	if root == nil {
		e.Add(e.noRoot(whole, ref, implied))
		return
	}

	// A suspended object answers no request, whatever change is on its way.
	if source := e.Source.Value; e.Want.Reconcile && (root.Suspended || (source != nil && source.Suspended)) {
		e.Vital(SyncGroup)
	}
	if e.Unreadable(whole, e.Source.Err, w.ReplicaSets.Err, w.Pods.Err) {
		if root.Suspended {
			e.Add(suspended(whole, root))
		}
		return
	}
	if !e.Want.Skips(cause.Lease) && e.Unreadable(whole, w.Leases.Err) {
		return
	}

	source := e.Source.Value
	if source == nil {
		missing := e.aboutSync(root.Source).DependingOn(e.LackingAPIs(profile.SourceController)...)
		e.Add(missing.Has(cause.SyncMissing, "%s, the source of %s, does not exist", root.Source, root.Name).
			Kubectl(root.Source.Namespace, "get", strings.ToLower(root.Source.Kind)))
		return
	}
	e.Add(e.judgeSource(source))
	e.Add(e.judgeRoot(root, source))
}

// readableSync returns the root and its source if all that judges them was read, and otherwise nil.
func (in *Install) readableSync() (root, source *snapshot.SyncObject) {
	w := &in.Flux
	if len(in.Core) == 0 || in.Root.Value == nil || in.Source.Value == nil || cmp.Or(w.ReplicaSets.Err, w.Pods.Err) != nil || in.Scene.SkewUnknown {
		return nil, nil
	}
	return in.Root.Value, in.Source.Value
}

func (e exam) aboutSync(object evidence.Ref) verdict.Finding {
	f := e.About(object)
	f.Group = SyncGroup
	return f
}

func (in *Install) noRoot(f verdict.Finding, ref evidence.Ref, implied bool) verdict.Finding {
	f = f.Run("kubectl", "get", "kustomizations.kustomize.toolkit.fluxcd.io", "--all-namespaces")
	if !implied {
		return f.Has(cause.NoSync, "%s does not exist, and nothing names another root", ref)
	}
	f.DependsOn = in.LackingAPIs(profile.KustomizeController)
	if instance := in.Instance.Value; instance != nil {
		f.DependsOn = append(f.DependsOn, verdict.Group(instance.Ref))
	}
	return f.Has(cause.SyncMissing, "%s does not exist", ref)
}

// LackingAPIs returns the named controllers that lack an API.
// Deleting a CRD deletes its objects.
func (in *Install) LackingAPIs(name string) (groups []verdict.Group) {
	for _, c := range install.Named(in.Core, name) {
		if len(in.unservedAPIs(c)) > 0 {
			groups = append(groups, group(c))
		}
	}
	return groups
}

// judgeAttention covers what the source and the root have in common: somebody must be looking after them.
func (e exam) judgeAttention(object *snapshot.SyncObject, name string) (f verdict.Finding, r Reconciler, failed bool) {
	r = e.ReconcilerOf(object, name)
	f = e.aboutSync(object.Ref)
	all := install.Named(e.Core, name)
	switch {
	case object.Suspended:
		return suspended(f, object), r, true
	case r.Controller == nil && len(all) > 0:
		f = f.Has(cause.SyncUnwatched, "%s has the labels %q", object.Ref, labels.Set(object.Labels).String()).
			Kubectl(object.Namespace, "get", resourceOf(object), "--show-labels")
		for _, c := range all {
			f = f.WithEvidence(c.Name + " watches " + c.WatchScope())
		}
		return f, r, true
	case r.Controller == nil && e.missing[name] == "":
		return f.Has(cause.SyncUnwatched, "there is no %s to reconcile %s", name, object.Ref), r, true
	}
	f = f.Kubectl(object.Namespace, "describe", resourceOf(object))
	if r.Controller == nil || !r.Controller.AtWork() {
		f.DependsOn = []verdict.Group{r.Group}
	}
	if r.Leader == nil {
		return f.Has(cause.SyncPending, "no %s leads, so the status of %s is out of date", name, object.Ref), r, true
	}
	return f, r, false
}

func suspended(f verdict.Finding, object *snapshot.SyncObject) verdict.Finding {
	return f.Has(cause.SyncSuspended, "%s has spec.suspend set", object.Ref).
		Kubectl(object.Namespace, "patch", resourceOf(object), "--type=merge", "-p", `{"spec":{"suspend":false}}`)
}

func (e exam) judgeSource(source *snapshot.SyncObject) verdict.Finding {
	f, r := e.aboutSync(source.Ref), Reconciler{}
	// Whatever made an ExternalArtifact also keeps its status.
	if source.Kind != fluxapi.ExternalArtifact {
		var failed bool
		if f, r, failed = e.judgeAttention(source, profile.SourceController); failed {
			return f
		}
	}
	switch ready := source.Ready; {
	case ready.Current && ready.Status == snapshot.False:
		return sourceFailure(f, source)
	case !ready.Current || ready.Status != snapshot.True || source.Revision == "":
		return pending(f, r, "%s is being fetched", source.Ref)
	case r.LacksArtifact(source):
		return pending(f, r, "%s has not yet rebuilt the artifact of %s", r.Leader.Pod.Name, source.Ref)
	default:
		return f.Holds("Ready at %s", source.Revision)
	}
}

func (e exam) judgeRoot(root, source *snapshot.SyncObject) verdict.Finding {
	f, r, failed := e.judgeAttention(root, profile.KustomizeController)
	if failed {
		return f
	}
	ready := e.RootReady
	applied, unhealthy := root.Revision, ready.Status == snapshot.False && ready.Reason == fluxapi.ReasonHealthCheckFailed
	inProgress := root.Ready.Status != snapshot.True && root.Ready.Status != snapshot.False
	if inProgress && root.CheckingHealth {
		failedBefore := len(root.History) > 0 && root.History[0].Status == fluxapi.ReasonHealthCheckFailed
		unhealthy = unhealthy || failedBefore || e.Scene.NodeNow(r.Leader.Pod).Sub(root.Ready.Since) > slowHealthCheck
	}
	if unhealthy {
		applied = root.Attempted
	}

	switch {
	case !ready.Current:
		return pending(f, r, "%s has not been reconciled since its spec changed", root.Ref)
	case ready.Status == snapshot.False && !unhealthy:
		return e.rootFailure(f, r, root, source, ready)
	case inProgress && (!unhealthy || !root.CheckingHealth):
		if stuck, ok := e.stuckDownload(f, r, root, source); ok {
			return stuck
		}
		return pending(f, r, "%s is being reconciled", root.Ref)
	case lastReconciled(root).Before(r.Since):
		return pending(f, r, "%s has not reconciled %s since it took the lead", r.Leader.Pod.Name, root.Ref).Run(reconcileCommand(root)...)
	case applied != source.Revision:
		return pending(f, r, "%s has applied %s, and its source is at %s", root.Ref, cmp.Or(applied, "nothing"), cmp.Or(source.Revision, "no revision"))
	case unhealthy:
		return f.Has(cause.WorkloadUnhealthy, "%s: %s", root.Ref, ready.Message)
	default:
		return f.Holds("applied %s", applied)
	}
}

// pending is a wait on a Reconciler, which any fault of that reconciler explains.
func pending(f verdict.Finding, r Reconciler, format string, args ...any) verdict.Finding {
	f.DependsOn = []verdict.Group{r.Group}
	return f.Has(cause.SyncPending, format, args...)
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
