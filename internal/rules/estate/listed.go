package estate

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Listed requires that every list was read.
var Listed = verdict.Rule[*Estate]{
	ID: "estate-listed", Check: cause.Managed,
	Reads: append(fluxapi.Lists(), access.GetNamespace),
	Judge: func(e *Estate, r *verdict.Run) {
		for _, gap := range e.Gaps {
			r.Unreadable(r.About(evidence.Ref{Kind: gap.Of.Kind, Namespace: gap.Of.Namespace, Name: "*"}), gap.Err)
		}
		if e.APIs.OK && len(e.Estate.Listings) == 0 && !e.Estate.Partial {
			r.Unreadable(r.About(r.Whole), reads.Gap(evidence.Read[snapshot.Estate]{}))
		}
		if e.Want.HasBaseline || e.Want.Saving != nil {
			r.Unreadable(r.About(r.Whole), reads.Gap(e.Identity))
		}
		if len(e.Gaps) > 0 {
			return
		}
		// A mistyped namespace would otherwise pass on nothing.
		for namespace := range e.emptyNamespaces() {
			f := r.About(evidence.Ref{Kind: "Namespace", Name: namespace}).Has(cause.ExpectationUnverifiable, "Flux manages nothing in %s", namespace)
			f.Title = "there is nothing to judge"
			r.Add(f.WithAdvice("Check the namespaces in --only."))
		}
	},
}

func (e *Estate) emptyNamespaces() sets.Set[string] {
	empty := sets.New(e.Scope.Only...)
	for ref := range e.objects {
		empty.Delete(ref.Namespace)
	}
	for ref := range e.found {
		empty.Delete(ref.Namespace)
	}
	return empty
}

// listings maps what each list of a reading was of to its error, which may be nil.
type listings map[evidence.Ref]*evidence.Error

func listingsOf(read *snapshot.Estate) listings {
	all := listings{}
	for _, listing := range read.Listings {
		all[listing.Of] = listing.Err
	}
	return all
}

// covering says whether a list that would hold an object was asked for, and whether that failed.
func (l listings) covering(object evidence.Ref) (asked, failed bool) {
	for _, of := range []evidence.Ref{object, {Kind: object.Kind, Namespace: object.Namespace}, {Kind: object.Kind}} {
		if err, found := l[of]; found {
			return true, err != nil
		}
	}
	return false, false
}

// carried returns the entries of earlier readings that this one did not read again.
func carried[T any](earlier map[evidence.Ref]T, listed listings, partial bool) map[evidence.Ref]T {
	kept := map[evidence.Ref]T{}
	for ref, entry := range earlier {
		if asked, failed := listed.covering(ref); failed || (partial && !asked) {
			kept[ref] = entry
		}
	}
	return kept
}

// wasRead reports whether an object's absence means that it does not exist.
func (e *Estate) wasRead(ref evidence.Ref) bool {
	_, failed := e.listed.covering(ref)
	return e.Scope.Reads(ref.Namespace) && !failed
}
