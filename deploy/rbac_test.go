package deploy

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the roles")

const header = "# Generated from `kubectl fluxverify rbac` by `make generate`. Do not edit.\n"

func TestRolesAreCurrent(t *testing.T) {
	// Under the default name, a user's own `rbac --resources` for the same account would replace these roles.
	for file, name := range map[string]string{"rbac.yaml": "fluxverify-job", "watch/rbac.yaml": "fluxverify-watch"} {
		t.Run(file, func(t *testing.T) {
			streams, _, roles, stderr := genericiooptions.NewTestIOStreams()
			args := []string{"kubectl-fluxverify", "rbac", "--managed", "--namespace=flux-system", "--name", name, "--service-account", name}
			if code := cli.Main(args, streams); code != 0 {
				t.Fatalf("exit code %d: %s", code, stderr)
			}
			want := header + roles.String()

			if *update {
				if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			got, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, string(got)); diff != "" {
				t.Errorf("the file is stale; run `make generate` (-want +got):\n%s", diff)
			}
		})
	}
}
