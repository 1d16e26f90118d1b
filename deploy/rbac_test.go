package deploy

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli"
)

var update = flag.Bool("update", false, "rewrite rbac.yaml")

const header = "# Generated from `kubectl fluxverify rbac` by `make generate`. Do not edit.\n"

func TestRolesAreCurrent(t *testing.T) {
	streams, _, roles, stderr := genericiooptions.NewTestIOStreams()
	// Under the default name, a user's own `rbac | kubectl apply` would replace these roles.
	args := []string{"kubectl-fluxverify", "rbac", "--namespace=flux-system", "--name=fluxverify-job", "--service-account=fluxverify-job"}
	if code := cli.Main(args, streams); code != 0 {
		t.Fatalf("exit code %d: %s", code, stderr)
	}
	want := header + roles.String()

	if *update {
		if err := os.WriteFile("rbac.yaml", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile("rbac.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("rbac.yaml is stale; run `make generate` (-want +got):\n%s", diff)
	}
}
