package remote

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

func TestAWarmCacheCostsOneRequestOrNone(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	pinned := server.OCIRepository("charts/app", sourcev1.OCIRepositoryRef{Digest: publish(server, "app", "1.0.0")})
	ask := func() {
		c := u.run(server)
		expect(t, "1.0.0", chartVersion(t, c, server.HelmRepository(), "app", "1.0.0"))
		expect(t, "1.0.0", chartVersion(t, c, server.OCIHelmRepository(), "app", "1.0.0"))
		_, _, err := c.Artifact(t.Context(), pinned)
		must(t, err)
	}
	ask()
	server.Requests()
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && r.Header.Get("If-None-Match") == "" {
			t.Errorf("%s is fetched again", r.URL)
		}
		return false
	})
	ask()
	expectRequests(t, server, "GET /index.yaml", "HEAD /v2/charts/app/manifests/1.0.0")

	server.Intercept(nil)
	pinned.Spec.URL += "-typo"
	_, revision, err := u.run(server).Artifact(t.Context(), pinned)
	expect(t, "fault: …", outcome(revision, err))
}

func TestAWarmCacheHidesNoChange(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	for i, content := range []string{"first", "second", "third"} {
		server.Publish(map[string]string{"Chart.yaml": "{name: app, version: 1.0.0}", "a": content})
		if i == 2 { // The registry now wants a token.
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				return (strings.HasPrefix(r.URL.Path, "/v2/") || r.URL.Path == "/token") && !bearer(true)(w, r)
			})
		}
		for kind, repo := range repositoriesOf(server) {
			archive, _, err := u.run(server).Chart(t.Context(), repo, "app", "1.0.0")
			must(t, err)
			if files, err := new(Unpacker).Unpack(archive); err != nil || string(files[1].Content) != content {
				t.Errorf("the %s gave %v, %v in place of the %s", kind, files, err, content)
			}
		}
	}
}

func TestAFileThatChangesTwiceInASecond(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	modified := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		age           time.Duration
		content, want string
	}{{0, "a", "a"}, {time.Hour, "b", "b"}, {time.Hour, "not sent", "b"}} {
		server.Intercept(answering(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", modified.Add(tc.age).Format(http.TimeFormat))
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, modified.Unix()))
			http.ServeContent(w, r, "", modified, strings.NewReader(tc.content))
		}))
		expect(t, tc.want, downloaded(t, u.run(server), server.URL))
	}
}

func TestAFileThatGivesWayToAnOlderOne(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	for i, content := range []string{"newer", "older"} {
		server.Intercept(answering(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Date(2020-i, 1, 1, 0, 0, 0, 0, time.UTC), strings.NewReader(content))
		}))
		expect(t, content, downloaded(t, u.run(server), server.URL))
	}
}

func TestWithoutFetchingTheLastAnswerServes(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	publish(server, "app", "0.9.0", "1.0.0")
	for _, repo := range repositoriesOf(server) {
		expect(t, "disabled: … is not in the cache…", chartVersion(t, u.runOffline(), repo, "app", "1.x"))
		expect(t, "1.0.0", chartVersion(t, u.run(server), repo, "app", "1.x"))
	}
	publish(server, "app", "1.1.0", "2.0.0")
	server.Requests()
	for _, repo := range repositoriesOf(server) {
		c := u.runOffline()
		c.Trust(server.URL)
		for within, want := range map[string]string{"1.x": "1.0.0", "0.9.0": "disabled: …", "2.0.0": "disabled: …", "2.x": "disabled: …"} {
			expect(t, want, chartVersion(t, c, repo, "app", within))
		}
	}
	expectRequests(t, server)
}

func TestABadCacheCostsOnlySpeed(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	publish(server, "app", "1.0.0")
	ask := func() {
		for _, repo := range repositoriesOf(server) {
			archive, _, err := u.run(server).Chart(t.Context(), repo, "app", "1.x")
			must(t, err)
			_, err = new(Unpacker).Unpack(archive)
			must(t, err)
		}
	}
	for _, folder := range []string{contentFolder, answersFolder} {
		ask()
		must(t, filepath.Walk(filepath.Join(u.cache, folder), func(path string, info fs.FileInfo, err error) error {
			if must(t, err); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
				t.Errorf("others may read %s", path)
			}
			if info.IsDir() {
				return nil
			}
			return os.WriteFile(path, []byte(`{"sha256": "../a"}`), 0o600)
		}))
	}
	ask()
	u.cache = filepath.Join(u.write("file", ""), "cache")
	ask()
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	c := &cache{dir: t.TempDir(), limit: 1 << 20}
	foreign := filepath.Join(c.dir, contentFolder, "notes")
	for i := range 40 {
		c.store(fmt.Sprint(i), answer{Content: bytes.Repeat([]byte{byte(i)}, 64<<10)})
		must(t, os.WriteFile(foreign, nil, 0o600))
		var size int64
		files, _ := filepath.Glob(filepath.Join(c.dir, "*", "*"))
		for _, file := range files {
			info, err := os.Stat(file)
			must(t, err)
			size += info.Size()
			must(t, os.Chtimes(file, time.Time{}, info.ModTime().Add(-time.Hour)))
		}
		if _, kept := c.load("0"); !kept || size > c.limit {
			t.Fatalf("after %d answers the cache has %d bytes, and the one in use: %t", i, size, kept)
		}
	}
	c.trim(0)
	if files, _ := filepath.Glob(filepath.Join(c.dir, "*", "*")); len(files) != 1 || files[0] != foreign {
		t.Errorf("an empty cache has %q", files)
	}
}

func TestRunsShareACache(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for run := range 4 {
		runs.Go(func() {
			c := newCache(dir)
			for range 20 {
				c.store("question", answer{Content: bytes.Repeat([]byte{byte(run)}, 32<<10), ETag: fmt.Sprint(run)})
				if got, ok := c.load("question"); ok && fmt.Sprint(got.Content[0]) != got.ETag || !ok && runtime.GOOS != "windows" {
					t.Errorf("found %t, with the tag %q", ok, got.ETag)
				}
			}
		})
	}
	runs.Wait()
}
