package managed

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Reconcile asks whatever has yet to take the change, and could take it now, to do so.
var Reconcile = verdict.Rule[*Set]{
	ID: "managed-reconcile", Check: cause.Managed,
	Reads: slices.Concat(access.ListFlux, access.PatchFlux),
	Judge: func(e *Set, r *verdict.Run) {
		r.Unreadable(r.About(r.RunSubject), e.Requests.Err)
		for _, o := range e.FluxObjects {
			if model.KindOf(o.Ref).Controller == "" || o.Suspended || o.Static || o.Deleting || e.IsRoot(o.Ref) || e.LeftOut(o.Ref) {
				continue
			}
			if source := e.Store.Flux(o.Source); e.Cluster.AwaitsIndex(o, source) {
				r.RequestReconcile(source.Ref)
			} else if e.gainsFromRequest(o) {
				r.RequestReconcile(o.Ref)
			}
		}
	},
}

func (e *Set) gainsFromRequest(o *model.FluxObject) bool {
	isReady := func(ref model.Ref) bool {
		other := e.Store.Flux(ref)
		return ref.Name == "" || (other != nil && other.Ready.Status == model.True && other.Ready.Current && e.whyUndelivered(other) == "")
	}
	switch {
	case o.Ready.InProgress() || !isReady(o.Source) || slices.ContainsFunc(o.DependsOn, func(ref model.Ref) bool { return !isReady(ref) }):
		return false
	case o.Ready.Reason == model.ReasonDependencyNotReady:
		return true
	// Until some source has the revision, any could be the one.
	case e.Arrival != nil && e.Arrival.Since.IsZero():
		return len(o.Repositories) > 0 && !o.Is(model.KindHelmRepository) && len(e.users[o.Ref]) > 0
	default:
		return e.whyUndelivered(o) != ""
	}
}
