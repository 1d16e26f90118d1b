package upgrade

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Stored requires that the target keeps every API version which a CRD still stores.
var Stored = verdict.Rule[*flux.Install]{
	ID: "upgrade-stored", Check: cause.CRDs,
	Reads: []access.Rule{access.GetCRD},
	Judge: examine(exam.checkStoredForUpgrade),
}

func (e exam) checkStoredForUpgrade() {
	target := e.target
	if e.Unreadable(e.About(e.Whole), e.StoredVersions.Err) {
		return
	}
	for crd, storage := range e.StoredVersions.Value {
		f := e.About(flux.CRD(crd))
		for _, stored := range storage.Stored {
			why := e.whyGone(crd, stored, target)
			if why == "" {
				continue
			}
			gone := f.Has(cause.StoredVersionRemoved, "%s stores %s, which %s", crd, stored, why).Run("flux", "migrate")
			if stored == storage.Current {
				// flux migrate moves objects to the storage version, so it cannot get them off it.
				gone.Advice = "This Flux still writes that version. Move one minor at a time, and run flux migrate before each step."
			}
			e.Add(gone)
		}
		e.Add(f.Holds("stores only versions that %s keeps", profile.Tag(target)))
	}
}

// whyGone says why the target will not take a stored version, or is empty.
func (e exam) whyGone(crd, stored string, target *semver.Version) string {
	for _, api := range e.Registry.FluxAPIs() {
		for _, v := range api.Versions {
			switch {
			case api.CRD != crd || v.Name != stored || v.ServedBy(target):
			case v.RemovedIn != nil && !target.LessThan(v.RemovedIn):
				return fmt.Sprintf("Flux %s removed", profile.Minor(v.RemovedIn))
			// A target that lacks the whole CRD leaves it alone.
			case slices.ContainsFunc(api.Versions, func(other profile.APIVersion) bool { return other.ServedBy(target) }):
				return fmt.Sprintf("came only with Flux %s", profile.Minor(v.Since))
			}
		}
	}
	if manifests := e.Want.Upgrade.Manifests; manifests != nil {
		if served, holds := manifests.APIs[crd]; holds && !slices.Contains(served, stored) {
			return "the manifests do not serve"
		}
	}
	return ""
}
