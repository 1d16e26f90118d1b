package verify_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// The names that docs/library.md gives outside its blocks of code.
var _ = []any{
	verify.TakeBaseline, verify.Watch, verify.Replay, verify.PreflightWithoutCluster,
	verify.Options{Wait: nil, Repo: "", SourceRepos: nil, Preflight: true, Since: "", Timeout: 0, NoLogs: true, NoPodUptime: true},
	verify.Options{Base: "", Paths: nil, NoFetch: true, AllowHosts: nil, CacheDir: "", Fetching: nil},
	waiters.Poller{}, waiters.Retrier{}, waiters.Read[int], waiters.List, waiters.Loop, waiters.Compute, waiters.Each[int, int], waiters.Await[int],
}

const libraryPreamble = `package library

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)
`

// The examples are compiled with the tests of their packages.
func TestTheCodeOfTheLibraryPageCompiles(t *testing.T) {
	page, err := os.ReadFile("../../docs/library.md")
	if err != nil {
		t.Fatal(err)
	}
	// With no block, the imports are unused and the build fails.
	var program strings.Builder
	program.WriteString(libraryPreamble)
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(page, -1) {
		fmt.Fprintf(&program, "\nfunc _(ctx context.Context, restConfig *rest.Config) error {\n%sreturn nil\n}\n", block[1])
	}
	file := filepath.Join(t.TempDir(), "library.go")
	if err := os.WriteFile(file, []byte(program.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "go", "build", file).CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, output, &program)
	}
}
