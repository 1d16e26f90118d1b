package health

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The messages are as Flux's controllers wrote them, with long names cut short.
func TestReasons(t *testing.T) {
	const artifact = "failed to download archive: GET http://source-controller.flux-system.svc.corp.cluster.local./gitrepository/a.tar.gz giving up after 10 attempt(s): "
	ks, release, git, chart := model.KindKustomization, model.KindHelmRelease, model.KindGitRepository, model.KindHelmChart
	for _, test := range []struct {
		kind            *model.Kind
		reason, message string
		want            *verdict.Code
		final           bool
	}{
		{ks, "DependencyNotReady", "dependency 'flux-system/apps' is not ready", cause.ReconcilePending, false},
		{ks, "ArtifactFailed", "Source artifact not found, retrying in 30s", cause.ReconcilePending, false},
		{ks, "AccessDenied", "can't access 'GitRepository/flux-system/flux-system', cross-namespace references have been blocked", cause.ReferenceDenied, true},
		{ks, "ArtifactFailed", artifact + "dial tcp: lookup source-controller.flux-system.svc.corp.cluster.local. on 10.96.0.10:53: no such host", cause.ArtifactUnreachable, false},
		{ks, "ArtifactFailed", artifact + "dial tcp: lookup source-controller.flux-system.svc.cluster.local.: i/o timeout", cause.DNSFailed, false},
		{ks, "BuildFailed", `post build failed for 'ConfigMap.v1.[noGrp]/settings': envsubst error: variable substitution failed: variable not set (strict mode): "REGION"`, cause.BuildFailed, true},
		{ks, "ReconciliationFailed", `Service/default/app dry-run failed (Invalid): Service "app" is invalid: spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535, inclusive`, cause.ApplyFailed, true},
		{ks, "ReconciliationFailed", "Widget/apps/basket not found: the server could not find the requested resource (patch widgets.example.com basket)", cause.APINotServed, false},
		{release, "RollbackSucceeded", "Helm rollback to previous release apps/shop.v1 with chart app@1.0.0 succeeded", cause.ReleaseFailed, false},
		{git, "GitOperationFailed", `failed to checkout and determine revision: unable to list remote for 'http://10.77.0.1:8000/fleet.git': dial tcp 10.77.0.1:8000: connect: connection refused`, cause.SourceUnreachable, false},
		{git, "GitOperationFailed", `failed to checkout and determine revision: unable to clone 'http://10.77.0.1:8000/fleet.git': couldn't find remote ref "refs/heads/mian"`, cause.SyncFailed, false},
		{chart, "ChartPullError", `chart pull error: failed to download chart for remote reference: Get "http://downloads.invalid/blog.tgz": dial tcp: lookup downloads.invalid on 10.96.0.10:53: no such host`, cause.DNSFailed, false},
	} {
		if got := reasonOf(test.kind.Ref("a", "b"), model.Condition{Reason: test.reason, Message: test.message}); got.code != test.want || got.final != test.final {
			t.Errorf("%s: got %s, final: %v; want %s, final: %v", test.message, got.code, got.final, test.want, test.final)
		}
	}
}
