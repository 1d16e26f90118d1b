package check

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// target is the release of a preflight, or nil.
func (j *judge) target() *semver.Version {
	if j.want.Upgrade == nil {
		return nil
	}
	return profile.ParseVersion(j.want.Upgrade.To)
}

func (j *judge) checkUpgradeTarget() {
	target := j.target()
	if target == nil {
		return
	}
	tag := profile.Tag(target)
	f := Finding{Check: cause.Version, Subject: "Release/" + tag}
	if j.unreadable(f, j.s.Kubernetes.Err) {
		return
	}
	if _, known := profile.Embedded().FindRelease(target); !known && j.want.Upgrade.Manifests == nil {
		j.add(f.has(cause.ExpectationUnverifiable, "%s is not in the catalog, which ends at %s", tag, profile.Tag(profile.Embedded().Newest().Version)))
	}
	// A floor never drops, so an unknown release needs at least that of the one before.
	if release, ok := nearestRelease(target); ok && j.kubernetes() != nil && !release.RunsOn(j.kubernetes()) {
		tooOld := f.has(cause.KubernetesIncompatible, "Flux %s needs Kubernetes %s, and this is %s", tag, release.Kubernetes, j.s.Kubernetes.Value)
		tooOld.Advice = "Upgrade Kubernetes first."
		j.add(tooOld)
	}
	if running, _ := j.identify(); running != nil && target.LessThan(running) {
		j.add(f.has(cause.Downgrade, "Flux %s runs", j.release()))
	}
	if profile.Embedded().EndOfLife(target) {
		j.add(f.has(cause.EndOfLife, "Flux %s has reached its end of life", profile.Minor(target)))
	}
	j.add(f.holds("suits this Kubernetes"))
}

func (j *judge) checkStoredForUpgrade() {
	target := j.target()
	if target == nil || j.unreadable(Finding{Check: cause.CRDs, Subject: j.namespace()}, j.s.StoredVersions.Err) {
		return
	}
	for crd, storage := range j.s.StoredVersions.Value {
		f := Finding{Check: cause.CRDs, Subject: crdSubject(crd)}
		for _, stored := range storage.Stored {
			why := j.whyGone(crd, stored, target)
			if why == "" {
				continue
			}
			gone := f.has(cause.StoredVersionRemoved, "%s stores %s, which %s", crd, stored, why).run("flux", "migrate")
			if stored == storage.Current {
				// flux migrate moves objects to the storage version, so it cannot get them off it.
				gone.Advice = "This Flux still writes that version. Move one minor at a time, and run flux migrate before each step."
			}
			j.add(gone)
		}
		j.add(f.holds("stores only versions that %s keeps", profile.Tag(target)))
	}
}

// whyGone says why the target will not take a stored version, or is empty.
func (j *judge) whyGone(crd, stored string, target *semver.Version) string {
	for _, api := range profile.Embedded().FluxAPIs() {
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
	if manifests := j.want.Upgrade.Manifests; manifests != nil {
		if served, holds := manifests.APIs[crd]; holds && !slices.Contains(served, stored) {
			return "the manifests do not serve"
		}
	}
	return ""
}
