package predict

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// checkOwners finds the objects on which two appliers would undo each other.
func (c *checker) checkOwners() {
	for _, versions := range state.Sorted(c.To.Owners) {
		owners := slices.DeleteFunc(slices.Clone(versions), func(o *state.Object) bool {
			a := c.To.Appliers[o.By]
			// The inventory of one that changes, and was not built, is no guide to what it will apply.
			return a.Suspended || o.Hook || (o.Manifest == nil && !a.Builds() && c.Rebuilds(a)) || a.Skips(o, o.Manifest) != ""
		})
		if len(owners) < 2 || !owners[0].IsNamed() {
			continue
		}
		var names, files []string
		for _, o := range owners {
			if names = append(names, o.By.String()); o.File != "" {
				files = append(files, o.By.String()+" has it in "+o.File)
			}
		}
		ref := owners[0].Ref
		f := c.fault(cause.ObjectContested, ref, "%s would be applied by %s", ref, few(names))
		// Layers often each bring the namespace or the CRD that they share.
		f.Evidence, f.Harmless = files, ref.Is(state.KindNamespace) || (ref.Is(state.KindCRD) && serveAlike(owners))
		c.predict(f)
	}
}

// serveAlike reports whether no copy of a CRD would take away a version that another serves.
func serveAlike(copies []*state.Object) bool {
	var first *state.CRD
	for _, o := range copies {
		if crd := state.NewCRD(o.Manifest); first == nil {
			first = crd
		} else if crd != nil && !slices.Equal(slices.Sorted(slices.Values(first.API.Versions)), slices.Sorted(slices.Values(crd.API.Versions))) {
			return false
		}
	}
	return true
}
