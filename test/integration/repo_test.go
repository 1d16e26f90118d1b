package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func (p *plugin) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("git", slices.Concat([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args)...)
	cmd.Dir, cmd.Env = p.home, p.env
	output, err := cmd.Output()
	must(p.t, err)
	return strings.TrimSpace(string(output))
}

func (p *plugin) commit(message string) string {
	p.t.Helper()
	p.git("commit", "--allow-empty", "--message", message)
	return p.git("rev-parse", "HEAD")
}

func TestRepoShowsThatALaterCommitContainsTheExpectedOne(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.git("init")
	overtaken, applied, unapplied := c.commit("first"), c.commit("second"), c.commit("third")
	c.push(applied)

	elsewhere := c.with(t, link.RefuseUpgrades())
	elsewhere.failsWith("RevisionMismatch", "--expect-revision="+overtaken).mentions("--repo")
	expectSameOnReplay(t, elsewhere.verify("--expect-revision="+overtaken, "--repo="+c.home).expectPass())
	// The working directory serves unasked.
	c.verify("--expect-revision=" + overtaken).expectPass()
	c.failsWith("RevisionMismatch", "--expect-revision="+unapplied, "--repo=.")
}
