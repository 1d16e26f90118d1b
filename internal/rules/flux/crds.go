package flux

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// CRDs requires that the APIs which the controllers need are served.
var CRDs = verdict.Rule[*Install]{
	ID: "crds", Check: cause.CRDs,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkCRDs),
}

// CRD names a CustomResourceDefinition.
func CRD(name string) model.Ref { return model.Ref{Kind: "CustomResourceDefinition", Name: name} }

func (e checker) checkCRDs() {
	if e.Unreadable(e.About(e.RunSubject), e.APIs.Err) {
		return
	}
	var reported []string
	for _, c := range e.Controllers {
		f := e.about(c)
		for _, api := range e.unservedAPIs(c) {
			reported = append(reported, api.crd)
			needed := strings.TrimSpace(api.crd + " " + api.version)
			if slices.Contains(e.Terminating, api.crd) {
				needed += ", which is being deleted"
			}
			e.Add(f.WithCode(cause.APINotServed, "%s needs %s", c.Name, needed).WithCommand("kubectl", "get", "crd", api.crd))
		}
		e.Add(f.Pass("its APIs are served"))
	}
	e.checkManifestAPIs(reported)
}

type apiVersion struct{ crd, version string }

func (in *Install) unservedAPIs(c *install.Controller) (unserved []apiVersion) {
	var minor *semver.Version
	if minors := in.MinorsOf(c, c.Spec.Image); len(minors) > 0 {
		minor = minors[0]
	}
	for _, api := range c.Profile.APIs {
		if version, needed := in.Registry.NeededVersion(api, minor); needed && (!in.serves(api.CRD, version) || slices.Contains(in.Terminating, api.CRD)) {
			unserved = append(unserved, apiVersion{api.CRD, version})
		}
	}
	return unserved
}

// serves reports whether a CRD is served at a version, or at any if that is empty.
func (in *Install) serves(crd, version string) bool {
	served := in.APIs.Value[crd]
	return slices.Contains(served, version) || (version == "" && len(served) > 0)
}

func (e checker) checkManifestAPIs(reported []string) {
	if e.Want.Manifests == nil || len(e.Core) == 0 {
		return
	}
	for crd, versions := range e.Want.Manifests.APIs {
		missing := slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return e.serves(crd, version) })
		if len(missing) > 0 && !slices.Contains(reported, crd) {
			// The CRDs come with the rest of an upgrade.
			f := e.About(CRD(crd))
			f.Title = "the manifests hold an API version that is not served"
			f = f.DependingOn(ReleaseGroup)
			e.Add(f.WithCode(cause.APINotServed, "%s is not served at %s", crd, strings.Join(missing, ", ")).WithCommand("kubectl", "get", "crd", crd))
		}
	}
}

// LackingAPIs returns the named controllers that lack an API.
// Deleting a CRD deletes its objects.
func (in *Install) LackingAPIs(name string) (groups []verdict.Group) {
	for _, c := range install.Named(in.Core, name) {
		if len(in.unservedAPIs(c)) > 0 {
			groups = append(groups, group(c))
		}
	}
	return groups
}
