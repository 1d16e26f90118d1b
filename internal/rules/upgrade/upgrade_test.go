package upgrade_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

//go:generate go test -run Situations . -update

func preflightSituation(name, want string, upgrade expect.Upgrade, bend func(*situation.Cluster)) situation.Situation {
	return situation.OfManaged(name, want, func(c *situation.Cluster) {
		c.Want.Managed, c.Want.Upgrade = nil, new(upgrade)
		bend(c)
	})
}

func applyAs(c *situation.Cluster, apiVersion, kind string) {
	api, inventory := schema.FromAPIVersionAndKind(apiVersion, kind), c.Object("apps").Inventory
	*inventory = append(*inventory, model.Entry{Ref: model.Ref{Kind: kind, Name: "old", Group: api.Group}, Version: api.Version})
}

// plan puts a controller in the target's manifests.
func plan(c *situation.Cluster, name, tag, flag, value string) {
	c.Want.Upgrade.Manifests = &expect.Manifests{Controllers: []expect.ManifestController{
		{Profile: name, Deployment: name, Image: name + ":" + tag, Flags: map[string]string{flag: value}},
	}}
}

var toSame = expect.Upgrade{To: "v2.8.8"}

var toNext = expect.Upgrade{To: "v2.9.4"}

func TestUpgradeSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		preflightSituation("nothing changes", "pass", toSame, func(*situation.Cluster) {}),
		preflightSituation("substitution turns strict", "pass ~BehaviourChanged", toNext, func(*situation.Cluster) {}),
		preflightSituation("Git writes a version that Flux drops", "fail APIRemoved ~BehaviourChanged @2s", toNext, func(c *situation.Cluster) {
			applyAs(c, "notification.toolkit.fluxcd.io/v1beta2", "Alert")
		}),
		preflightSituation("a list fails, and the check on CRDs is skipped", "unknown ReadFailed", toSame, func(c *situation.Cluster) {
			c.Want.Skip = []verdict.Check{cause.CRDs}
			c.DenyListing(model.KindHelmRelease, model.Failed)
		}),
		preflightSituation("the objects may not be read", "unknown AccessDenied @2s", toSame, func(c *situation.Cluster) { c.DenyListing(model.KindKustomization, model.Forbidden) }),
		preflightSituation("a patch sets a gate that is gone", "fail BadArgument @2s", toSame, func(c *situation.Cluster) {
			plan(c, situation.Source, "v1.8.5", "feature-gates", "OptimizedGitClones=false")
		}),
		preflightSituation("a patch sets a flag that is gone", "fail BadArgument @2s", toSame, func(c *situation.Cluster) { plan(c, situation.Helm, "v1.5.5", "no-such-flag", "") }),
		preflightSituation("a duration has no unit", "fail BadArgument @2s", toSame, func(c *situation.Cluster) { plan(c, situation.Helm, "v1.5.5", "requeue-dependency", "5") }),
		preflightSituation("a duration has its unit", "pass", toSame, func(c *situation.Cluster) { plan(c, situation.Helm, "v1.5.5", "requeue-dependency", "5s") }),
		preflightSituation("a suspended source would lose its artifact", "pass ~ArtifactUnreachable", toSame, func(c *situation.Cluster) {
			for i := range c.Objects.Flux {
				if o := &c.Objects.Flux[i]; o.Kind == model.KindGitRepository.Name {
					o.Suspended = true
				}
			}
		}),
		preflightSituation("an unknown version cannot fail on it", "pass", toSame, func(c *situation.Cluster) { plan(c, situation.Helm, "v1.5.99", "no-such-flag", "") }),
		preflightSituation("without manifests, today's flag only warns", "pass ~BadArgument", toSame, func(c *situation.Cluster) { c.Flag(situation.Helm, "no-such-flag", "") }),
		preflightSituation("a selector would leave objects out", "fail NotWatched @2s", toSame, func(c *situation.Cluster) { plan(c, situation.Helm, "v1.5.5", "watch-label-selector", "a=b") }),
		preflightSituation("a tenant's reference would be refused", "fail ReferenceDenied @2s", toSame, func(c *situation.Cluster) {
			plan(c, situation.Kustomize, "v1.8.5", "no-cross-namespace-refs", "true")
		}),
		preflightSituation("a later patch of 2.10 needs a newer Kubernetes too", "pass ~KubernetesUnsupported ~BehaviourChanged", expect.Upgrade{To: "v2.10.1"}, func(c *situation.Cluster) {
			plan(c, situation.Helm, "v1.7.2", "concurrent", "")
		}),
		preflightSituation("a strict run does not wait for a warning to pass", "fail BadArgument @2s", toSame, func(c *situation.Cluster) {
			c.Want.Strict = true
			c.Flag(situation.Helm, "no-such-flag", "")
		}),
		preflightSituation("a stored version that no profile lists", "fail StoredVersionRemoved @2s", toSame, func(c *situation.Cluster) { c.Store("buckets.source", "v2") }),
		situation.OfFlux("preflight: the operator goes back no minor", "fail Downgrade ~EndOfLife @2s", func(c *situation.Cluster) {
			c.AddOperator()
			c.Want.Upgrade = &expect.Upgrade{To: "v2.7.5"}
		}),

		preflightSituation("the next Kubernetes", "pass", expect.Upgrade{Kubernetes: "1.35"}, func(c *situation.Cluster) { applyAs(c, "storage.k8s.io/v1beta1", "VolumeAttributesClass") }),
		preflightSituation("a later one removes an API", "fail APIRemoved ~KubernetesUnsupported @2s", expect.Upgrade{Kubernetes: "1.37"}, func(c *situation.Cluster) {
			applyAs(c, "storage.k8s.io/v1beta1", "VolumeAttributesClass")
		}),
		preflightSituation("a release keeps no inventory", "pass ~NotChecked", expect.Upgrade{Kubernetes: "1.35"}, func(c *situation.Cluster) { c.Object("shop").Inventory = nil }),
		preflightSituation("a Kubernetes past the table", "unknown ExpectationUnverifiable ~KubernetesUnsupported @30s", expect.Upgrade{Kubernetes: "1.60"}, func(*situation.Cluster) {}),
		situation.OfFlux("preflight: an add-on would not start", "fail KubernetesIncompatible ~KubernetesUnsupported @2s", func(c *situation.Cluster) {
			c.AddBalancer("v2.3.1", true)
			c.Kubernetes.Value, c.Want.Upgrade = "v1.21.2", &expect.Upgrade{Kubernetes: "1.35"}
		}),
	})
}
