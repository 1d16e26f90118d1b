package managed

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Listed requires that every list was read, for whichever rules go by what Flux manages.
var Listed = verdict.Rule[*Set]{
	ID: "managed-listed", Check: cause.Managed,
	Reads: append(slices.Clip(access.ListFlux), access.GetNamespace),
	Judge: func(e *Set, r *verdict.Run) {
		whole := r.About(r.RunSubject)
		if e.Want.Managed == nil {
			whole.Check = cause.CRDs
		}
		for _, gap := range e.Gaps {
			if e.Want.Managed != nil {
				r.Unreadable(r.About(model.Ref{Group: gap.Of.Group, Kind: gap.Of.Kind, Namespace: gap.Of.Namespace, Name: "*"}), gap.Err)
			} else {
				r.Unreadable(whole, gap.Err)
			}
		}
		for _, denied := range e.Denied {
			r.Omit(denied.Err)
		}
		for _, written := range e.valuesWritten {
			if written.Err.Transient() {
				r.Unreadable(whole, written.Err)
			} else {
				r.Omit(written.Err)
			}
		}
		if e.Want.Managed != nil && e.APIs.OK && len(e.Objects.Listings) == 0 && !e.Objects.Partial {
			r.Unreadable(whole, reads.Gap(model.Read[model.Objects]{}))
		}
		if e.Want.HasBaseline || e.Want.Saving != nil {
			r.Unreadable(whole, reads.Gap(e.Identity))
		}
		if e.Want.HasBaseline && e.Identity.OK && e.Before == nil {
			r.Add(whole.WithCode(cause.ExpectationUnverifiable, "the baseline holds other clusters, and not this one").Final().
				WithTitle("there is no baseline for this cluster").WithAdvice("Take the baseline with the same --contexts."))
		}
		if len(e.Gaps) > 0 {
			return
		}
		// A mistyped namespace would otherwise pass on nothing.
		for namespace := range e.emptyNamespaces() {
			r.Add(r.About(model.Ref{Kind: "Namespace", Name: namespace}).WithCode(cause.ExpectationUnverifiable, "Flux manages nothing in %s", namespace).
				WithTitle("there is nothing to judge").WithAdvice("Check the namespaces in --only."))
		}
	},
}

func (e *Set) emptyNamespaces() sets.Set[string] {
	empty := sets.New(e.Scope.Only...)
	for _, o := range e.All {
		empty.Delete(o.Namespace)
	}
	return empty
}

// NotJudged says, in the reader's words, what the verdict does not rest on for want of a way to know.
func (e *Set) NotJudged(out *verdict.Outcome) []string {
	all := sets.New[string]()
	if e.Want.Tenant {
		all.Insert("Flux itself, as the caller may not read " + e.Want.Namespace)
	}
	for _, denied := range e.Denied {
		all.Insert(denied.Err.Request.Resource.String() + ", which the caller may not list")
	}
	for _, f := range out.Findings {
		if why, skipped := strings.CutPrefix(f.Message, health.NotJudged+": "); skipped {
			all.Insert("each " + f.Subject.Kind + " that needs more: " + why)
		}
		if strings.HasSuffix(f.Message, logNotSearched) {
			all.Insert("whether the changed workloads are denied a request, as their logs could not be read")
		}
	}
	for _, o := range e.FluxObjects {
		for _, values := range o.Values {
			if (e.Arrival != nil || e.Before != nil) && !e.LeftOut(o.Ref) && !e.valuesWritten[values].OK && e.Parent(values).Name != "" && !e.commits.built.Has(e.Parent(values)) {
				all.Insert("whether " + o.String() + " has read " + values.String())
			}
		}
	}
	return sets.List(all)
}
