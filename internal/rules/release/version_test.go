package release_test

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

func TestVersionSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("another patch and a vendor suffix", "pass", func(c *situation.Cluster) { c.Tag(situation.Helm, ":v1.5.99-10") }),
		situation.OfFlux("one minor apart", "pass ~VersionSkew", func(c *situation.Cluster) { c.Tag(situation.Helm, ":v1.4.5") }),
		situation.OfFlux("two minors apart", "fail VersionSkew @30s", func(c *situation.Cluster) { c.Tag(situation.Helm, ":v1.3.0") }),
		situation.OfFlux("a digest with no tag", "pass ~VersionUnknown", func(c *situation.Cluster) { c.Tag(situation.Helm, "@sha256:abc") }),
		situation.OfFlux("a later release", "pass", func(c *situation.Cluster) { c.Release("v2.40.0", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0") }),
		situation.OfFlux("Kubernetes is too old", "pass ~KubernetesUnsupported", func(c *situation.Cluster) { c.Kubernetes.Value = "v1.31.2-eks-1" }),
		situation.OfFlux("the expected release", "pass", func(c *situation.Cluster) { c.Want.Version = "2.8.8" }),
		situation.OfFlux("the expected release, with a vendor suffix", "pass", func(c *situation.Cluster) {
			c.Want.Version = "v2.8.8"
			c.Tag(situation.Helm, ":v1.5.5-10")
		}),
		situation.OfFlux("the expected range", "pass", func(c *situation.Cluster) { c.Want.Version = ">=2.7" }),
		situation.OfFlux("the expected range, with a vendor's patch", "pass", func(c *situation.Cluster) {
			c.Want.Version = "2.8.x"
			c.Tag(situation.Helm, ":v1.5.99")
		}),
		situation.OfFlux("a range that starts past the catalog", "pass", func(c *situation.Cluster) {
			c.Want.Version = ">=2.8.90"
			c.Label("app.kubernetes.io/version", "v2.8.90")
		}),
		situation.OfFlux("below the expected range", "fail VersionMismatch", func(c *situation.Cluster) { c.Want.Version = ">=2.9" }),
		situation.OfFlux("another patch than the expected", "fail VersionMismatch", func(c *situation.Cluster) { c.Want.Version = "v2.8.7" }),
		situation.OfFlux("the label says so, and the images do not", "fail VersionMismatch", func(c *situation.Cluster) {
			c.Want.Version = "v2.9.4"
			c.Label("app.kubernetes.io/version", "v2.9.4")
		}),
		situation.OfFlux("the same images under the old label", "fail VersionMismatch", func(c *situation.Cluster) {
			c.Want.Version = "v2.8.4"
			c.Release("v2.8.3", "v1.8.1", "v1.8.2", "v1.5.3", "v1.8.2")
		}),
		situation.OfFlux("an old pod still runs", "fail VersionMismatch", func(c *situation.Cluster) {
			c.Want.Version = "v2.8.8"
			old := c.AddPod(situation.Helm)
			c.Pod(old).Deleting, c.Manager(old).Image = true, "helm-controller:v1.5.3"
		}),
		situation.OfFlux("an unknown release is expected, and a known one runs", "fail VersionMismatch", func(c *situation.Cluster) { c.Want.Version = "v2.40.0" }),
		situation.OfFlux("an unknown release is expected, and may run", "pass", func(c *situation.Cluster) {
			c.Want.Version = "v2.40.0"
			c.Release("v2.40.0", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0")
		}),
		situation.OfFlux("the fix for a fault may be on its way", "fail BadArgument VersionMismatch", func(c *situation.Cluster) {
			c.Want.Version = "v2.9.4"
			c.Crash(situation.Helm, 2, 0, "unknown flag: --x")
		}),
		situation.OfFlux("nothing could fetch that fix", "fail BadArgument @2s", func(c *situation.Cluster) {
			c.Want.Version = "v2.9.4"
			c.Crash(situation.Source, 2, 0, "unknown flag: --x")
		}),
		situation.OfFlux("the new version has arrived, and is stuck", "fail BadArgument @2s", func(c *situation.Cluster) {
			c.Want.Version = "v2.8.8"
			c.Crash(situation.Helm, 2, 0, "unknown flag: --x")
		}),
		situation.OfFlux("the manifests name another registry", "pass", func(c *situation.Cluster) { c.ExpectManifests("mirror/helm-controller:v1.5.5") }),
		situation.OfFlux("the manifests name another tag", "fail ManifestDrift", func(c *situation.Cluster) { c.ExpectManifests("helm-controller:v1.5.4") }),
		situation.OfFlux("the manifests have other arguments", "pass ~ManifestDrift", func(c *situation.Cluster) {
			c.ExpectManifests("helm-controller:v1.5.5")
			c.Deployment(situation.Helm).Drift = []string{"manager.args"}
		}),
		situation.OfFlux("the manifests have an API that is not served", "fail APINotServed @30s", func(c *situation.Cluster) {
			c.ExpectManifests("helm-controller:v1.5.5")
			c.Want.Manifests.APIs = model.APIs{"helmreleases.helm.toolkit.fluxcd.io": {"v2", "v3"}}
		}),
		situation.OfFlux("the manifests cannot be compared with a digest", "unknown ExpectationUnverifiable @30s", func(c *situation.Cluster) {
			c.ExpectManifests("helm-controller:v1.5.5")
			c.Tag(situation.Helm, "@sha256:abc")
		}),
		situation.OfFlux("preflight", "pass", func(c *situation.Cluster) { c.Want.Upgrade = &expect.Upgrade{To: "v2.9.4"} }),
		situation.OfFlux("preflight, before the migration", "fail StoredVersionRemoved @2s", func(c *situation.Cluster) {
			c.Want.Upgrade = &expect.Upgrade{To: "v2.9.4"}
			c.Store("alerts.notification", "v1beta2", "v1beta3")
		}),
		situation.OfFlux("preflight, where v1beta1 is the new version", "pass", func(c *situation.Cluster) {
			c.Want.Upgrade = &expect.Upgrade{To: "v2.9.4"}
			c.StoredVersions.Value["artifactgenerators.source.extensions.fluxcd.io"] = model.Storage{Stored: []string{"v1beta1"}}
		}),
		situation.OfFlux("preflight, below the floor", "fail KubernetesIncompatible ~KubernetesUnsupported @2s", func(c *situation.Cluster) {
			c.Want.Upgrade, c.Kubernetes.Value = &expect.Upgrade{To: "v2.9.4"}, "v1.32.0"
		}),
		situation.OfFlux("preflight, going back", "pass ~Downgrade ~EndOfLife", func(c *situation.Cluster) { c.Want.Upgrade = &expect.Upgrade{To: "v2.6.4"} }),
		situation.OfFlux("preflight, going back past a stored version", "fail StoredVersionRemoved ~Downgrade ~EndOfLife @2s", func(c *situation.Cluster) {
			c.Want.Upgrade = &expect.Upgrade{To: "v2.5.1"}
			c.Store("ocirepositories.source", "v1")
		}),
		situation.OfFlux("preflight, past the catalog", "unknown ExpectationUnverifiable ~NotChecked @30s", func(c *situation.Cluster) { c.Want.Upgrade = &expect.Upgrade{To: "v2.40.0"} }),
		situation.OfFlux("a later release, with --strict", "pass", func(c *situation.Cluster) {
			c.Want.Version, c.Want.Strict = "v2.40.1", true
			c.Release("v2.40.1", "v1.40.0", "v1.40.3", "v1.37.0", "v1.40.0")
			c.Kubernetes.Value = "v1.60.0"
		}),
		situation.OfFlux("a later release, with one controller a minor back", "fail VersionMismatch ~VersionSkew", func(c *situation.Cluster) {
			c.Want.Version = "v2.40.0"
			c.Release("v2.40.0", "v1.40.0", "v1.40.0", "v1.36.0", "v1.40.0")
		}),
		situation.OfFlux("a later patch, with one controller held back", "fail VersionMismatch", func(c *situation.Cluster) {
			c.Want.Version = "v2.8.90"
			c.Release("v2.8.90", "v1.8.9", "v1.8.9", "v1.5.3", "v1.8.9")
		}),
		situation.OfFlux("a later patch has yet to arrive", "fail VersionMismatch", func(c *situation.Cluster) { c.Want.Version = "v2.8.90" }),
		situation.OfFlux("a later release, with no label", "unknown ExpectationUnverifiable ~VersionUnknown @30s", func(c *situation.Cluster) {
			c.Want.Version = "v2.40.0"
			c.Release("", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0")
		}),
	})
}
