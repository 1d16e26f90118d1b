//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// asPlugin makes the test binary run main.
const asPlugin = "FLUXVERIFY_TEST_AS_PLUGIN"

func TestMain(m *testing.M) {
	if os.Getenv(asPlugin) != "" {
		main()
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func closedPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	t.Cleanup(func() { writer.Close() })
	return writer
}

func fullPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { reader.Close(); writer.Close() })
	must(t, writer.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	_, _ = writer.Write(make([]byte, 16<<20))
	return writer
}

func TestABrokenStreamLosesNeitherTheVerdictNorTheFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	for name, breakStream := range map[string]func(*exec.Cmd){
		"closed standard error":  func(c *exec.Cmd) { c.Stderr = closedPipe(t) },
		"full standard error":    func(c *exec.Cmd) { c.Stderr = fullPipe(t) },
		"closed standard output": func(c *exec.Cmd) { c.Stdout = closedPipe(t) },
	} {
		report := filepath.Join(t.TempDir(), "report.json")
		plugin := exec.CommandContext(t.Context(), os.Args[0], "--server", server.URL, "--timeout=0", "--verbose", "-o=json", "--output-file", report)
		plugin.Env = []string{asPlugin + "=1", "HOME=" + t.TempDir()}
		breakStream(plugin)
		if err := plugin.Run(); plugin.ProcessState.ExitCode() != 2 || !strings.Contains(contentOf(report), `"AccessDenied"`) {
			t.Errorf("%s: %v, and the file holds %q", name, err, contentOf(report))
		}
	}
}
