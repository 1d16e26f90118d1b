package predict

import (
	"context"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// checkValues warns of the values that the change sets to no effect, or that a new chart stops reading.
func (c *checker) checkValues(ctx context.Context) {
	if c.Charts == nil {
		return
	}
	state.Each(state.Sorted(c.To.Appliers), func(a *state.Applier) {
		if a.Release == nil || !a.Builds() || !c.Touched.Has(a.Ref) || !c.Rebuilds(a) {
			return
		}
		var before *helm.Input
		if base := c.Base.Appliers[a.Ref]; base != nil && !base.Builds() {
			return // There is no telling which values the change is to blame for.
		} else if base != nil {
			before = base.Release.Input
		}
		paths, err := c.Charts.IgnoredValues(ctx, before, *a.Release.Input)
		if err != nil {
			c.unverified(a.Ref, err, "which of its values the chart reads could not be worked out")
		}
		for _, path := range paths {
			c.predict(c.fault(cause.ValueIgnored, a.Ref, "%s makes no difference to what chart %s %s renders", path, a.Release.Chart, a.Release.Version))
		}
	})
}
