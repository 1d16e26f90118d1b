package git

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
)

type ref = sourcev1.GitRepositoryRef

func isFault(err error) bool {
	_, is := errors.AsType[source.Fault](err)
	return is
}

func TestCheckout(t *testing.T) {
	origin := newRepository(t)
	one := origin.Commit("one", files{"a": "1"})
	early := cloneOf(t, origin, "--depth=1")
	origin.Git("tag", "--annotate", "--message", "one", "v1.0.0")
	two := origin.Commit("two", files{"a": "2"})
	origin.Git("tag", "1.1.0")
	three := origin.Commit("three", files{"a": "3"})
	origin.Git("tag", "v1.2")
	origin.Git("update-ref", "refs/pull/1/head", two)
	s, unrelated := serve(t, origin, nil), newRepository(t)
	for name, tc := range map[string]struct {
		clone *Clone
		url   string
	}{
		"the clone's remote": {open(t, early, loopback{}), "file://" + origin.Dir},
		"another repository": {open(t, unrelated, loopback{}), s.named},
	} {
		t.Run(name, func(t *testing.T) {
			for _, row := range []struct {
				ref            ref
				revision, file string
			}{
				{ref{Branch: "main"}, "main@sha1:" + three, "3"},
				{ref{Tag: "v1.0.0", SemVer: "*", Branch: "main"}, "v1.0.0@sha1:" + one, "1"},
				{ref{SemVer: "1.x", Branch: "main"}, "1.1.0@sha1:" + two, "2"},
				{ref{Name: "refs/pull/1/head", Tag: "v1.0.0"}, "refs/pull/1/head@sha1:" + two, "2"},
				{ref{Commit: one, Tag: "1.1.0"}, "sha1:" + one, "1"},
			} {
				tree, revision, err := tc.clone.Checkout(t.Context(), tc.url, &row.ref)
				equal(t, files{"a": row.file}, contents(tree, err))
				equal(t, row.revision, revision)
			}
			for ref, file := range map[string]string{"": "3", "main": "3", "v1.0.0": "1", "pull/1/head": "2", two: "2"} {
				equal(t, files{"a": file}, contents(tc.clone.CheckoutBase(t.Context(), tc.url, ref)))
			}
			if _, err := tc.clone.CheckoutBase(t.Context(), tc.url, "v9"); !isFault(err) {
				t.Errorf("a base that is not there gave %v", err)
			}
			for _, ref := range []*ref{
				nil, {Branch: "mian"}, {Branch: "--upload-pack=false"}, {Branch: "*"}, {Tag: "main"}, {Name: "main"},
				{SemVer: "2.x"}, {SemVer: "what"}, {Commit: absent}, {Commit: one[:8]},
			} {
				if _, _, err := tc.clone.Checkout(t.Context(), tc.url, ref); !isFault(err) {
					t.Errorf("%v gave %v", ref, err)
				}
			}
		})
	}
}

func TestCheckoutWithNoFetching(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("one", files{"a": "1"})
	r, s := cloneOf(t, origin), serve(t, origin, nil)
	r.Git("remote", "set-url", "origin", s.url)
	r.Commit("not pushed", files{"a": "2"})
	c := open(t, r, remote.New(remote.Options{Disabled: true}))
	tree, _, err := c.Checkout(t.Context(), s.url, &ref{Branch: "main"})
	equal(t, files{"a": "1"}, contents(tree, err))
	for _, tc := range []struct {
		url string
		ref ref
	}{{s.url, ref{Branch: "mian"}}, {"", ref{Commit: absent}}, {s.named, ref{Branch: "main"}}} {
		if _, _, err := c.Checkout(t.Context(), tc.url, &tc.ref); !errors.Is(err, source.ErrFetchDisabled) {
			t.Errorf("%v gave %v", tc, err)
		}
	}
	equal(t, 0, s.requests.Load())
}

