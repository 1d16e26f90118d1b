package managed

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Settings requires that a pod which reads a ConfigMap or a Secret only as it starts has started since the change edited that.
var Settings = verdict.Rule[*Set]{
	ID: "managed-settings", Check: cause.Workloads,
	Reads: slices.Concat(access.ListFlux, []access.Rule{access.ListPods, access.GetValues}),
	Judge: func(e *Set, r *verdict.Run) {
		for _, setting := range ptr.Deref(e.Change, model.Change{}).Settings {
			// A Job's next pod reads the new value.
			if o := e.Get(setting.Workload); o != nil && o.Workload != nil && o.Workload.MeantToRun() && !o.Workload.Workload.RunsToCompletion() && !e.LeftOut(o.Ref) {
				r.Add(e.checkSetting(r, setting, o.Workload)...)
			}
		}
	},
}

func (e *Set) checkSetting(r *verdict.Run, setting model.Setting, o *model.Owner) []verdict.Finding {
	f, w := r.About(setting.Workload), o.Workload
	editedAt, waiting := e.editedAt(r, f, setting.Source)
	if editedAt.IsZero() {
		return waiting
	}
	starts := e.Starts[setting.Workload.String()]
	if !starts.Tried() {
		r.Need(model.Need{Topic: model.StartsOf, Object: setting.Workload})
	}
	if !starts.OK {
		return []verdict.Finding{r.Unread(f, reads.Gap(starts))}
	}
	stale := slices.DeleteFunc(slices.Clone(starts.Value), func(start model.PodStart) bool { return !start.At.Before(editedAt.Add(e.Cluster.SkewOf(start.Node))) })
	if len(stale) == 0 {
		return nil
	}
	first := slices.MinFunc(stale, func(a, b model.PodStart) int { return cmp.Compare(a.Pod, b.Pod) })
	f = f.WithCode(cause.NotDelivered, "%s started before %s changed, and reads that only as it starts", first.Pod, setting.Source).
		WithTitle("its pods still run with the old setting").WithKubectl(w.Namespace, "rollout", "restart", o.Resource()).
		WithAdvice("Restart it. To have each edit do that, put a checksum of the setting in the pod template, or use a configMapGenerator or a secretGenerator.")
	switch f.Origin = setting.Origin; {
	case w.Revision == "":
		f = f.WithStatus(verdict.Warn).WithAdvice("Its pods are replaced by hand. Delete them when it suits.").WithKubectl(w.Namespace, "delete", "pod", first.Pod)
	case setting.Reloaded:
		f = f.WithEvidence("it asks a reloader for the restart").WithAdvice("Check that the reloader runs and watches this namespace, or restart it.")
	// A reloader that watches everything needs no annotation, and acts within seconds.
	case w.Current && e.ServerTime.Sub(editedAt) >= timing.Retry:
		f = f.Final()
	}
	return []verdict.Finding{f}
}

// editedAt is when the change wrote a ConfigMap or a Secret. It is zero if that has yet to happen, or never will.
// The findings then complete f with what there is to wait for.
func (e *Set) editedAt(r *verdict.Run, f verdict.Finding, source model.Ref) (time.Time, []verdict.Finding) {
	applier := e.applierOf(source)
	if applier == nil || applier.Suspended || e.LeftOut(applier.Ref) {
		return time.Time{}, nil
	}
	if !e.hasTaken(applier) {
		f = f.WithCode(cause.ReconcilePending, "%s has yet to apply %s", applier.Ref, source).DependingOn(verdict.Group(applier.Ref), deliveryTo(applier.Ref), flux.SyncGroup)
		f.Weight = verdict.Inherited
		return time.Time{}, []verdict.Finding{f}
	}
	if source.Is(model.KindConfigMap) {
		switch edit := e.Edits[source.String()]; {
		case edit.OK:
			return edit.Value, nil
		case !edit.Tried():
			r.Need(model.Need{Topic: model.EditOf, Object: source})
		case edit.Err.Transient():
			return time.Time{}, []verdict.Finding{r.Unread(f, edit.Err)}
		default:
			r.Omit(edit.Err)
		}
	}
	return e.appliedSince(applier), nil
}

func (e *Set) applierOf(ref model.Ref) *model.FluxObject {
	return e.Store.Flux(cmp.Or(e.commits.appliers[ref], e.Parent(ref)))
}

// hasTaken reports whether a Kustomization or a release has applied the change, whatever its health checks say.
func (e *Set) hasTaken(o *model.FluxObject) bool {
	switch {
	case (e.Arrival != nil && e.Arrival.Since.IsZero()) || e.whyUndelivered(o) != "":
		return false
	case o.Is(model.KindKustomization) && slices.ContainsFunc(o.Applied(e.Store.Flux(o.Source)), e.Arrival.Reached):
		return true
	default:
		return !e.changing.Has(o.Ref) && o.Ready.Current && o.Ready.Status != model.False && !o.IsReleasing() && !e.Cluster.HasYetToTry(o, e.Store.Flux(o.Source))
	}
}

// appliedSince stands in for the date of an object that may not be read. It errs on the early side.
func (e *Set) appliedSince(applier *model.FluxObject) time.Time {
	first := applier.Released
	for _, entry := range applier.History {
		if (e.Arrival.Reached(entry.Revision) || e.Arrival.Reached(entry.OriginRevision)) && (first.IsZero() || entry.First.Before(first)) {
			first = entry.First
		}
	}
	// The source's artifact is dated by a later commit. A history dates the end of a reconcile, after its health checks.
	if began := e.changeBegan(); first.IsZero() || !first.Before(began) {
		return began
	}
	return first.Add(-timing.Retry)
}
