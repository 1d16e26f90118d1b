package rootsync_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

func TestASyncFailureStandsWhileItIsRetried(t *testing.T) {
	s := situation.Healthy(t)
	s.FailSync(s.Root.Value, "BuildFailed", "no such file")
	s.After(0, "fail SyncFailed")
	s.Reconciling(0)
	s.After(time.Second, "fail SyncFailed")
	s.Root.Value.Ready.Status = "True"
	s.After(time.Second, "pass")
}

func TestGitRevertsTheExpectedVersion(t *testing.T) {
	s := situation.Healthy(t)
	s.Want.Version = "v2.8.8"
	s.Lease(situation.Helm).Holder = ""
	s.After(0, "fail NoLeader")
	s.Lease(situation.Helm).Holder = s.Pod(situation.Helm).Name + "_1"
	s.Tag(situation.Helm, ":v1.5.3")
	s.Deployment(situation.Helm).ImageWriters = []model.Writer{{Manager: situation.Kustomize}}
	s.After(time.Second, "fail GitBehindCluster")
}

func TestReconcileAsksTheSourceAndThenTheRoot(t *testing.T) {
	s := situation.Healthy(t)
	s.Want.Reconcile = true
	root, source := s.Root.Value, s.Source.Value
	asks := func(want string, object *model.FluxObject) {
		t.Helper()
		if got := s.After(time.Second, want).RequestReconcile; (len(got) == 0) != (object == nil) || (object != nil && !slices.Equal(got, []model.Ref{object.Ref})) {
			t.Fatalf("at %s: asked %v", s.Elapsed, got)
		}
	}
	asks("unknown SyncPending", source)
	s.Requests.Source, source.Requested, source.Handled = model.ReadOf("ours", nil), "ours", "an earlier one"
	asks("unknown SyncPending", nil)
	source.Handled = "ours"
	asks("unknown SyncPending", root)
	s.Requests.Root, root.Requested, root.Handled = model.ReadOf("ours", nil), "a later one", "an earlier one"
	asks("unknown SyncPending", nil)
	root.Handled = "a later one"
	asks("pass", nil)

	// Those answers say nothing about a new leader.
	s.Lease(situation.Kustomize).Acquired, root.Ready.Since = s.ServerTime, s.ServerTime
	asks("unknown SyncPending", source)
}

func applyByHand(c *situation.Cluster, name string, ago time.Duration) {
	c.Deployment(name).ImageWriters = []model.Writer{{Manager: "flux", At: c.ServerTime.Add(-ago)}}
}

const downloadRefused = `request failed: Get "http://source-controller/a.tar.gz": connection refused`

func TestSyncSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("an install with no sync", "pass ~NoSync", func(c *situation.Cluster) {
			c.Root.Value = nil
			c.Label("kustomize.toolkit.fluxcd.io/name", "")
		}),
		situation.OfFlux("--sync none", "pass", func(c *situation.Cluster) { c.Root.Value, c.Want.Sync = nil, expect.None }),
		situation.OfFlux("labels name a root that is gone", "fail SyncMissing @30s", func(c *situation.Cluster) { c.Root.Value = nil }),
		situation.OfFlux("the source is gone", "fail SyncMissing @30s", func(c *situation.Cluster) { c.Source.Value = nil }),
		situation.OfFlux("the root is suspended", "fail SyncSuspended @2s", func(c *situation.Cluster) { c.Root.Value.Suspended = true }),
		situation.OfFlux("the source is suspended", "fail SyncSuspended @2s", func(c *situation.Cluster) { c.Source.Value.Suspended = true }),
		situation.OfFlux("suspended, with --reconcile and an expected version", "fail SyncSuspended @2s", func(c *situation.Cluster) {
			c.Root.Value.Suspended, c.Want.Reconcile, c.Want.Version = true, true, "v2.9.4"
		}),
		situation.OfFlux("the root is in a namespace that is not watched", "fail SyncUnwatched @2s", func(c *situation.Cluster) {
			c.Flag(situation.Kustomize, "watch-all-namespaces", "false")
			c.Root.Value.Namespace = "other"
		}),
		situation.OfFlux("the source belongs to a shard that does not exist", "fail SyncUnwatched @2s", func(c *situation.Cluster) {
			c.Flag(situation.Source, "watch-label-selector", "!sharding.fluxcd.io/key")
			c.Lease(situation.Source).Name += "-42da7484"
			c.Source.Value.Labels["sharding.fluxcd.io/key"] = "shard1"
		}),
		situation.OfFlux("an earlier controller left the status", "unknown SyncPending", func(c *situation.Cluster) { c.Lease(situation.Kustomize).Acquired = c.ServerTime }),
		situation.OfFlux("the artifact went with an earlier pod", "unknown SyncPending", func(c *situation.Cluster) { c.Pod(situation.Source).StartedAt = c.ServerTime }),
		situation.OfFlux("a standby has just taken over the artifacts", "unknown SyncPending", func(c *situation.Cluster) {
			c.Deployment(situation.Source).Replicas, c.Lease(situation.Source).Acquired = 2, c.ServerTime
			c.AddPod(situation.Source)
		}),
		situation.OfFlux("the status is for an earlier spec", "unknown SyncPending", func(c *situation.Cluster) { c.Root.Value.Ready.Current = false }),
		situation.OfFlux("the root is behind its source", "unknown SyncPending", func(c *situation.Cluster) { c.Source.Value.Revision = "main@sha1:ffff" }),
		situation.OfFlux("the root waits for a first artifact", "unknown SyncPending", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ArtifactFailed", `Source artifact not found, retrying in 30s`)
		}),
		situation.OfFlux("a download has failed once", "unknown SyncPending", func(c *situation.Cluster) {
			c.Reconciling(time.Minute)
			c.Log(situation.Kustomize, downloadRefused)
		}),
		situation.OfFlux("a download keeps failing", "fail ArtifactUnreachable", func(c *situation.Cluster) {
			c.Reconciling(time.Minute)
			c.Log(situation.Kustomize, downloadRefused, downloadRefused)
		}),
		situation.OfFlux("the wrong cluster domain", "fail ArtifactUnreachable @30s", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ArtifactFailed", `failed to download archive: lookup a.svc.corp. on 10.96.0.10:53: no such host`)
		}),
		situation.OfFlux("the cluster's DNS is down", "fail DNSFailed", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ArtifactFailed", `failed to download archive: lookup a.svc.cluster.local.: i/o timeout`)
		}),
		situation.OfFlux("the Git host has no address", "fail DNSFailed", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "GitOperationFailed", `dial tcp: lookup git.example on 10.96.0.10:53: no such host`)
		}),
		situation.OfFlux("the Git server times out", "fail SourceUnreachable", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "GitOperationFailed", `unable to clone: context deadline exceeded`)
		}),
		situation.OfFlux("the registry's certificate is unknown", "fail SourceUnreachable", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "OCIArtifactPullFailed", `tls: x509: certificate signed by unknown authority`)
		}),
		situation.OfFlux("the deploy key is revoked", "fail SourceAuthFailed", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "GitOperationFailed", `ssh: handshake failed: ssh: unable to authenticate`)
		}),
		situation.OfFlux("the token has expired", "fail SourceAuthFailed", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "GitOperationFailed", `unable to clone: authentication required`)
		}),
		situation.OfFlux("the bucket's Secret is gone", "fail SourceAuthFailed", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "AuthenticationFailed", `secrets "a" not found`)
		}),
		situation.OfFlux("the branch does not exist", "fail SyncFailed @30s", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "GitOperationFailed", `couldn't find remote ref`)
		}),
		situation.OfFlux("the decryption key is missing", "fail SyncFailed", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "BuildFailed", `secrets "sops-age" not found`)
		}),
		situation.OfFlux("a manifest is invalid", "fail SyncFailed @2s", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ReconciliationFailed", `Service/a/b dry-run failed (Invalid)`)
		}),
		situation.OfFlux("an app is unhealthy under wait", "pass ~WorkloadUnhealthy", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "HealthCheckFailed", `timeout waiting for: [Deployment/a/b]`)
			c.Root.Value.Revision = "main@sha1:0000"
		}),
		situation.OfFlux("health checks have just begun", "unknown SyncPending", func(c *situation.Cluster) {
			c.Reconciling(0)
			c.Root.Value.CheckingHealth = true
		}),
		situation.OfFlux("health checks drag on", "pass ~WorkloadUnhealthy", func(c *situation.Cluster) {
			c.Reconciling(time.Minute)
			c.Root.Value.CheckingHealth = true
		}),
		situation.OfFlux("a version was applied by hand", "fail GitBehindCluster", func(c *situation.Cluster) { applyByHand(c, situation.Helm, time.Second) }),
		situation.OfFlux("it has outlasted a reconcile", "pass", func(c *situation.Cluster) { applyByHand(c, situation.Helm, 2*time.Hour) }),
		situation.OfFlux("Git is told to leave it alone", "pass", func(c *situation.Cluster) {
			applyByHand(c, situation.Helm, time.Second)
			c.Deployment(situation.Helm).Pinned = true
		}),
		situation.OfFlux("Git's CRD lacks the newest stored version", "fail GitBehindCluster", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ReconciliationFailed", `CustomResourceDefinition/buckets.source.toolkit.fluxcd.io dry-run failed: status.storedVersions[0]: Invalid value: "v1"`)
		}),
		situation.OfFlux("Git's CRD lacks an old stored version", "fail StoredVersionRemoved", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ReconciliationFailed", `CustomResourceDefinition/alerts.notification.toolkit.fluxcd.io dry-run failed: status.storedVersions[0]: Invalid value: "v1beta2"`)
		}),
		situation.OfFlux("Git uses an API that this version removed", "fail GitBehindCluster", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ReconciliationFailed", `no matches for kind "HelmRelease" in version "helm.toolkit.fluxcd.io/v2beta2"`)
		}),
		situation.OfFlux("the path is not in Git", "fail SyncFailed @2s", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ArtifactFailed", "kustomization path not found: stat /tmp/a")
		}),
		situation.OfFlux("a remote base cannot be fetched", "fail SyncFailed", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "BuildFailed", "kustomize build failed: Get https://example.com/a.yaml: timeout")
		}),
		situation.OfFlux("the invalid manifest is of an earlier commit", "fail SyncFailed", func(c *situation.Cluster) {
			c.FailSync(c.Root.Value, "ReconciliationFailed", "Service/a/b dry-run failed (Invalid)")
			c.Source.Value.Revision, c.Source.Value.ArtifactBuilt = "main@sha1:ffff", c.ServerTime.Add(time.Second)
		}),
		situation.OfFlux("the source has stalled", "fail SyncFailed @2s", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "URLInvalid", "no scheme")
			c.Source.Value.Stalled = true
		}),
		situation.OfFlux("labels name a Kustomization on a hub", "pass ~NoSync", func(c *situation.Cluster) {
			c.Root.Value = nil
			c.Label("kustomize.toolkit.fluxcd.io/namespace", "spoke-1")
		}),
		situation.OfFlux("another Kustomization that could be the root fails", "pass ~SyncFailed", func(c *situation.Cluster) {
			other := model.FluxObject{Ref: model.KindKustomization.Ref("flux-system", "other")}
			c.FailSync(&other, "BuildFailed", "no")
			c.OtherRoots = model.ReadOf([]model.FluxObject{other}, nil)
		}),
	})
}
