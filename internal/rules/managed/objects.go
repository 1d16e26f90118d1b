package managed

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Objects requires that each of Flux's objects works. It comes after the workloads,
// to name those that hold an object up.
var Objects = verdict.Rule[*Set]{
	ID: "managed-objects", Check: cause.Managed, Stage: verdict.Explain,
	Reads: slices.Concat(access.ListFlux, []access.Rule{access.ListLeases, access.GetLog}, access.ListPodsAndOwners),
	Judge: func(e *Set, r *verdict.Run) {
		w := &e.Install.Flux
		if cmp.Or(w.Owners.Err, w.ReplicaSets.Err, w.Pods.Err) != nil || e.Cluster.SkewUnknown {
			r.Add(r.About(r.RunSubject).Pass("the controllers could not be read").WithStatus(verdict.Unread))
			return
		}
		r.Decorate = e.inContext
		a, found := e.newAssessor(r), map[model.Ref]verdict.Finding{}
		mayLackAFix := slices.ContainsFunc(e.Gaps, func(gap model.Listing) bool { return gap.Err.Transient() })
		applying := slices.ContainsFunc(e.FluxObjects, func(o *model.FluxObject) bool {
			return o.Ready.Status != model.False && !o.Suspended && !o.Static && e.hasWorkAhead(o)
		})
		for _, o := range e.All {
			if o.Flux == nil || (e.LeftOut(o.Ref) && !e.IsRoot(o.Ref)) {
				continue
			}
			// Of the root, the sync check leaves only the health of what it applied.
			if f := a.Assess(o)[0]; !e.IsRoot(o.Ref) || f.Code == cause.WorkloadUnhealthy || (f.Code == cause.ReconcilePending && o.Flux.CheckingHealth) {
				// Any other Kustomization or release could bring the role or the policy that ends a denial.
				denied := f.Settles == verdict.Slowly && (f.Code == cause.ApplyFailed || f.Code == cause.ReleaseFailed)
				found[o.Ref] = e.Link(f, e.Store).TentativeIf(mayLackAFix || (denied && applying))
			}
		}
		e.blameChildren(r, found)
		r.Add(slices.Collect(maps.Values(found))...)
	},
}
