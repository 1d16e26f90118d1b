//go:build unix

package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A limit on the size of files refuses every byte, as a full disk does. It holds for a whole process, so the test runs in a child.
func TestWatchRefusesAFullDisk(t *testing.T) {
	const inChild = "FLUXVERIFY_TEST_FULL_DISK"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 0 && exec "$@"`, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	t.Chdir(t.TempDir())
	if code, _, stderr := run("flux-verify", "watch", "--state=state.json", "--kubeconfig=absent"); code != exitUsage || !strings.Contains(stderr, "cannot write state.json") {
		t.Errorf("exit code %d: %s", code, stderr)
	}
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("it left %v: %v", left, err)
	}
}
