package git

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

type files = gitfixture.Files

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "no_proxy": "*"} {
		os.Setenv(name, value)
	}
	m.Run()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func newRepository(tb testing.TB) *gitfixture.Repository {
	r := gitfixture.New(tb, tb.TempDir())
	r.Git("symbolic-ref", "HEAD", "refs/heads/main")
	return r
}

func cloneOf(t *testing.T, origin *gitfixture.Repository, options ...string) *gitfixture.Repository {
	clone := *origin
	clone.Dir = t.TempDir()
	origin.Git("config", "uploadpack.allowFilter", "true")
	origin.Git(append(append([]string{"clone", "--quiet", "--template="}, options...), "file://"+origin.Dir, clone.Dir)...)
	return &clone
}

// open fails the test if the clone is not left as it was, or if Close leaves anything behind.
func open(t *testing.T, r *gitfixture.Repository, guard Guard) *Clone {
	t.Helper()
	before := onDisk(t, r.Dir)
	c, err := Open(t.Context(), r.Dir, guard)
	must(t, err)
	t.Cleanup(func() {
		must(t, c.Close())
		if _, err := os.Stat(c.store.dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s was left behind", c.store.dir)
		}
		equal(t, before, onDisk(t, r.Dir))
	})
	return c
}

func onDisk(t *testing.T, dir string) files {
	all := files{}
	must(t, filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if all[name] = ""; err != nil || !d.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(name)
		all[name] = string(content)
		return err
	}))
	return all
}

// contents has the error of what cannot be read, in its place.
func contents(tree *source.Tree, err error) files {
	if err != nil {
		return files{"error": err.Error()}
	}
	all := files{}
	for name, e := range tree.Walk(".") {
		if e.Folder && e.Err == nil {
			continue
		}
		content, err := tree.ReadFile(name)
		if all[name] = string(content); err != nil {
			all[name] = err.Error()
		}
	}
	return all
}

// loopback permits one host, which no name server knows, at the port that was asked for.
type loopback struct{}

const permittedHost = "git.invalid"

var errRefused = errors.New("refused")

func (loopback) Disabled() bool { return false }

func (loopback) Permit(_ context.Context, address string) ([]netip.AddrPort, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() != permittedHost {
		return nil, errRefused
	}
	at, err := netip.ParseAddrPort("127.0.0.1:" + parsed.Port())
	return []netip.AddrPort{at}, err
}

type server struct {
	// url has the server's own address, and named the host that loopback permits.
	url, named string
	requests   atomic.Int32
}

// serve puts a repository on HTTP. A request goes no further if intercept returns true.
func serve(t *testing.T, r *gitfixture.Repository, intercept func(http.ResponseWriter, *http.Request) bool) *server {
	git, err := exec.LookPath("git")
	must(t, err)
	s := &server{}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: t.Output(), Env: []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s.requests.Add(1); intercept == nil || !intercept(w, request) {
			backend.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/.git"
	s.named = strings.Replace(s.url, "127.0.0.1", permittedHost, 1)
	return s
}
