package check

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

func crdSubject(name string) string { return "CustomResourceDefinition/" + name }

func (j *judge) checkCRDs() {
	j.noteUnlisted(cause.CRDs)
	if j.unreadable(Finding{Check: cause.CRDs, Subject: j.namespace()}, j.s.APIs.Err) {
		return
	}
	var reported []string
	for _, c := range j.controllers {
		f := j.about(cause.CRDs, c)
		var minor *semver.Version
		if minors := minorsOf(c, c.Spec.Image); len(minors) > 0 {
			minor = minors[0]
		}
		for _, api := range c.Profile.APIs {
			if version, needed := profile.Embedded().NeededVersion(api, minor); needed && !j.serves(api.CRD, version) {
				reported = append(reported, api.CRD)
				j.add(f.has(cause.APINotServed, "%s needs %s", c.Name(), strings.TrimSpace(api.CRD+" "+version)).run("kubectl", "get", "crd", api.CRD))
			}
		}
		j.add(f.holds("its APIs are served"))
	}
	j.checkManifestAPIs(reported)

	if j.want.Upgrade != nil {
		j.checkStoredForUpgrade()
	} else {
		j.checkMigrationDue()
	}
}

// serves reports whether a CRD is served at a version, or at any if that is empty.
func (j *judge) serves(crd, version string) bool {
	served := j.s.APIs.Value[crd]
	return slices.Contains(served, version) || (version == "" && len(served) > 0)
}

func (j *judge) checkManifestAPIs(reported []string) {
	if j.want.Manifests == nil || len(j.flux) == 0 {
		return
	}
	for crd, versions := range j.want.Manifests.APIs {
		missing := slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return j.serves(crd, version) })
		if len(missing) > 0 && !slices.Contains(reported, crd) {
			// The CRDs come with the rest of an upgrade.
			f := Finding{Check: cause.CRDs, Subject: crdSubject(crd), Title: "the manifests hold an API version that is not served"}
			if j.awaiting {
				f.explainedBy = []string{cause.Version}
			}
			j.add(f.has(cause.APINotServed, "%s is not served at %s", crd, strings.Join(missing, ", ")).run("kubectl", "get", "crd", crd))
		}
	}
}

func (j *judge) checkMigrationDue() {
	j.optional(Finding{Check: cause.CRDs, Subject: j.namespace()}, j.s.StoredVersions.Err)
	for crd, storage := range j.s.StoredVersions.Value {
		old := slices.DeleteFunc(slices.Clone(storage.Stored), func(version string) bool { return version == storage.Current })
		if len(old) > 0 {
			j.add(Finding{Check: cause.CRDs, Subject: crdSubject(crd)}.
				has(cause.MigrationDue, "%s stores %s beside %s", crd, strings.Join(old, ", "), storage.Current).run("flux", "migrate"))
		}
	}
}
