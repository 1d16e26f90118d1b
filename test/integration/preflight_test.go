package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/version"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func TestPreflightBlocksOnEachRemoval(t *testing.T) {
	t.Parallel()
	for _, upgrade := range []struct {
		minor    string
		from, to flux.Release
		warnings []string
	}{
		{"2.7", "v2.6.4", "v2.7.5", []string{"EndOfLife"}},
		{"2.8", "v2.7.5", "v2.8.8", nil},
		{"2.9", "v2.8.8", "v2.9.4", nil},
	} {
		t.Run(upgrade.minor, func(t *testing.T) {
			c := ownCluster(t, flux.Options{Release: upgrade.from, Extra: imageControllers})
			removed := flux.RemovedIn(upgrade.minor)
			names := slices.Sorted(maps.Keys(removed))
			var subjects []string
			for _, name := range names {
				must(t, c.server.crds.SetStored(t.Context(), name, removed[name]))
				subjects = append(subjects, "CustomResourceDefinition/"+name)
			}
			c.verify().expectPass("MigrationDue")

			blocked := c.preflight("--to", string(upgrade.to)).expectFail("StoredVersionRemoved")
			blocked.about(subjects...).mentions("flux", "migrate")
			if strings.Contains(blocked.Fix, "--dry-run") {
				t.Errorf("the fix advises --dry-run, which writes: %s", blocked.Fix)
			}

			for _, name := range names {
				must(t, c.server.crds.SetStored(t.Context(), name))
			}
			c.preflight("--to", string(upgrade.to)).expectPass(upgrade.warnings...)
		})
	}
}

func TestPreflightCountsTheReleasesOnTheWay(t *testing.T) {
	t.Parallel()
	const buckets, alerts = "buckets.source.toolkit.fluxcd.io", "alerts.notification.toolkit.fluxcd.io"
	c := ownCluster(t, flux.Options{Release: "v2.6.4"})

	must(t, c.server.crds.SetStored(t.Context(), alerts, "v1beta2"))
	c.preflight("--to=v2.8.8").expectExit(exitPass) // 2.9 removes it

	must(t, c.server.crds.SetStored(t.Context(), buckets, "v1beta1"))
	c.preflight("--to=v2.9.4").expectFail("StoredVersionRemoved").mentions(buckets, alerts)

	unknown := flux.Options{Release: flux.Future}
	c.preflight("--to", string(flux.Future), "-f", c.writeFile("next.yaml", flux.Export(t, unknown))).
		expectFail("StoredVersionRemoved").mentions(buckets, alerts)
}

func TestPreflightJudgesTheTarget(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	c.preflight("--to=v2.9.4").expectPass()
	c.preflight("--to=v2.8.3").expectPass("Downgrade")
	c.preflight("--to=v2.6.4").expectPass("Downgrade", "EndOfLife")
	c.startPreflight("--to", string(flux.Future)).interruptAt("ExpectationUnverifiable").verdict().onlyCause("ExpectationUnverifiable")

	file := c.writeFile("next.yaml", flux.Export(t, flux.Options{Namespace: c.flux.Namespace, Release: flux.Future}))
	c.preflight("--to", string(flux.Future), "-f", file).expectExit(exitPass)
}

func TestPreflightNeedsTheKubernetesFloor(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Release: "v2.7.5"})
	kubernetes := func(gitVersion string) *plugin {
		return c.with(t, link.Rule{Match: link.Path("/version"), Fault: link.Reply(version.Info{GitVersion: gitVersion})})
	}

	kubernetes("v1.32.9").preflight("--to=v2.8.8").expectFail("KubernetesIncompatible").mentions("1.33")
	kubernetes("v1.33.0-eks-4096722").preflight("--to=v2.8.8").expectPass()
}

func TestPreflightNeedsAHealthyInstall(t *testing.T) {
	t.Parallel()
	brokenCluster(t, scaledToZero).preflight("--to=v2.9.4").expectFail(scaledToZero.code)
}

func TestPreflightNeedsToReadTheCRDs(t *testing.T) {
	t.Parallel()
	p := healthyCluster(t).with(t, link.Rule{Match: link.Resource("customresourcedefinitions"), Fault: link.Forbid})

	p.preflight("--to=v2.9.4").expectInconclusive("AccessDenied").mentions("customresourcedefinitions")
}
