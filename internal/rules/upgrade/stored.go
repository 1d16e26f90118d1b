package upgrade

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Stored requires that the target keeps every API version which a CRD still stores.
var Stored = verdict.Rule[*managed.Set]{
	ID: "upgrade-stored", Check: cause.CRDs,
	Reads: []access.Rule{access.GetCRD},
	Judge: check(checker.checkStoredForUpgrade),
}

func (e checker) checkStoredForUpgrade() {
	target := e.target
	if e.Unreadable(e.About(e.RunSubject), e.StoredVersions.Err) {
		return
	}
	for crd, storage := range e.StoredVersions.Value {
		f := e.About(flux.CRD(crd))
		for _, stored := range storage.Stored {
			why := e.whyGone(crd, stored)
			if why == "" {
				continue
			}
			gone := f.WithCode(cause.StoredVersionRemoved, "%s stores %s, which %s", crd, stored, why).WithCommand("flux", "migrate")
			if stored == storage.Current {
				// flux migrate moves objects to the storage version, so it cannot get them off it.
				gone.Advice = "This Flux still writes that version. Move one minor at a time, and run flux migrate before each step."
			}
			e.Add(gone)
		}
		if e.knowsVersionsOf(crd) {
			e.Add(f.Pass("stores only versions that %s keeps", profile.Tag(target)))
		} else {
			e.Add(f.WithCode(cause.NotChecked, "which versions of %s Flux %s serves is not known", crd, profile.Tag(target)).WithAdvice("Pass the target's manifests with -f or -k."))
		}
	}
}

// knowsVersionsOf reports whether the manifests or the profiles say which versions of a CRD the target has.
func (e checker) knowsVersionsOf(crd string) bool {
	_, described := e.api(crd)
	_, inManifests := ptr.Deref(e.Want.Upgrade.Manifests, expect.Manifests{}).APIs[crd]
	return inManifests || (described && !profile.MinorOf(e.target).GreaterThan(e.Registry.Newest().Version))
}

func (e checker) api(crd string) (profile.API, bool) {
	apis := e.Registry.FluxAPIs()
	if i := slices.IndexFunc(apis, func(api profile.API) bool { return api.CRD == crd }); i >= 0 {
		return apis[i], true
	}
	return profile.API{}, false
}

// whyGone says why the target will not serve a version of a CRD, or is empty.
func (e checker) whyGone(crd, version string) string {
	target := e.target
	served, inManifests := ptr.Deref(e.Want.Upgrade.Manifests, expect.Manifests{}).APIs[crd]
	api, _ := e.api(crd)
	at := slices.IndexFunc(api.Versions, func(v profile.APIVersion) bool { return v.Name == version })
	// A target that lacks the whole CRD leaves it alone.
	hasCRD := slices.ContainsFunc(api.Versions, func(v profile.APIVersion) bool { return v.ServedBy(target) })
	switch {
	case inManifests && slices.Contains(served, version):
		return ""
	case at >= 0 && api.Versions[at].RemovedIn != nil && !target.LessThan(api.Versions[at].RemovedIn):
		return fmt.Sprintf("Flux %s removed", profile.Minor(api.Versions[at].RemovedIn))
	case at >= 0 && hasCRD && !api.Versions[at].ServedBy(target):
		return fmt.Sprintf("came only with Flux %s", profile.Minor(api.Versions[at].Since))
	case inManifests:
		return "the manifests do not serve"
	case at < 0 && hasCRD && e.knowsVersionsOf(crd):
		return fmt.Sprintf("Flux %s does not serve", profile.Minor(target))
	default:
		return ""
	}
}
