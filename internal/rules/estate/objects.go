package estate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Objects requires that each of Flux's objects works. It comes after the workloads,
// to name those that hold an object up.
var Objects = verdict.Rule[*Estate]{
	ID: "estate-objects", Check: cause.Managed, Stage: verdict.Explain,
	Reads: slices.Concat(access.ListFlux, []access.Rule{access.ListLeases, access.GetLog}, access.ListPodsAndOwners),
	Judge: func(e *Estate, r *verdict.Run) {
		w := &e.Install.Flux
		if cmp.Or(w.Owners.Err, w.ReplicaSets.Err, w.Pods.Err) != nil || e.Cluster.SkewUnknown {
			r.Add(r.About(r.RunSubject).Pass("the controllers could not be read").WithStatus(verdict.Unread))
			return
		}
		r.Decorate = e.inContext
		a, found := e.newAssessor(r), map[model.Ref]verdict.Finding{}
		mayLackAFix := slices.ContainsFunc(e.Gaps, func(gap model.Listing) bool { return gap.Err.Transient() })
		for _, o := range e.All {
			if o.Flux == nil || (e.LeftOut(o.Ref) && !e.IsRoot(o.Ref)) {
				continue
			}
			// Of the root, the sync check leaves only the health of what it applied.
			if f := a.Assess(o)[0]; !e.IsRoot(o.Ref) || f.Code == cause.WorkloadUnhealthy || (f.Code == cause.ReconcilePending && o.Flux.CheckingHealth) {
				found[o.Ref] = e.Link(f, e.Store).TentativeIf(mayLackAFix)
			}
		}
		e.blameChildren(r.Earlier, found)
		r.Add(slices.Collect(maps.Values(found))...)
	},
}

// blameChildren lets what an object applied account for its failed health checks or Helm action.
func (e *Estate) blameChildren(earlier []verdict.Finding, found map[model.Ref]verdict.Finding) {
	unwell := map[model.Ref][]verdict.Finding{}
	for _, f := range slices.Concat(earlier, slices.Collect(maps.Values(found))) {
		if parent := e.Parent(f.Subject); parent.Name != "" && f.Code != nil && f.Status != verdict.Warn && e.GeneratedFor(f.Subject) == nil {
			unwell[parent] = append(unwell[parent], f)
		}
	}
	for ref, children := range unwell {
		f, o := found[ref], e.Store.Flux(ref)
		if f.Code == nil {
			continue
		}
		slices.SortFunc(children, func(a, b verdict.Finding) int { return a.Subject.Compare(b.Subject) })
		var culprits []verdict.Group
		for _, child := range children {
			switch {
			case f.Code == cause.WorkloadUnhealthy && child.Status == verdict.Unknown:
				f, culprits = f.WithCode(cause.ReconcilePending, "%s", f.Message), append(culprits, child.Group)
			case f.Code == cause.WorkloadUnhealthy, f.Code == cause.ReconcilePending && (o.CheckingHealth || o.Reconciling || o.Ready.Reason == model.ReasonHealthCheckFailed),
				// A rollback's own rollout is no cause of the failure before it.
				f.Code == cause.ReleaseFailed && (o.Ready.Reason == "InstallFailed" || o.Ready.Reason == "UpgradeFailed") && !child.Code.Transient:
				culprits = append(culprits, child.Group)
			}
		}
		found[ref] = f.DependingOn(culprits...)
	}
}
