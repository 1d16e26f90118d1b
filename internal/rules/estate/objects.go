package estate

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// quietStart is how long a leader is given to object to a source whose reconcile leaves no trace.
const quietStart = 30 * time.Second

// Objects requires that each of Flux's objects is watched, was reconciled by the
// process that leads now, and is Ready. It comes after the workloads, to name
// those that hold an object up.
var Objects = verdict.Rule[*Estate]{
	ID: "estate-objects", Check: cause.Managed, Stage: verdict.Explain,
	Reads: slices.Concat(fluxapi.Lists(), []access.Rule{access.ListLeases, access.GetLog}, workload.PodReads),
	Judge: func(e *Estate, r *verdict.Run) {
		w := &e.Flux
		if cmp.Or(w.Owners.Err, w.ReplicaSets.Err, w.Pods.Err) != nil || e.Scene.SkewUnknown {
			r.Add(r.About(r.Whole).Holds("the controllers could not be read").As(verdict.Unread))
			return
		}
		r.Amend = e.inContext
		x := exam{Estate: e, Run: r, memory: verdict.MapMemory[evidence.Ref, memory](r), cycles: e.cycles()}
		found := map[evidence.Ref]verdict.Finding{}
		for _, o := range e.Objects {
			if !e.isRoot(o.Ref) && !e.LeftOut(o.Ref) && !o.Deleting {
				found[o.Ref] = x.judge(o)
			}
		}
		x.blameChildren(found)
		for _, f := range found {
			r.Add(f)
		}
	},
}

type exam struct {
	*Estate
	*verdict.Run
	memory map[evidence.Ref]memory
	cycles sets.Set[evidence.Ref]
}

// memory is what earlier readings showed of an object.
type memory struct {
	ready snapshot.Condition
	// workedFor is the process that was seen to reconcile the generation workedAt.
	workedFor string
	workedAt  int64
}

func (e exam) judge(o *snapshot.FluxObject) verdict.Finding {
	f := e.About(o.Ref)
	kind, _ := fluxapi.Named(o.Kind)
	switch release := e.generatedFor(o.Ref); {
	case o.Suspended || (release != nil && release.Suspended):
		return f.Holds("is suspended").As(verdict.Skipped)
	case o.Static:
		return f.Holds("is static, and has no status")
	}
	f = f.Kubectl(o.Namespace, "describe", kind.CRD()+"/"+o.Name)
	var r flux.Reconciler
	if kind.Controller != "" {
		r = e.ReconcilerOf(&o.SyncObject, kind.Controller)
		if unattended, ok := e.judgeAttention(f, o, r, kind.Controller); ok {
			return unattended
		}
	}

	last := e.memory[o.Ref]
	now := memory{ready: flux.StandingCondition(last.ready, o.Ready), workedFor: last.workedFor, workedAt: last.workedAt}
	if waitsItsTurn(now.ready) {
		now.ready = o.Ready
	}
	f = e.judgeStatus(f, o, r, now)
	if f.Status == verdict.Pass {
		now.workedFor, now.workedAt = r.ID(), o.Generation
	}
	e.memory[o.Ref] = now
	return f
}

// judgeAttention finds the objects that no process looks after.
func (e exam) judgeAttention(f verdict.Finding, o *snapshot.FluxObject, r flux.Reconciler, controller string) (verdict.Finding, bool) {
	switch all := install.Named(e.Core, controller); {
	case len(all) == 0:
		return f.Has(cause.NotWatched, "there is no %s to reconcile %s", controller, o.Ref).Settling(verdict.Slowly).
			DependingOn(r.Group, verdict.Group(e.Whole)), true
	case r.Controller == nil:
		f = f.Has(cause.NotWatched, "%s has the labels %q", o.Ref, labels.Set(o.Labels).String()).DependingOn(e.MissingShards(controller)...)
		for _, c := range all {
			f = f.WithEvidence(c.Name + " watches " + c.WatchScope())
		}
		return f, true
	case r.Controller.Refuses(&o.SyncObject):
		return f.Has(cause.ReferenceDenied, "%s refers to %s", o.Ref, o.Source).WithEvidence(r.Controller.Name + " runs with --no-cross-namespace-refs"), true
	case r.Leader == nil || !r.Leader.Current:
		return f.Has(cause.ReconcilePending, "%s waits for a new pod of %s to lead", o.Ref, r.Controller.Name).DependingOn(r.Group), true
	default:
		return f, false
	}
}

