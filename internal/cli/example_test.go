package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// These are the steps of hack/example.sh, and the outcome that examples/README.md describes.
func TestExamplePullRequest(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	clone := gitfixture.New(t, t.TempDir())
	if err := os.CopyFS(clone.Dir, os.DirFS(filepath.Join(examples, "fleet"))); err != nil {
		t.Fatal(err)
	}
	clone.Commit("Add the fleet", nil)
	clone.Git("apply", filepath.Join(examples, "pull-request.patch"))

	code, stdout, stderr := run("kubectl-fluxverify", "preflight", "--repo", clone.Dir, "--no-cluster", "--base", "HEAD", "--fetch=false",
		"--cache-dir", t.TempDir(), "--output", "json")
	var reports struct{ Items []verify.Report }
	if err := json.Unmarshal([]byte(stdout), &reports); err != nil || code != exitFail {
		t.Fatalf("exit code %d, %v:\n%s%s", code, err, stdout, stderr)
	}
	var got []string
	for _, report := range reports.Items {
		outcome := report.Cluster.Context + " " + string(report.Verdict)
		for _, found := range slices.Concat(report.Causes, report.Warnings) {
			outcome += " " + found.Code
		}
		got = append(got, outcome)
	}
	if want := []string{"clusters/production fail DataPruned ValueIgnored", "clusters/staging pass"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q:\n%s", got, want, stdout)
	}
}