func TestCheckoutGuardsAnotherRepository(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("one", nil)
	target := serve(t, origin, nil)
	redirect := serve(t, origin, func(w http.ResponseWriter, request *http.Request) bool {
		http.Redirect(w, request, strings.TrimSuffix(target.url, "/.git")+request.URL.RequestURI(), http.StatusFound)
		return true
	})
	private := serve(t, origin, func(w http.ResponseWriter, request *http.Request) bool {
		if login := request.Header.Get("Authorization"); login != "" {
			t.Errorf("a stranger was sent %q", login)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	r := newRepository(t)
	r.Git("config", "http.extraHeader", "Authorization: bearer token")
	r.Git("config", "http."+redirect.named+".followRedirects", "true")
	r.Git("config", "credential.helper", "!echo username=user; echo password=token; :")
	c := open(t, r, loopback{})
	for _, url := range []string{
		target.url, redirect.named, private.named, origin.Dir, "file://" + origin.Dir, "ext::touch ran", "--upload-pack=touch ran",
		"ssh://-oProxyCommand=false/a", "git@-oProxyCommand=false:a", "ssh://-l@" + permittedHost + ":1/a", strings.Replace(private.named, "://", "://user:hunter2@", 1),
	} {
		if _, _, err := c.Checkout(t.Context(), url, &ref{Branch: "main"}); err == nil || isFault(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", url, err)
		}
	}
	equal(t, [3]bool{false, true, true}, [3]bool{target.requests.Load() > 0, redirect.requests.Load() > 0, private.requests.Load() > 0})
}

func TestCheckoutOfAnAllowedHostThatRedirectsAsGitLabDoes(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("one", files{"a": "1"})
	s := serve(t, origin, func(w http.ResponseWriter, request *http.Request) bool {
		rest, hasSuffix := strings.CutPrefix(request.URL.Path, "/fleet.git")
		if request.URL.Path = "/.git" + rest; !hasSuffix {
			http.Redirect(w, request, "/fleet.git/info/refs", http.StatusMovedPermanently)
		}
		return !hasSuffix
	})
	url, r := strings.Replace(s.url, "/.git", "/fleet", 1), newRepository(t)
	if _, _, err := open(t, r, remote.New(remote.Options{})).Checkout(t.Context(), url, nil); err == nil || s.requests.Load() > 0 {
		t.Errorf("a private host was contacted, and gave %v", err)
	}
	tree, _, err := open(t, r, remote.New(remote.Options{AllowHosts: []string{"127.0.0.1"}})).Checkout(t.Context(), url, &ref{Branch: "main"})
	equal(t, files{"a": "1"}, contents(tree, err))
}

func TestCheckoutPinsSSH(t *testing.T) {
	origin, bin := newRepository(t), t.TempDir()
	origin.Commit("one", files{"a": "1"})
	// It stands in for ssh, and serves only a call that is pinned.
	const script = "#!/bin/sh\ncase \"$*\" in *BatchMode=yes*HostName=127.0.0.1*'HostKeyAlias=[%s]:2222'*) exec git upload-pack '%s';; esac\n"
	must(t, os.WriteFile(filepath.Join(bin, "ssh"), fmt.Appendf(nil, script, permittedHost, origin.Dir), 0o700))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	tree, _, err := open(t, newRepository(t), loopback{}).Checkout(t.Context(), "ssh://git@"+permittedHost+":2222/fleet", &ref{Branch: "main"})
	equal(t, files{"a": "1"}, contents(tree, err))
}

func TestDefaultBranch(t *testing.T) {
	origin := newRepository(t)
	origin.Git("symbolic-ref", "HEAD", "refs/heads/trunk")
	seen := origin.Commit("seen", nil)
	r, orphan := cloneOf(t, origin), cloneOf(t, origin)
	orphan.Git("remote", "set-url", "origin", filepath.Join(origin.Dir, "gone"))
	latest := origin.Commit("latest", nil)
	for c, want := range map[*Clone]string{open(t, r, loopback{}): latest, open(t, r, nil): seen, open(t, orphan, loopback{}): seen, open(t, origin, loopback{}): ""} {
		if got, err := c.DefaultBranch(t.Context()); got != want || (err == nil) != c.Has(t.Context(), want) {
			t.Errorf("wanted %q, and got %q, %v", want, got, err)
		}
	}
}