func (e exam) judgeStatus(f verdict.Finding, o *snapshot.FluxObject, r flux.Reconciler, m memory) verdict.Finding {
	source, heard := e.objects[o.Source], e.heardFrom(r, o)
	inProgress := o.Ready.Status != snapshot.True || o.Reconciling
	// A large estate always has some object in a routine reconcile.
	routine := m.workedAt == o.Generation && m.workedFor == r.ID() && (o.Ready.Status == snapshot.True || o.Kind != fluxapi.HelmRelease)
	pending := func(format string, args ...any) verdict.Finding {
		return f.Has(cause.ReconcilePending, "%s "+format, append([]any{o.Ref}, args...)...).DependingOn(r.Group)
	}
	switch {
	case m.ready.Current && m.ready.Status == snapshot.False:
		// An earlier process's failure, or one that is being retried, may yet be mended.
		return e.judgeFailure(f, o, r, m.ready).TentativeIf(!heard || m.ready != o.Ready || len(e.Gaps) > 0 && e.Gaps[0].Err.Transient())
	case !heard || !o.Ready.Current:
		if logged, ok := e.loggedFailure(f, o, r); ok {
			return logged
		}
		if !heard && r.Leader != nil {
			return pending("has not been reconciled since %s took the lead", r.Leader.Pod.Name).DependingOn(e.failedDependencies(o)...)
		}
		return pending("has not been reconciled since its spec changed").DependingOn(e.failedDependencies(o)...)
	case inProgress && !routine:
		return pending("is being reconciled")
	case r.LacksArtifact(&o.SyncObject):
		return pending("has no artifact in %s yet", r.Leader.Pod.Name)
	case source == nil && o.Source.Name != "" && e.wasRead(o.Source) && !o.OwnsSource:
		return e.missing(f, o, o.Source)
	case source == nil || source.Suspended || source.Static || e.LeftOut(source.Ref):
	case source.Ready.Status == snapshot.False:
		return pending("is Ready on an old artifact of %s", source.Ref).DependingOn(e.groupOf(source.Ref))
	case isBehind(o, source):
		return pending("has yet to act on %s of %s", source.Revision, source.Ref)
	}
	if o.Remote {
		return f.Holds("is Ready; its workloads are on another cluster, and were not judged")
	}
	return f.Holds("%s", strings.TrimSuffix("is Ready at "+o.Revision, " at "))
}

// failedDependencies are those that would stop the object's next reconcile. Any other cannot excuse it from one.
func (e *Estate) failedDependencies(o *snapshot.FluxObject) (groups []verdict.Group) {
	for _, ref := range o.DependsOn {
		if other := e.objects[ref]; other != nil && other.Ready.Status == snapshot.False {
			groups = append(groups, e.groupOf(ref))
		}
	}
	return groups
}

// heardFrom reports whether the process that leads now wrote an object's status.
func (e exam) heardFrom(r flux.Reconciler, o *snapshot.FluxObject) bool {
	if r.Leader == nil {
		return true
	}
	pod := r.Leader.Pod
	if !o.Written.Add(e.Scene.NodeSkew(pod)).Before(r.Since) {
		return true
	}
	// These always write their status. A source or a policy that has nothing to
	// change does not, so there silence has to count, once the queue has had time.
	if o.Kind == fluxapi.Kustomization || o.Kind == fluxapi.HelmRelease {
		return !o.Ready.Since.Before(r.Since) // Kubernetes before 1.25 does not date each write.
	}
	return e.Scene.NodeNow(pod).Sub(r.Since) >= quietStart
}

func isBehind(o, source *snapshot.FluxObject) bool {
	switch {
	case o.Consumed == "" || source.Revision == "" || strings.HasSuffix(source.Revision, o.Consumed):
		return false
	case o.Kind == fluxapi.Kustomization:
		return true
	default:
		// A chart can spell its version otherwise than its repository does.
		return source.ArtifactBuilt.After(o.Written)
	}
}

// blameChildren lets what an object applied account for its failed health checks or Helm action.
func (e exam) blameChildren(found map[evidence.Ref]verdict.Finding) {
	unwell := map[evidence.Ref][]verdict.Finding{}
	for _, f := range slices.Concat(e.Earlier, slices.Collect(maps.Values(found))) {
		if parent, hasParent := e.parents[f.Subject]; hasParent && f.Code != nil && f.Status != verdict.Warn && e.generatedFor(f.Subject) == nil {
			unwell[parent] = append(unwell[parent], f)
		}
	}
	for ref, children := range unwell {
		f, o := found[ref], e.objects[ref]
		if f.Code == nil {
			continue
		}
		slices.SortFunc(children, func(a, b verdict.Finding) int { return a.Subject.Compare(b.Subject) })
		var culprits []verdict.Group
		for _, child := range children {
			switch {
			case f.Code == cause.WorkloadUnhealthy && child.Status == verdict.Unknown:
				f, culprits = f.Has(cause.ReconcilePending, "%s", f.Message), append(culprits, child.Group)
			case f.Code == cause.WorkloadUnhealthy, f.Code == cause.ReconcilePending && (o.CheckingHealth || o.Reconciling || o.Ready.Reason == fluxapi.ReasonHealthCheckFailed),
				// A rollback's own rollout is no cause of the failure before it.
				f.Code == cause.ReleaseFailed && helmActionFailed(o.Ready) && !child.Code.Passing:
				culprits = append(culprits, child.Group)
			}
		}
		found[ref] = f.DependingOn(culprits...)
	}
}
