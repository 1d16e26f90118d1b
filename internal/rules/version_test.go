package rules

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func (c *cluster) expectManifests(helmImage string) {
	c.want.Manifests = &expect.Manifests{Controllers: []expect.ManifestController{{Profile: helm, Deployment: helm, Image: helmImage}}}
}

func (c *cluster) store(crd string, versions ...string) {
	c.StoredVersions.Value[crd+".toolkit.fluxcd.io"] = model.Storage{Current: versions[len(versions)-1], Stored: versions}
}

var versionSituations = []situation{
	{"another patch and a vendor suffix", "pass", func(_ *testing.T, c *cluster) { c.tag(helm, ":v1.5.99-10") }},
	{"one minor apart", "pass ~VersionSkew", func(_ *testing.T, c *cluster) { c.tag(helm, ":v1.4.5") }},
	{"two minors apart", "fail VersionSkew @30s", func(_ *testing.T, c *cluster) { c.tag(helm, ":v1.3.0") }},
	{"a digest with no tag", "pass ~VersionUnknown", func(_ *testing.T, c *cluster) { c.tag(helm, "@sha256:abc") }},
	{"a later release", "pass", func(_ *testing.T, c *cluster) { c.release("v2.40.0", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0") }},
	{"Kubernetes is too old", "pass ~KubernetesUnsupported", func(_ *testing.T, c *cluster) { c.Kubernetes.Value = "v1.31.2-eks-1" }},
	{"the expected release", "pass", func(_ *testing.T, c *cluster) { c.want.Version = "2.8.8" }},
	{"the expected release, with a vendor suffix", "pass", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.8.8"
		c.tag(helm, ":v1.5.5-10")
	}},
	{"the expected range", "pass", func(_ *testing.T, c *cluster) { c.want.Version = ">=2.7" }},
	{"the expected range, with a vendor's patch", "pass", func(_ *testing.T, c *cluster) {
		c.want.Version = "2.8.x"
		c.tag(helm, ":v1.5.99")
	}},
	{"a range that starts past the catalog", "pass", func(_ *testing.T, c *cluster) {
		c.want.Version = ">=2.8.90"
		c.label("app.kubernetes.io/version", "v2.8.90")
	}},
	{"below the expected range", "fail VersionMismatch", func(_ *testing.T, c *cluster) { c.want.Version = ">=2.9" }},
	{"another patch than the expected", "fail VersionMismatch", func(_ *testing.T, c *cluster) { c.want.Version = "v2.8.7" }},
	{"the label says so, and the images do not", "fail VersionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.9.4"
		c.label("app.kubernetes.io/version", "v2.9.4")
	}},
	{"the same images under the old label", "fail VersionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.8.4"
		c.release("v2.8.3", "v1.8.1", "v1.8.2", "v1.5.3", "v1.8.2")
	}},
	{"an old pod still runs", "fail VersionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.8.8"
		old := c.addPod(helm)
		c.pod(old).Deleting, c.manager(old).Image = true, "helm-controller:v1.5.3"
	}},
	{"an unknown release is expected, and a known one runs", "fail VersionMismatch", func(_ *testing.T, c *cluster) { c.want.Version = "v2.40.0" }},
	{"an unknown release is expected, and may run", "pass", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.40.0"
		c.release("v2.40.0", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0")
	}},
	{"the fix for a fault may be on its way", "fail BadArgument VersionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.9.4"
		c.crash(helm, 2, 0, "unknown flag: --x")
	}},
	{"nothing could fetch that fix", "fail BadArgument @2s", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.9.4"
		c.crash(source, 2, 0, "unknown flag: --x")
	}},
	{"the new version has arrived, and is stuck", "fail BadArgument @2s", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.8.8"
		c.crash(helm, 2, 0, "unknown flag: --x")
	}},
	{"the manifests name another registry", "pass", func(_ *testing.T, c *cluster) { c.expectManifests("mirror/helm-controller:v1.5.5") }},
	{"the manifests name another tag", "fail ManifestDrift", func(_ *testing.T, c *cluster) { c.expectManifests("helm-controller:v1.5.4") }},
	{"the manifests have other arguments", "pass ~ManifestDrift", func(_ *testing.T, c *cluster) {
		c.expectManifests("helm-controller:v1.5.5")
		c.deployment(helm).Drift = []string{"manager.args"}
	}},
	{"the manifests have an API that is not served", "fail APINotServed @30s", func(_ *testing.T, c *cluster) {
		c.expectManifests("helm-controller:v1.5.5")
		c.want.Manifests.APIs = model.APIs{"helmreleases.helm.toolkit.fluxcd.io": {"v2", "v3"}}
	}},
	{"the manifests cannot be compared with a digest", "unknown ExpectationUnverifiable @30s", func(_ *testing.T, c *cluster) {
		c.expectManifests("helm-controller:v1.5.5")
		c.tag(helm, "@sha256:abc")
	}},
	{"preflight", "pass", func(_ *testing.T, c *cluster) { c.want.Upgrade = &expect.Upgrade{To: "v2.9.4"} }},
	{"preflight, before the migration", "fail StoredVersionRemoved @2s", func(_ *testing.T, c *cluster) {
		c.want.Upgrade = &expect.Upgrade{To: "v2.9.4"}
		c.store("alerts.notification", "v1beta2", "v1beta3")
	}},
	{"preflight, where v1beta1 is the new version", "pass", func(_ *testing.T, c *cluster) {
		c.want.Upgrade = &expect.Upgrade{To: "v2.9.4"}
		c.StoredVersions.Value["artifactgenerators.source.extensions.fluxcd.io"] = model.Storage{Stored: []string{"v1beta1"}}
	}},
	{"preflight, below the floor", "fail KubernetesIncompatible ~KubernetesUnsupported @2s", func(_ *testing.T, c *cluster) {
		c.want.Upgrade, c.Kubernetes.Value = &expect.Upgrade{To: "v2.9.4"}, "v1.32.0"
	}},
	{"preflight, going back", "pass ~Downgrade ~EndOfLife", func(_ *testing.T, c *cluster) { c.want.Upgrade = &expect.Upgrade{To: "v2.6.4"} }},
	{"preflight, going back past a stored version", "fail StoredVersionRemoved ~Downgrade ~EndOfLife @2s", func(_ *testing.T, c *cluster) {
		c.want.Upgrade = &expect.Upgrade{To: "v2.5.1"}
		c.store("ocirepositories.source", "v1")
	}},
	{"preflight, past the catalog", "unknown ExpectationUnverifiable ~NotChecked @30s", func(_ *testing.T, c *cluster) { c.want.Upgrade = &expect.Upgrade{To: "v2.40.0"} }},
	{"a later release, with --strict", "pass", func(_ *testing.T, c *cluster) {
		c.want.Version, c.want.Strict = "v2.40.1", true
		c.release("v2.40.1", "v1.40.0", "v1.40.3", "v1.37.0", "v1.40.0")
		c.Kubernetes.Value = "v1.60.0"
	}},
	{"a later release, with one controller a minor back", "fail VersionMismatch ~VersionSkew", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.40.0"
		c.release("v2.40.0", "v1.40.0", "v1.40.0", "v1.36.0", "v1.40.0")
	}},
	{"a later patch, with one controller held back", "fail VersionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.8.90"
		c.release("v2.8.90", "v1.8.9", "v1.8.9", "v1.5.3", "v1.8.9")
	}},
	{"a later patch has yet to arrive", "fail VersionMismatch", func(_ *testing.T, c *cluster) { c.want.Version = "v2.8.90" }},
	{"a later release, with no label", "unknown ExpectationUnverifiable ~VersionUnknown @30s", func(_ *testing.T, c *cluster) {
		c.want.Version = "v2.40.0"
		c.release("", "v1.40.0", "v1.40.0", "v1.37.0", "v1.40.0")
	}},
}
