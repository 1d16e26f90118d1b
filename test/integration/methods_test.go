package integration

import (
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

var imageControllers = []string{flux.ImageReflector, flux.ImageAutomation}

func TestInstallMethods(t *testing.T) {
	t.Parallel()
	noSync := []string{"NoSync"}
	for name, test := range map[string]struct {
		options  flux.Options
		version  string
		warnings []string
		breakage breakage
	}{
		"flux install in another namespace": {
			options: flux.Options{Method: flux.CLI, Namespace: "gitops"}, version: "v2.8.8", warnings: noSync,
			breakage: leaderless,
		},
		"release manifests with all seven controllers": {
			options: flux.Options{Method: flux.Manifests, Release: "v2.9.4", Extra: append([]string{flux.SourceWatcher}, imageControllers...)},
			version: "v2.9.4", warnings: noSync,
			breakage: breakage{code: "ControllerMissing", inflict: func(c *cluster) { c.flux.Workload(flux.SourceWatcher).Delete() }},
		},
		"Helm chart": {
			options: flux.Options{Method: flux.HelmChart, Release: "v2.4.0", Extra: imageControllers}, version: "v2.4.0", warnings: noSync,
			breakage: badArgument,
		},
		"operator, whose word does not count for the controllers": {
			options: flux.Options{Method: flux.Operator}, version: "v2.8.8",
			breakage: leaderless,
		},
		"AKS": {
			options: flux.Options{Method: flux.AKS, Release: "v2.6.4"}, version: "v2.6", warnings: noSync,
			breakage: leaderless,
		},
		"all in one pod": {
			options: flux.Options{Method: flux.AllInOne}, version: "v2.8.8", warnings: noSync,
			breakage: breakage{code: "OutOfMemory", inflict: func(c *cluster) {
				c.flux.Workload(flux.AllInOneName).CrashLoop(node.Crash{ExitCode: 137, Reason: "OOMKilled"}, "")
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := ownCluster(t, test.options)

			v := c.verify().expectPass(test.warnings...)
			expectEqual(t, "installedBy", v.Flux.InstalledBy, string(test.options.Method))
			expectMentions(t, "the version", v.Flux.Version, test.version)

			test.breakage.inflict(c)
			c.failsWith(test.breakage.code)
		})
	}
}

func TestStrictMakesWarningsFail(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, flux.Options{Method: flux.CLI}, 0)

	c.failsWith("NoSync", "--strict")
	c.verify("--strict", "--sync=none").expectPass()
	c.failsWith("SyncMissing", "--sync=apps")
}

func TestHelmChartHasNumbersOfItsOwn(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Method: flux.HelmChart, Release: "v2.4.0"})

	v := c.verify("--expect-version=2.4.0").expectPass("NoSync")
	expectEqual(t, "chart", v.Flux.Chart, "2.14.1")
	expectMentions(t, "the text report", c.runWithFlags().stdout, "v2.4.0", "2.14.1")

	c.failsWith("VersionMismatch", "--expect-version=2.14.1").mentions("chart", "2.4.0")
}

func TestAKSAgentsAreNoControllers(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Method: flux.AKS, Release: "v2.6.4"})

	v := c.verify("--expect-version=2.6.x").expectPass("NoSync")

	expectEqual(t, "leaders", v.leaders(), c.leaders())
}

func TestOperatorIsCheckedToo(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Method: flux.Operator})

	operator := c.flux.Workload(flux.OperatorName)
	operator.Resign()
	c.failsWith("NoLeader").about(c.deployment(flux.OperatorName))
	operator.Lead()

	c.flux.Instance.Edit()
	c.failsWith("InstanceNotReady")

	c.flux.Instance.Fail("BuildFailed", "build failed: no matches for the patch target")
	c.failsWith("InstanceNotReady").mentions("no matches for the patch target")
}

func TestOldestRelease(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Release: "v0.8.2"})

	v := c.verify("--expect-version=v0.8.2", "--expect-revision="+flux.FirstCommit).expectPass()
	expectEqual(t, "version", v.Flux.Version, "v0.8.2")
	expectEqual(t, "leaders", v.leaders(), c.leaders())

	leaderless.inflict(c)
	c.failsWith("NoLeader").mentions("5b6ca942.fluxcd.io")
}

func TestReleaseNewerThanTheCatalog(t *testing.T) {
	t.Parallel()
	options := flux.Options{Release: flux.Future}
	c := ownCluster(t, options)
	expected := "--expect-version=" + string(flux.Future)

	expectMentions(t, "what was not compared", strings.Join(c.verify(expected, "--strict").expectPass().Omitted, "\n"), "patch numbers")
	c.verify(expected, "-f", c.writeFile("components.yaml", flux.Export(t, options))).expectExit(exitPass)

	leaderless.inflict(c)
	c.failsWith("NoLeader")
}
