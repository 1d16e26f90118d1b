package rules

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

func preflightSituation(name, want string, upgrade expect.Upgrade, bend func(*cluster)) situation {
	return situation{"preflight: " + name, want, func(t *testing.T, c *cluster) {
		*c = *recorded(t, "healthy-estate")
		c.want.Upgrade = new(upgrade)
		bend(c)
	}}
}

func (c *cluster) applyAs(apiVersion, kind string) {
	api, inventory := schema.FromAPIVersionAndKind(apiVersion, kind), c.object("apps").Inventory
	*inventory = append(*inventory, model.Entry{Ref: model.Ref{Kind: kind, Name: "old", Group: api.Group}, Version: api.Version})
}

// plan puts a controller in the target's manifests.
func (c *cluster) plan(name, tag, flag, value string) {
	c.want.Upgrade.Manifests = &expect.Manifests{Controllers: []expect.ManifestController{
		{Profile: name, Deployment: name, Image: name + ":" + tag, Flags: map[string]string{flag: value}},
	}}
}

var (
	toSame = expect.Upgrade{To: "v2.8.8"}
	toNext = expect.Upgrade{To: "v2.9.4"}
)

var upgradeSituations = []situation{
	preflightSituation("nothing changes", "pass", toSame, func(*cluster) {}),
	preflightSituation("substitution turns strict", "pass ~BehaviourChanged", toNext, func(*cluster) {}),
	preflightSituation("Git writes a version that Flux drops", "fail APIRemoved ~BehaviourChanged @2s", toNext, func(c *cluster) {
		c.applyAs("notification.toolkit.fluxcd.io/v1beta2", "Alert")
	}),
	preflightSituation("a list fails, and the check on CRDs is skipped", "unknown ReadFailed", toSame, func(c *cluster) {
		c.want.Skip = []verdict.Check{cause.CRDs}
		c.denyListing(model.KindHelmRelease, model.Failed)
	}),
	preflightSituation("the objects may not be read", "unknown AccessDenied @2s", toSame, func(c *cluster) { c.denyListing(model.KindKustomization, model.Forbidden) }),
	preflightSituation("a patch sets a gate that is gone", "fail BadArgument @2s", toSame, func(c *cluster) {
		c.plan(source, "v1.8.5", "feature-gates", "OptimizedGitClones=false")
	}),
	preflightSituation("a patch sets a flag that is gone", "fail BadArgument @2s", toSame, func(c *cluster) { c.plan(helm, "v1.5.5", "no-such-flag", "") }),
	preflightSituation("a duration has no unit", "fail BadArgument @2s", toSame, func(c *cluster) { c.plan(helm, "v1.5.5", "requeue-dependency", "5") }),
	preflightSituation("a duration has its unit", "pass", toSame, func(c *cluster) { c.plan(helm, "v1.5.5", "requeue-dependency", "5s") }),
	preflightSituation("a suspended source would lose its artifact", "pass ~ArtifactUnreachable", toSame, func(c *cluster) {
		for i := range c.Objects.Flux {
			if o := &c.Objects.Flux[i]; o.Kind == model.KindGitRepository.Name {
				o.Suspended = true
			}
		}
	}),
	preflightSituation("an unknown version cannot fail on it", "pass", toSame, func(c *cluster) { c.plan(helm, "v1.5.99", "no-such-flag", "") }),
	preflightSituation("without manifests, today's flag only warns", "pass ~BadArgument", toSame, func(c *cluster) { c.flag(helm, "no-such-flag", "") }),
	preflightSituation("a selector would leave objects out", "fail NotWatched @2s", toSame, func(c *cluster) { c.plan(helm, "v1.5.5", "watch-label-selector", "a=b") }),
	preflightSituation("a tenant's reference would be refused", "fail ReferenceDenied @2s", toSame, func(c *cluster) {
		c.plan(kustomize, "v1.8.5", "no-cross-namespace-refs", "true")
	}),
	preflightSituation("a later patch of 2.10 needs a newer Kubernetes too", "pass ~KubernetesUnsupported ~BehaviourChanged", expect.Upgrade{To: "v2.10.1"}, func(c *cluster) {
		c.plan(helm, "v1.7.2", "concurrent", "")
	}),
	preflightSituation("a strict run does not wait for a warning to pass", "fail BadArgument @2s", toSame, func(c *cluster) {
		c.want.Strict = true
		c.flag(helm, "no-such-flag", "")
	}),
	preflightSituation("a stored version that no profile lists", "fail StoredVersionRemoved @2s", toSame, func(c *cluster) { c.store("buckets.source", "v2") }),
	{"preflight: the operator goes back no minor", "fail Downgrade ~EndOfLife @2s", func(t *testing.T, c *cluster) {
		c.addOperator(t)
		c.want.Upgrade = &expect.Upgrade{To: "v2.7.5"}
	}},

	preflightSituation("the next Kubernetes", "pass", expect.Upgrade{Kubernetes: "1.35"}, func(c *cluster) { c.applyAs("storage.k8s.io/v1beta1", "VolumeAttributesClass") }),
	preflightSituation("a later one removes an API", "fail APIRemoved ~KubernetesUnsupported @2s", expect.Upgrade{Kubernetes: "1.37"}, func(c *cluster) {
		c.applyAs("storage.k8s.io/v1beta1", "VolumeAttributesClass")
	}),
	preflightSituation("a release keeps no inventory", "pass ~NotChecked", expect.Upgrade{Kubernetes: "1.35"}, func(c *cluster) { c.object("shop").Inventory = nil }),
	preflightSituation("a Kubernetes past the table", "unknown ExpectationUnverifiable ~KubernetesUnsupported @30s", expect.Upgrade{Kubernetes: "1.60"}, func(*cluster) {}),
	{"preflight: an add-on would not start", "fail KubernetesIncompatible ~KubernetesUnsupported @2s", func(t *testing.T, c *cluster) {
		c.addBalancer(t, "v2.3.1", true)
		c.Kubernetes.Value, c.want.Upgrade = "v1.21.2", &expect.Upgrade{Kubernetes: "1.35"}
	}},
}
