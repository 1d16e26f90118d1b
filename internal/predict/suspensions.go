package predict

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkSuspensions finds what the change touches, and would not take it.
func (p *predictor) checkSuspensions() {
	for _, ref := range p.Summary.Touched {
		o := p.flux[ref]
		holder := o
		if source := p.flux[o.Upstream()]; !o.Suspended && source != nil && o.Is(model.KindKustomization) {
			holder = source
		}
		if built := p.Applied[ref]; !holder.Suspended || (built != nil && built.Change != nil && built.Change.BeforeUnknown) {
			continue
		}
		files := p.filesFor(ref)
		if o.Is(model.KindKustomization) && len(files) == 0 {
			continue
		}
		f := p.fault(cause.NotDelivered, ref, "%s is suspended", holder.Ref)
		f.Title, f.Advice = "it would not take the change", "Resume it, or merge the change once it is resumed."
		if len(files) > 0 {
			f.Evidence = []string{"it would hold back the changes to " + few(files)}
		}
		// A change that suspends it means to hold it, and a release's spec is still applied.
		wasSuspended := p.Live[holder.Ref] != nil && p.Live[holder.Ref].Suspended
		f.Harmless = !wasSuspended || o.Is(model.KindHelmRelease)
		p.Predict(f)
	}
}

// filesFor returns the files of the changes that a Kustomization is to apply, as far as they are known to be changes.
func (p *predictor) filesFor(kustomization model.Ref) (files []string) {
	for _, c := range p.Difference.Changes {
		if c.By.ID == build.ID(kustomization) && !c.BeforeUnknown {
			files = append(files, c.File)
		}
	}
	return files
}
