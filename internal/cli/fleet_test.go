package cli

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// useForbiddingClusters makes a kubeconfig whose clusters deny every request.
func useForbiddingClusters(t *testing.T, contexts ...string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	config := clientcmdapi.NewConfig()
	config.Clusters["test"] = &clientcmdapi.Cluster{Server: server.URL, InsecureSkipTLSVerify: true}
	config.AuthInfos["test"] = &clientcmdapi.AuthInfo{Token: "hunter2"}
	for _, name := range contexts {
		config.Contexts[name] = &clientcmdapi.Context{Cluster: "test", AuthInfo: "test"}
	}
	path := filepath.Join(t.TempDir(), "config")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
}

func TestMatchContexts(t *testing.T) {
	const arn = "arn:aws:eks:eu-1:1:cluster/prod"
	for patterns, want := range map[string][]string{
		"*prod":       {arn, "prod"},
		"arn:*":       {arn},
		"dev*":        {"dev*"},
		"dev-? dev-1": {"dev-1"},
		"prod qa-*":   nil,
		"pro.":        nil,
	} {
		got, err := matchContexts(strings.Fields(patterns), []string{arn, "dev*", "dev-1", "prod"})
		if !cmp.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s: got %q, %v", patterns, got, err)
		}
	}
}

func TestAFleetReplaysAsItRan(t *testing.T) {
	useForbiddingClusters(t, "east", "west")
	path := filepath.Join(t.TempDir(), "fleet.jsonl")
	code, ran, stderr := run("kubectl-fluxverify", "--all-contexts", "--timeout=0", "-o=json", "--record", path, "--verbose")
	if code != exitInconclusive || !strings.Contains(ran, `"ReportList"`) {
		t.Fatalf("exit code %d: %s%s", code, ran, stderr)
	}
	if !strings.Contains(stderr, "[west] GET /version 403 in ") || strings.Contains(stderr, "hunter2") {
		t.Errorf("--verbose printed:\n%s", stderr)
	}
	_, replayed, _ := run("kubectl-fluxverify", "replay", path, "-o=json")
	if diff := cmp.Diff(ran, replayed); diff != "" {
		t.Error(diff)
	}
}

func TestAFleetNamesEachCauseOnce(t *testing.T) {
	var file bytes.Buffer
	contexts := []string{"dev", "prod-east", "prod-west", "staging", "unstarted"}
	fleet, _ := recording.NewFleet(&file, contexts)
	for i, name := range []string{"healthy", "bad-flag", "bad-flag", "scaled-to-zero"} {
		content, err := os.ReadFile(testdata + "/recordings/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(strings.Replace(string(content), `"context":"lab"`, `"context":"`+contexts[i]+`"`, 1)) {
			fmt.Fprint(fleet.Cluster(i), line)
		}
	}
	path := filepath.Join(t.TempDir(), "fleet.jsonl")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for format, extension := range map[string]string{"text": "txt", "markdown": "md"} {
		_, stdout, _ := run("kubectl-fluxverify", "replay", path, "-o", format)
		golden.Compare(t, testdata+"/golden/fleet."+extension, stdout)
	}
}

func TestOnlyAClusterThatAnswersKeepsItsSlot(t *testing.T) {
	reply := func(t target) {
		t.config.WrapTransport(nil).(*observedTransport).observe(exchange{})
	}
	for name, tc := range map[string]struct {
		first func(target)
		held  int
	}{
		"answering": {reply, 1},
		"silent":    {func(target) {}, 0},
		"lost": {func(t target) {
			reply(t)
			t.progress(&verify.Report{Causes: []verify.Cause{{Code: "ClusterUnreachable"}}})
		}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			free := make(slots, 1)
			_, _ = free.run(t.Context(), target{config: &rest.Config{}, progress: func(*verify.Report) {}}, func(_ context.Context, cluster target) (*verify.Report, error) {
				tc.first(cluster)
				time.Sleep(time.Minute)
				if len(free) != tc.held {
					t.Errorf("%s: holds %d slots, want %d", name, len(free), tc.held)
				}
				return nil, nil
			})
		})
	}
}
