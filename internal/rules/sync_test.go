package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func (c *cluster) reconciling(since time.Duration) {
	c.Root.Value.Ready = model.Condition{Status: "Unknown", Current: true, Since: c.ServerTime.Add(-since)}
}

func (c *cluster) applyByHand(name string, ago time.Duration) {
	c.deployment(name).ImageWriters = []model.Writer{{Manager: "flux", At: c.ServerTime.Add(-ago)}}
}

const downloadRefused = `request failed: Get "http://source-controller/a.tar.gz": connection refused`

var syncSituations = []situation{
	{"an install with no sync", "pass ~NoSync", func(_ *testing.T, c *cluster) {
		c.Root.Value = nil
		c.label("kustomize.toolkit.fluxcd.io/name", "")
	}},
	{"--sync none", "pass", func(_ *testing.T, c *cluster) { c.Root.Value, c.want.Sync = nil, expect.None }},
	{"labels name a root that is gone", "fail SyncMissing @30s", func(_ *testing.T, c *cluster) { c.Root.Value = nil }},
	{"the source is gone", "fail SyncMissing @30s", func(_ *testing.T, c *cluster) { c.Source.Value = nil }},
	{"the root is suspended", "fail SyncSuspended @2s", func(_ *testing.T, c *cluster) { c.Root.Value.Suspended = true }},
	{"the source is suspended", "fail SyncSuspended @2s", func(_ *testing.T, c *cluster) { c.Source.Value.Suspended = true }},
	{"suspended, with --reconcile and an expected version", "fail SyncSuspended @2s", func(_ *testing.T, c *cluster) {
		c.Root.Value.Suspended, c.want.Reconcile, c.want.Version = true, true, "v2.9.4"
	}},
	{"the root is in a namespace that is not watched", "fail SyncUnwatched @2s", func(_ *testing.T, c *cluster) {
		c.flag(kustomize, "watch-all-namespaces", "false")
		c.Root.Value.Namespace = "other"
	}},
	{"the source belongs to a shard that does not exist", "fail SyncUnwatched @2s", func(_ *testing.T, c *cluster) {
		c.flag(source, "watch-label-selector", "!sharding.fluxcd.io/key")
		c.lease(source).Name += "-42da7484"
		c.Source.Value.Labels["sharding.fluxcd.io/key"] = "shard1"
	}},
	{"an earlier controller left the status", "unknown SyncPending", func(_ *testing.T, c *cluster) { c.lease(kustomize).Acquired = c.ServerTime }},
	{"the artifact went with an earlier pod", "unknown SyncPending", func(_ *testing.T, c *cluster) { c.pod(source).StartedAt = c.ServerTime }},
	{"a standby has just taken over the artifacts", "unknown SyncPending", func(_ *testing.T, c *cluster) {
		c.deployment(source).Replicas, c.lease(source).Acquired = 2, c.ServerTime
		c.addPod(source)
	}},
	{"the status is for an earlier spec", "unknown SyncPending", func(_ *testing.T, c *cluster) { c.Root.Value.Ready.Current = false }},
	{"the root is behind its source", "unknown SyncPending", func(_ *testing.T, c *cluster) { c.Source.Value.Revision = "main@sha1:ffff" }},
	{"the root waits for a first artifact", "unknown SyncPending", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ArtifactFailed", `Source artifact not found, retrying in 30s`)
	}},
	{"a download has failed once", "unknown SyncPending", func(_ *testing.T, c *cluster) {
		c.reconciling(time.Minute)
		c.log(kustomize, downloadRefused)
	}},
	{"a download keeps failing", "fail ArtifactUnreachable", func(_ *testing.T, c *cluster) {
		c.reconciling(time.Minute)
		c.log(kustomize, downloadRefused, downloadRefused)
	}},
	{"the wrong cluster domain", "fail ArtifactUnreachable @30s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ArtifactFailed", `failed to download archive: lookup a.svc.corp. on 10.96.0.10:53: no such host`)
	}},
	{"the cluster's DNS is down", "fail DNSFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ArtifactFailed", `failed to download archive: lookup a.svc.cluster.local.: i/o timeout`)
	}},
	{"the Git host has no address", "fail DNSFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "GitOperationFailed", `dial tcp: lookup git.example on 10.96.0.10:53: no such host`)
	}},
	{"the Git server times out", "fail SourceUnreachable", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "GitOperationFailed", `unable to clone: context deadline exceeded`)
	}},
	{"the registry's certificate is unknown", "fail SourceUnreachable", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "OCIArtifactPullFailed", `tls: x509: certificate signed by unknown authority`)
	}},
	{"the deploy key is revoked", "fail SourceAuthFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "GitOperationFailed", `ssh: handshake failed: ssh: unable to authenticate`)
	}},
	{"the token has expired", "fail SourceAuthFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "GitOperationFailed", `unable to clone: authentication required`)
	}},
	{"the bucket's Secret is gone", "fail SourceAuthFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "AuthenticationFailed", `secrets "a" not found`)
	}},
	{"the branch does not exist", "fail SyncFailed @30s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "GitOperationFailed", `couldn't find remote ref`)
	}},
	{"the decryption key is missing", "fail SyncFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "BuildFailed", `secrets "sops-age" not found`)
	}},
	{"a manifest is invalid", "fail SyncFailed @2s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ReconciliationFailed", `Service/a/b dry-run failed (Invalid)`)
	}},
	{"an app is unhealthy under wait", "pass ~WorkloadUnhealthy", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "HealthCheckFailed", `timeout waiting for: [Deployment/a/b]`)
		c.Root.Value.Revision = "main@sha1:0000"
	}},
	{"health checks have just begun", "unknown SyncPending", func(_ *testing.T, c *cluster) {
		c.reconciling(0)
		c.Root.Value.CheckingHealth = true
	}},
	{"health checks drag on", "pass ~WorkloadUnhealthy", func(_ *testing.T, c *cluster) {
		c.reconciling(time.Minute)
		c.Root.Value.CheckingHealth = true
	}},
	{"a version was applied by hand", "fail GitBehindCluster", func(_ *testing.T, c *cluster) { c.applyByHand(helm, time.Second) }},
	{"it has outlasted a reconcile", "pass", func(_ *testing.T, c *cluster) { c.applyByHand(helm, 2*time.Hour) }},
	{"Git is told to leave it alone", "pass", func(_ *testing.T, c *cluster) {
		c.applyByHand(helm, time.Second)
		c.deployment(helm).Pinned = true
	}},
	{"Git's CRD lacks the newest stored version", "fail GitBehindCluster", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ReconciliationFailed", `CustomResourceDefinition/buckets.source.toolkit.fluxcd.io dry-run failed: status.storedVersions[0]: Invalid value: "v1"`)
	}},
	{"Git's CRD lacks an old stored version", "fail StoredVersionRemoved", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ReconciliationFailed", `CustomResourceDefinition/alerts.notification.toolkit.fluxcd.io dry-run failed: status.storedVersions[0]: Invalid value: "v1beta2"`)
	}},
	{"Git uses an API that this version removed", "fail GitBehindCluster", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ReconciliationFailed", `no matches for kind "HelmRelease" in version "helm.toolkit.fluxcd.io/v2beta2"`)
	}},
	{"the path is not in Git", "fail SyncFailed @2s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ArtifactFailed", "kustomization path not found: stat /tmp/a")
	}},
	{"a remote base cannot be fetched", "fail SyncFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "BuildFailed", "kustomize build failed: Get https://example.com/a.yaml: timeout")
	}},
	{"the invalid manifest is of an earlier commit", "fail SyncFailed", func(_ *testing.T, c *cluster) {
		c.failSync(c.Root.Value, "ReconciliationFailed", "Service/a/b dry-run failed (Invalid)")
		c.Source.Value.Revision, c.Source.Value.ArtifactBuilt = "main@sha1:ffff", c.ServerTime.Add(time.Second)
	}},
	{"the source has stalled", "fail SyncFailed @2s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "URLInvalid", "no scheme")
		c.Source.Value.Stalled = true
	}},
	{"labels name a Kustomization on a hub", "pass ~NoSync", func(_ *testing.T, c *cluster) {
		c.Root.Value = nil
		c.label("kustomize.toolkit.fluxcd.io/namespace", "spoke-1")
	}},
	{"another Kustomization that could be the root fails", "pass ~SyncFailed", func(_ *testing.T, c *cluster) {
		other := model.FluxObject{Ref: model.KindKustomization.Ref("flux-system", "other")}
		c.failSync(&other, "BuildFailed", "no")
		c.OtherRoots = model.ReadOf([]model.FluxObject{other}, nil)
	}},
}
