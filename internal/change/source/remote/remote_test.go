package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// user has a home and a cache of their own, and no logins.
type user struct {
	t           *testing.T
	home, cache string
}

func newUser(t *testing.T) user {
	u := user{t, t.TempDir(), filepath.Join(t.TempDir(), "cache")}
	t.Setenv("HOME", u.home)
	t.Setenv("HELM_CONFIG_HOME", filepath.Join(u.home, "helm"))
	t.Setenv("DOCKER_CONFIG", filepath.Join(u.home, ".docker"))
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_AUTH_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	return u
}

func (u user) write(name, content string) string {
	path := filepath.Join(u.home, name)
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(u.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// run returns the client of a new run, which trusts some servers. It looks no name up and knows no proxy.
func (u user) run(trusted ...*chartserver.Server) *Client {
	c := New(Options{CacheDir: u.cache})
	c.sender.pause, c.sender.proxy = 0, http.ProxyURL(nil)
	c.guard.resolve = func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") }
	for _, server := range trusted {
		c.Trust(server.URL)
		c.believe(server)
	}
	return c
}

func (c *Client) believe(server *chartserver.Server) {
	if server.TLS != nil {
		c.sender.tls = server.Client().Transport.(*http.Transport).TLSClientConfig
	}
}

func (u user) runOffline() *Client {
	c := u.run()
	c.disabled = true
	return c
}

func publish(server *chartserver.Server, name string, versions ...string) (digest string) {
	for _, version := range versions {
		digest = server.Publish(map[string]string{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version)})
	}
	return digest
}

func repositoriesOf(server *chartserver.Server) map[string]*sourcev1.HelmRepository {
	return map[string]*sourcev1.HelmRepository{"index": server.HelmRepository(), "registry": server.OCIHelmRepository()}
}

// outcome is a value, or an error with its sort.
func outcome(value string, err error) string {
	switch _, isFault := errors.AsType[source.Fault](err); {
	case isFault:
		return "fault: " + err.Error()
	case errors.Is(err, source.ErrFetchDisabled):
		return "disabled: " + err.Error()
	case err != nil:
		return "error: " + err.Error()
	}
	return value
}

func chartVersion(t *testing.T, c *Client, repo *sourcev1.HelmRepository, name, within string) string {
	_, version, err := c.Chart(t.Context(), repo, name, within)
	return outcome(version, err)
}

func downloaded(t *testing.T, c *Client, address string) string {
	content, err := c.Download(t.Context(), address)
	return outcome(string(content), err)
}

func lookedUp(t *testing.T, c *Client, reference string, platforms ...string) string {
	found, why, err := c.Image(t.Context(), reference, func() []string { return platforms })
	return outcome(strings.TrimSpace(fmt.Sprint(found, " ", why)), err)
}

// expect takes … for any text.
func expect(t *testing.T, want, got string) {
	t.Helper()
	parts := strings.Split(want, "…")
	rest, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	if !ok || rest != "" && !strings.HasSuffix(want, "…") {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func expectRequests(t *testing.T, server *chartserver.Server, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, server.Requests()); diff != "" {
		t.Error(diff)
	}
}

func TestChartChoosesAVersion(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	publish(server, "app", "1.0.0", "1.10.0+b", "1.9.0", "2.0.0-rc.1")
	publish(server, "prefixed", "v1.0.0")
	publish(server, "rebuilt", "1.0.0+b", "1.0.0+c", "1.0.0+a")
	for _, tc := range []struct{ name, within, index, registry string }{
		{"app", "1.0.0", "1.0.0", "1.0.0"},
		{"app", "", "1.10.0+b", "1.10.0+b"},
		{"app", "1.9", "1.9.0", "1.9.0"},
		{"app", ">=1.0.0-0", "2.0.0-rc.1", "2.0.0-rc.1"},
		{"app", "1.10.0+b", "1.10.0+b", "1.10.0+b"},
		{"app", "1.2.0", `fault: … has no version of app that matches "1.2.0" (its latest is 1.10.0+b)`, "fault: … has no charts/app:1.2.0"},
		{"app", "3.x", "fault: …", `fault: …/charts/app has no version that matches "3.x"`},
		{"app", "latest", `fault: "latest" is neither…`, `fault: "latest" is neither…`},
		{"gone", "1.x", "fault: … has no chart gone", "fault: … has no repository charts/gone"},
		{"prefixed", "1.0.0", "v1.0.0", "fault: …"},
		{"prefixed", "1.x", "v1.0.0", "fault: …"},
		{"rebuilt", "1.x", "1.0.0+a", "1.0.0+a"},
	} {
		expect(t, tc.index, chartVersion(t, c, server.HelmRepository(), tc.name, tc.within))
		expect(t, tc.registry, chartVersion(t, c, server.OCIHelmRepository(), tc.name, tc.within))
	}
}

func TestChartFailsForASpecThatFluxRefuses(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	publish(server, "app", "1.0.0")
	server.PushImage("charts/image:1.0.0")
	server.Serve("/moved/index.yaml", []byte("{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: ['oci://"+server.Host+"/charts/app:1.0.0']}]}}"))
	untyped, secure, moved := server.OCIHelmRepository(), server.OCIHelmRepository(), server.HelmRepository()
	untyped.Spec.Type, secure.Spec.Insecure, moved.Spec.URL = "", false, server.URL+"/moved"
	expect(t, "fault: … needs type: oci", chartVersion(t, c, untyped, "app", "1.0.0"))
	expect(t, "fault: … speaks plain HTTP, …", chartVersion(t, c, secure, "app", "1.0.0"))
	expect(t, "fault: … has no archive of app 1.0.0 that Flux can fetch…", chartVersion(t, c, moved, "app", "1.0.0"))
	expect(t, "fault: … has no layer of the media type …", chartVersion(t, c, server.OCIHelmRepository(), "image", "1.0.0"))
}

func TestAbsenceIsNoFaultIfOnlyFluxLogsIn(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	publish(server, "app", "1.0.0")
	const want = "error: … without a login, but Flux has one; log in with `helm re…"
	secret := &meta.LocalObjectReference{Name: "login"}
	for _, repo := range repositoriesOf(server) {
		repo.Spec.SecretRef = secret
		expect(t, "1.0.0", chartVersion(t, c, repo, "app", "1.0.0"))
		expect(t, want, chartVersion(t, c, repo, "app", "2.0.0"))
		expect(t, want, chartVersion(t, c, repo, "app", "2.x"))
	}
	for _, spec := range []sourcev1.OCIRepositorySpec{{SecretRef: secret}, {CertSecretRef: secret}, {ServiceAccountName: "a"}, {Provider: "aws"}} {
		spec.URL = "oci://" + server.Host + "/charts/app"
		_, revision, err := c.Artifact(t.Context(), &sourcev1.OCIRepository{Spec: spec})
		expect(t, want, outcome(revision, err))
	}
}

func TestArtifact(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	digests := map[string]string{}
	for _, tag := range []string{"latest", "v1.0.0", "1.1.0-rc.1", "1.1.0-test.1"} {
		digests[tag] = server.PushArtifact("app:"+tag, map[string]string{"./a/" + tag: "", "b.png": ""})
	}
	server.PushArtifact("app:escape", map[string]string{"a/../../b": ""})
	server.PushArtifact("app:both", map[string]string{"a": "", "a/b": ""})
	server.PushLayer("app:junk", chartserver.ArtifactMediaType, []byte("<html>not an archive</html>"))
	at := func(tag string) string { return tag + "@" + digests[tag] + " a/" + tag }
	ignore := "a"
	for want, spec := range map[string]sourcev1.OCIRepositorySpec{
		at("latest"):                                      {},
		at("latest") + " b.png":                           {LayerSelector: &sourcev1.OCILayerSelector{Operation: sourcev1.OCILayerCopy}},
		"latest@" + digests["latest"] + " b.png":          {Ignore: &ignore},
		digests["v1.0.0"] + " a/v1.0.0":                   {Reference: &sourcev1.OCIRepositoryRef{Digest: digests["v1.0.0"], SemVer: "9", Tag: "gone"}},
		at("v1.0.0"):                                      {Reference: &sourcev1.OCIRepositoryRef{SemVer: "1.x", Tag: "gone"}},
		at("1.1.0-rc.1"):                                  {Reference: &sourcev1.OCIRepositoryRef{SemVer: ">=1.0.0-0", SemverFilter: "rc"}},
		"fault: … has no app:gone":                        {Reference: &sourcev1.OCIRepositoryRef{Tag: "gone"}},
		`fault: "../x" is not a valid tag`:                {Reference: &sourcev1.OCIRepositoryRef{Tag: "../x"}},
		`fault: "sha256:12" is not a valid digest`:        {Reference: &sourcev1.OCIRepositoryRef{Digest: "sha256:12"}},
		"fault: semverFilter is not valid: …":             {Reference: &sourcev1.OCIRepositoryRef{SemVer: "*", SemverFilter: "("}},
		"fault: … has no layer of the media type other":   {LayerSelector: &sourcev1.OCILayerSelector{MediaType: "other"}},
		`error: …: "a/../../b" leads out of the archive`:  {Reference: &sourcev1.OCIRepositoryRef{Tag: "escape"}},
		"fault: …: a cannot be both a file and a folder":  {Reference: &sourcev1.OCIRepositoryRef{Tag: "both"}},
		"error: … cannot be read: it is not a gzipped a…": {Reference: &sourcev1.OCIRepositoryRef{Tag: "junk"}},
		"fault: … without a tag":                          {URL: ":1"},
	} {
		spec.URL = "oci://" + server.Host + "/app" + spec.URL
		tree, got, err := c.Artifact(t.Context(), &sourcev1.OCIRepository{Spec: spec})
		if err == nil {
			for name, e := range tree.Walk(".") {
				if !e.Folder {
					got += " " + name
				}
			}
		}
		expect(t, want, outcome(got, err))
	}
}

func TestImage(t *testing.T) {
	server, u := chartserver.Start(t), newUser(t)
	c, app := u.run(server), server.Host+"/app"
	digest := server.PushImage("app:v1", "linux/arm64/v8", "windows/amd64", "unknown/unknown")
	server.PushImage("app:latest")
	expect(t, "true", lookedUp(t, c, app, "linux/amd64"))
	expect(t, "true", lookedUp(t, c, app+":v1"))
	expect(t, "true", lookedUp(t, c, app+":any@"+digest, "linux/amd64", "linux/arm64"))
	expect(t, "false … is built for linux/arm64/v8, windows/amd64, and not for linux/amd64", lookedUp(t, c, app+":v1", "linux/amd64"))
	expect(t, "false … has no app:1", lookedUp(t, c, app+":1"))
	expect(t, "false … has no apps:latest", lookedUp(t, c, app+"s"))
	expect(t, "disabled: …", lookedUp(t, u.runOffline(), app))
	for _, invalid := range []string{"", app + ":", app + ":-a", app + ":1+b", app + "//a", app + "A", app + "@sha256:12", "https://" + app, app + ":${TAG}"} {
		expect(t, "false … is not a valid reference to an image", lookedUp(t, u.runOffline(), invalid))
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/v2/" {
			http.Error(w, `{"errors":[{"code":"NOT_FOUND","message":"artifact app:v1 not found"}]}`, http.StatusNotFound)
		}
		return true
	})
	expect(t, "false … has no app:v1", lookedUp(t, u.run(server), app+":v1"))
	for status, body := range map[int]string{404: "<html>", 401: `{"errors":[{"code":"NAME_UNKNOWN"}]}`, 403: "", 200: "<html>"} {
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/v2/" {
				http.Error(w, body, status)
			}
			return true
		})
		expect(t, "error: "+server.Host+" …", lookedUp(t, u.run(server), app+"@"+digest))
	}
}

