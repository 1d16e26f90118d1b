//go:build e2e

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

// The scripts of docs/runbooks.md run as they stand, one after another, on one install.
func TestRunbooks(t *testing.T) {
	t.Parallel()
	needNode(t, gitServer)
	const bootstrap, upgrade, triage, rollback = "After a bootstrap", "Upgrade", "Broken, or still rolling?", "Rollback"
	scripts := readRunbooks(t)
	if diff := cmp.Diff([]string{bootstrap, triage, rollback, upgrade}, slices.Sorted(maps.Keys(scripts))); diff != "" {
		t.Fatalf("sections with a script (-tested +on the page):\n%s", diff)
	}

	f, clone := newInstall(t), gitfixture.New(t, t.TempDir())
	for _, step := range []struct{ section, release string }{
		{bootstrap, previousFlux}, {upgrade, currentFlux}, {triage, currentFlux}, {rollback, previousFlux},
	} {
		if step.section == upgrade {
			f.editClone(clone, previousFlux, step.release)
		}
		if exitCode, output := f.runScript(clone, scripts[step.section], step.release); exitCode != 0 {
			t.Fatalf("%s: exit %d\n%s", step.section, exitCode, output)
		}
		f.mustBeLedBy(step.release)
	}

	f.patchSpec(helmController, "replicas: 0")
	if exitCode, output := f.runScript(clone, scripts[triage], previousFlux); exitCode != 1 || !strings.Contains(output, "\nbroken: ") {
		t.Errorf("%s: got exit %d on a broken cluster, want 1 and the word broken\n%s", triage, exitCode, output)
	}
}

// readRunbooks returns the sh blocks of each section, by heading.
func readRunbooks(t *testing.T) map[string]string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(repoRoot, "docs", "runbooks.md"))
	if err != nil {
		t.Fatal(err)
	}
	shellBlock := regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	scripts := map[string]string{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
			scripts[heading] += block[1]
		}
	}
	return scripts
}

// editClone puts another release into the working tree, beside the root sync that the bootstrap committed.
func (f *install) editClone(clone *gitfixture.Repository, from, to string) {
	f.t.Helper()
	const file = "cluster.yaml"
	rootSync, found := strings.CutPrefix(clone.Git("show", "HEAD:"+file), strings.TrimSpace(f.manifests(from)))
	if !found {
		f.t.Fatalf("%s does not begin with the manifests of %s", file, from)
	}
	clone.Write(gitfixture.Files{file: strings.TrimSpace(f.manifests(to)) + rootSync + "\n"})
}

// runScript runs bash in the clone, with the plugin on PATH, and with stubs for git and flux that deliver the release.
func (f *install) runScript(clone *gitfixture.Repository, script, release string) (exitCode int, output string) {
	f.t.Helper()
	path := []string{
		filepath.Join(repoRoot, "test", "e2e", "testdata", "runbook-stubs"), filepath.Dir(pluginPath()), os.Getenv("PATH"),
	}
	cmd := exec.CommandContext(f.t.Context(), "bash", "-c", script)
	cmd.Dir = clone.Dir
	cmd.Env = append(os.Environ(),
		"PATH="+strings.Join(path, string(os.PathListSeparator)),
		"FLUX_VERSION="+release,
		"FLUX_SYSTEM_NAMESPACE="+f.namespace,
		"CLONE="+clone.Dir,
		"REAL_PATH="+os.Getenv("PATH"),
		"FLUX_SH="+nodeScript("flux.sh"),
		"MANIFESTS="+f.manifestsFile(release),
	)
	text, _ := cmd.CombinedOutput() // the exit code is the answer
	return cmd.ProcessState.ExitCode(), string(text)
}
