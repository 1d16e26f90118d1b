package release

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Manifests requires the images that the user's manifests name. Registries are free to differ, as mirrors change them.
var Manifests = verdict.Rule[*flux.Install]{
	ID: "manifests", Check: cause.Version,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkManifests),
}

func (e checker) checkManifests() {
	if e.Want.Manifests == nil || len(e.Core) == 0 {
		return
	}
	for _, wanted := range e.Want.Manifests.Controllers {
		present := slices.DeleteFunc(install.Named(e.Core, wanted.Profile), func(c *install.Controller) bool {
			// Shards that the file does not hold are copies of the controller that it does.
			return c.Workload.Name != wanted.Deployment && e.inManifests(c)
		})
		if len(present) == 0 {
			e.AwaitChange()
		}
		if wanted.Image == "" {
			continue
		}
		for _, c := range present {
			f := e.aboutRelease(c)
			test := func(image string) match {
				return matchImage(profile.ParseImage(wanted.Image), profile.ParseImage(image))
			}
			switch image, result := firstOff(c, test); {
			case result == differs:
				f = f.WithCode(cause.ManifestDrift, "%s runs %s, and the manifests say %s", c.Name, image, wanted.Image)
				e.Add(e.notArrived(f, c, test(c.Spec.Image) == matches))
			case result == unverifiable:
				e.Add(f.WithCode(cause.ExpectationUnverifiable, "%s and the manifests' %s share neither a tag nor a digest to compare", image, wanted.Image).WithCommand())
			case len(c.Workload.Drift) > 0:
				f = f.WithCode(cause.ManifestDrift, "in the cluster, %s differs from the manifests in %s", c.Name, strings.Join(c.Workload.Drift, ", "))
				f.Status, f.Advice = verdict.Warn, "If a patch does this on purpose, pass its folder with -k in place of -f."
				e.Add(f.WithKubectl(c.Workload.Namespace, "get", c.Resource(), "-o", "yaml"))
			}
		}
	}
}

func (e checker) inManifests(c *install.Controller) bool {
	for _, wanted := range e.Want.Manifests.Controllers {
		if wanted.Deployment == c.Workload.Name {
			return true
		}
	}
	return false
}

func matchImage(wanted, running profile.Image) match {
	var same bool
	switch {
	case wanted.Tag != "" && running.Tag != "":
		same = profile.SameTag(wanted.Tag, running.Tag)
	case wanted.Digest != "" && running.Digest != "":
		same = wanted.Digest == running.Digest
	default:
		return unverifiable
	}
	if same {
		return matches
	}
	return differs
}