func TestEachQuestionIsAskedOnce(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	var reported []string
	c.progress = func(what string) { reported = append(reported, what) }
	publish(server, "app", "1.0.0")
	var all sync.WaitGroup
	for range 20 {
		for _, repo := range repositoriesOf(server) {
			all.Go(func() { expect(t, "1.0.0", chartVersion(t, c, repo, "app", "1.x")) })
			all.Go(func() { expect(t, "fault: …", chartVersion(t, c, repo, "app", "2.0.0")) })
		}
	}
	all.Wait()
	// Of the index: itself and the archive. Of the registry: its greeting, the tags, two manifests and the layer.
	if requests := server.Requests(); len(requests) != 7 || len(reported) != 5 {
		t.Errorf("asked for %q, and reported %q", requests, reported)
	}
}

func TestACallerThatGivesUpSpoilsNothing(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	publish(server, "app", "1.0.0")
	for _, repo := range repositoriesOf(server) {
		ctx, cancel := context.WithCancel(t.Context())
		server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			cancel()
			<-r.Context().Done()
			return true
		})
		if _, _, err := c.Chart(ctx, repo, "app", "1.0.0"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		server.Intercept(nil)
		expect(t, "1.0.0", chartVersion(t, c, repo, "app", "1.0.0"))
	}
}
