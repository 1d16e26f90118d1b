package predict

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// checkDelivery finds the appliers that the change touches, and that would not take it.
func (c *checker) checkDelivery() {
	for _, a := range state.Sorted(c.To.Appliers) {
		base := c.Base.Appliers[a.Ref]
		switch {
		case !c.Touched.Has(a.Ref):
		case a.Held() && a.Release == nil:
			if files := c.ChangedObjectFiles(a); len(files) > 0 {
				c.holdsBack(a, base == nil, "it would hold back the changes to "+few(files))
			}
		case a.Held():
			// Its spec is still applied, and a change that suspends it means to hold it.
			if base != nil && base.Held() && !a.Release.Unpackaged {
				c.holdsBack(a, true)
			}
		case a.Release != nil && a.Release.Unpackaged:
			f := c.fault(cause.NotDelivered, a.Ref, "the chart of %s is edited, and its version is the same", a.Ref)
			f.Title, f.Advice = "Flux does not package an edited chart again", "Raise the chart's version, or set reconcileStrategy to Revision."
			f.Origin, f.Harmless = a.ChartFile(), true
			c.predict(f)
		}
	}
}

func (c *checker) holdsBack(a *state.Applier, harmless bool, evidence ...string) {
	f := c.fault(cause.NotDelivered, a.Ref, "%s is suspended", a.HeldBy)
	f.Title, f.Advice = "it would not take the change", "Resume it, or merge the change once it is resumed."
	f.Evidence, f.Harmless = evidence, harmless
	c.predict(f)
}
