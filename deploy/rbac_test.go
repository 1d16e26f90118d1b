package deploy

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite rbac.yaml")

const header = "# Generated from `kubectl fluxverify rbac` by `make generate`. Do not edit.\n"

func TestRolesAreCurrent(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "run", "../cmd/kubectl-fluxverify",
		"rbac", "--namespace", "flux-system", "--service-account", "flux-system/fluxverify")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as in `make build`, whose compiled packages it reuses
	cmd.Stderr = os.Stderr
	roles, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	want := header + string(roles)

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
