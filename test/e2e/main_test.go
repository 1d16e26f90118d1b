//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience bounds every wait. It is far above what a wait takes, so that a slow machine is not a failure.
const patience = 3 * time.Minute

var (
	// repoRoot is the top of the checkout.
	repoRoot string
	// cluster reads straight from the API server.
	cluster client.Client
	// onNode is whether the cluster is the one that test/node runs.
	onNode = os.Getenv("FLUXVERIFY_NODE") != ""
)

func TestMain(m *testing.M) {
	if err := connect(); err != nil {
		fmt.Fprintf(os.Stderr, "e2e: %v; run the suite with `make e2e`\n", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// connect never falls back on ~/.kube/config, as the suite breaks the cluster that it is given.
func connect() error {
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	if onNode {
		kubeconfig = filepath.Join(os.Getenv("FLUXVERIFY_NODE"), "kubeconfig")
	}
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return fmt.Errorf("no cluster to test on: %w", err)
	}
	if err := clientcmd.ResolveLocalPaths(config); err != nil {
		return err
	}
	restConfig, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return err
	}
	restConfig.QPS = -1
	log.SetLogger(logr.Discard())
	if cluster, err = client.New(restConfig, client.Options{}); err != nil {
		return err
	}
	if repoRoot, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if _, err := os.Stat(pluginPath()); err != nil {
		return err
	}
	return os.Setenv("KUBECONFIG", kubeconfig)
}

func pluginPath() string { return filepath.Join(repoRoot, "bin", "kubectl-fluxverify") }

func nodeScript(name string) string { return filepath.Join(repoRoot, "test", "node", name) }

// needNode skips a test on a cluster that test/node does not run.
func needNode(t *testing.T, what string) {
	t.Helper()
	if !onNode {
		t.Skipf("skipped on this cluster: it needs the test node's %s", what)
	}
}

// command runs a program to its end and returns its standard output.
func command(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout.String()
}

// eventually waits until check returns nil, and otherwise fails with the last thing that it said.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 500*time.Millisecond, patience, true,
		func(context.Context) (bool, error) {
			last = check()
			return last == nil, nil
		})
	if err != nil {
		t.Fatalf("after %s: %v", patience, last)
	}
}

// loadStandin makes the stand-in controller available as more images.
func loadStandin(t *testing.T, images ...string) {
	t.Helper()
	standin := filepath.Join(os.Getenv("FLUXVERIFY_NODE"), "standin")
	command(t, "", nodeScript("image.sh"), append([]string{standin}, images...)...)
}
