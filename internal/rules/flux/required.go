package flux

import (
	"maps"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// expectedProfiles maps each Flux controller that must exist to the reason.
func (in *Install) expectedProfiles() map[string]string {
	expected := map[string]string{}
	because := func(reason string, names ...string) {
		for _, name := range names {
			expected[name] = reason
		}
	}
	switch {
	case !in.Want.WantsFlux():
		return expected
	case len(in.Want.Components) > 0:
		because("--components lists it", in.Want.Components...)
	case in.Want.Skips(cause.Components):
	case in.Instance.Value != nil:
		because("the FluxInstance lists it", in.Instance.Value.Components...)
	default:
		for _, p := range in.Registry.All() {
			if crd := in.impliedBy(p); crd != "" {
				because("its API "+crd+" is served", p.Name)
			}
		}
	}
	because("--components-extra lists it", in.Want.ExtraComponents...)
	return expected
}

// impliedBy returns a served API that only this Flux controller would act on.
func (in *Install) impliedBy(p *profile.Profile) string {
	// These installs ship the CRDs of controllers that are switched off.
	optional := (in.Method == install.AllInOne && p.Name != profile.SourceController) || (in.Method == install.AKS && !p.Default)
	if p.Role != profile.RoleFlux || optional {
		return ""
	}
	for _, api := range p.APIs {
		if !api.Borrowed && len(in.APIs.Value[api.CRD]) > 0 {
			return api.CRD
		}
	}
	return ""
}

// expectedDeployments maps each Deployment that must exist by name to the reason.
func (in *Install) expectedDeployments() map[string]string {
	expected := map[string]string{}
	if in.Want.Manifests != nil {
		for _, c := range in.Want.Manifests.Controllers {
			expected[c.Deployment] = "the manifests hold it"
		}
	}
	if len(in.Want.Components) > 0 || in.Want.Skips(cause.Components) {
		return expected
	}
	if root := in.Root.Value; root != nil {
		for _, entry := range root.Entries() {
			name, inFlux := entry.Name, entry.Ref == in.deployment(entry.Name)
			isController := func(p string) bool { return name == p || strings.HasPrefix(name, p+"-shard") }
			if inFlux && slices.ContainsFunc(in.Registry.Names(profile.RoleFlux), isController) {
				expected[name] = "the root's inventory lists it"
			}
		}
	}
	if instance := in.Instance.Value; instance != nil {
		for _, name := range instance.Shards {
			expected[name] = "the FluxInstance lists its shard"
		}
	}
	return expected
}

func (in *Install) requiredProfiles() map[string]bool {
	required := map[string]bool{}
	for name := range in.expectedProfiles() {
		required[name] = true
	}
	for _, name := range in.Want.Addons {
		required[name] = true
	}
	if in.Want.Manifests != nil {
		for _, c := range in.Want.Manifests.Controllers {
			required[c.Profile] = true
		}
	}
	for _, c := range in.Controllers {
		switch c.Profile.Role {
		case profile.RoleFlux:
			required[c.Profile.Name] = required[c.Profile.Name] || len(in.Want.Components) == 0
		case profile.RoleOperator:
			required[c.Profile.Name] = in.Method == install.Operator
		case profile.RoleAddon:
			required[c.Profile.Name] = required[c.Profile.Name] || in.blocksSync(c)
		}
	}
	return required
}

func (in *Install) lacksLocalOperator() bool { return in.wantsFarOperator && in.Flux.Owners.OK }

func (in *Install) mustFindAddons() bool {
	return len(in.Want.Addons) > 0 || in.lacksLocalOperator()
}

func (in *Install) needsAddons() bool {
	return in.mustFindAddons() || in.blockingWebhook() != ""
}

func (in *Install) deployment(name string) model.Ref {
	return model.KindDeployment.Ref(in.Want.Namespace, name)
}

// missingControllers maps each Deployment that must exist, and does not, to the reason.
func (in *Install) missingControllers() map[string]string {
	missing := in.expectedDeployments()
	maps.DeleteFunc(missing, func(name, _ string) bool {
		return slices.ContainsFunc(in.Flux.Owners.Value, func(d model.Workload) bool { return d.Name == name })
	})
	for name, reason := range in.expectedProfiles() {
		if len(slices.DeleteFunc(install.Named(in.Core, name), (*install.Controller).IsShard)) == 0 {
			missing[name] = reason
		}
	}
	return missing
}

// namedByFlag reports whether the user asked for a controller by name.
func (in *Install) namedByFlag(c *install.Controller) bool {
	return slices.Contains(slices.Concat(in.Want.Components, in.Want.ExtraComponents, in.Want.Addons), c.Profile.Name)
}

// missingShards returns the Deployments of a controller that must exist, and do not.
func (in *Install) missingShards(controller string) (groups []verdict.Group) {
	for _, name := range slices.Sorted(maps.Keys(in.missing)) {
		if strings.HasPrefix(name, controller) {
			groups = append(groups, verdict.Group(in.deployment(name)))
		}
	}
	return groups
}
