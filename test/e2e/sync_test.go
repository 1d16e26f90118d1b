//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const gitServer = "Git server"

// Every controller stays Ready through each of these.
func TestSyncFaults(t *testing.T) {
	testFaults(t, []fault{
		{cause: "SyncUnwatched", settles: true, needs: gitServer, inject: func(f *install) {
			f.addArgument(kustomizeController, "--watch-label-selector=sharding.fluxcd.io/key=shard1")
			f.waitUntilHealthy()
		}},
		{cause: "SourceUnreachable", needs: gitServer, inject: func(f *install) {
			f.block("git")
			f.waitFor(gitRepositoryKind, "connection refused")
		}},
		{cause: "SourceAuthFailed", needs: gitServer, inject: func(f *install) {
			url := f.kubectl("get", "gitrepository", f.namespace, "--output", "jsonpath={.spec.url}")
			f.patchRoot("gitrepository", "url: '"+strings.Replace(url, f.namespace, "private", 1)+"'")
			f.waitFor(gitRepositoryKind, "authentication required")
		}},
		{cause: "DNSFailed", needs: gitServer, inject: func(f *install) {
			f.patchRoot("gitrepository", "url: 'http://git.example.invalid./fleet'")
			f.waitFor(gitRepositoryKind, "lookup git.example.invalid")
		}},
		// The cluster's domain is not the one that source-controller advertises.
		{cause: "ArtifactUnreachable", needs: gitServer, inject: func(f *install) {
			f.addArgument(sourceController, "--storage-adv-addr=source-controller."+f.namespace+".svc.corp.cluster.local.")
			f.waitFor(gitRepositoryKind, "corp.cluster.local")
			f.push(f.manifests(currentFlux))
			f.waitFor(kustomizationKind, "no such host")
			f.waitForRollout(sourceController)
		}},
		{cause: "SyncFailed", needs: gitServer, inject: func(f *install) {
			f.push(f.manifests(currentFlux) + f.service(70000))
			f.waitFor(kustomizationKind, "dry-run failed")
		}},
	})
}

func TestExpectRevisionAndReconcile(t *testing.T) {
	t.Parallel()
	needNode(t, gitServer)
	f := healthyInstall(t, currentFlux)

	commit := f.push(f.manifests(currentFlux) + f.service(80))
	got := f.verify("--expect-revision", commit[:12])
	got.mustPass()
	if want := "main@sha1:" + commit; got.Sync.AppliedRevision != want {
		t.Errorf("got revision %q, want %q", got.Sync.AppliedRevision, want)
	}

	f.verify("--expect-revision", strings.Repeat("0", len(commit)), "--timeout", shortWait).mustFail("RevisionMismatch")

	// Only a reconcile brings the Service back before the root's interval of 10 minutes is up.
	f.kubectl("delete", "service", "app")
	f.verify("--reconcile").mustPass()
	if err := f.shows(serviceKind, "name: app "); err != nil {
		t.Errorf("at the pass of --reconcile: %v", err)
	}
}

// service is the manifest of an application's Service, to be appended to Flux's own.
func (f *install) service(port int) string {
	const manifest = `---
apiVersion: v1
kind: Service
metadata: {name: app, namespace: %s}
spec: {ports: [{port: %d}]}
`
	return fmt.Sprintf(manifest, f.namespace, port)
}
