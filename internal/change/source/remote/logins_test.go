package remote

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

func auths(host, password string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
}

// storeElsewhere has another server keep the archives of one that asks for a login. It must learn nothing.
func storeElsewhere(t *testing.T, server *chartserver.Server, admit func(http.ResponseWriter, *http.Request) bool) *chartserver.Server {
	store := chartserver.Start(t)
	publish(server, "app", "1.0.0")
	publish(store, "app", "1.0.0")
	store.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if told := r.Header.Get("Authorization") + r.Referer(); told != "" {
			t.Errorf("another host was told %s", told)
		}
		return false
	})
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !admit(w, r) {
			return true
		}
		if !strings.HasSuffix(r.URL.Path, ".tgz") && !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		http.Redirect(w, r, store.URL+r.URL.Path, http.StatusFound)
		return true
	})
	return store
}

func basic(w http.ResponseWriter, r *http.Request) bool {
	if _, password, _ := r.BasicAuth(); password == "right" {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

// bearer gives a token for the right password, and for none if the registry is public.
func bearer(public bool) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/token":
			if public && r.Header.Get("Authorization") == "" || basic(w, r) {
				_, _ = fmt.Fprint(w, `{"access_token": "token"}`)
			}
		case r.Header.Get("Authorization") == "Bearer token":
			return true
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return false
	}
}

func TestRepositoryLogins(t *testing.T) {
	server := chartserver.Start(t)
	store := storeElsewhere(t, server, basic)
	entry := func(url, password string) string {
		return fmt.Sprintf("{url: '%s', username: me, password: %s, pass_credentials_all: true}", url, password)
	}
	const denied = "error: … asks for a login …log in with `helm repo add NAME …"
	for repositories, want := range map[string]string{
		entry(server.URL+"/sub", "wrong") + "," + entry(server.URL+"/", "right"): "1.0.0",
		entry(server.URL+"/sub", "right"):                                        denied,
		entry(store.URL, "right"):                                                denied,
		entry("https://"+server.Host, "right"):                                   denied,
		"{password: [hidden]}":                                                   "error: …repositories.yaml is not valid, so log in…",
	} {
		u := newUser(t)
		u.write("helm/repositories.yaml", "repositories: ["+repositories+"]")
		c := u.run(server, store)
		expect(t, want, chartVersion(t, c, server.HelmRepository(), "app", "1.0.0"))
		expect(t, "error: … asks for a login …", downloaded(t, c, server.URL+"/index.yaml"))
	}
}

func TestARepositorysOwnAuthority(t *testing.T) {
	server, u := chartserver.StartTLS(t), newUser(t)
	publish(server, "app", "1.0.0")
	ask := func() string {
		c := u.run(server)
		c.sender.tls = nil
		return chartVersion(t, c, server.HelmRepository(), "app", "")
	}
	expect(t, "error: … cannot be reached: tls: …add its authority…", ask())
	authority := u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	u.write("helm/repositories.yaml", fmt.Sprintf("repositories: [{url: '%s', caFile: '%s'}]", server.URL, authority))
	expect(t, "1.0.0", ask())
}

func TestRegistryLogins(t *testing.T) {
	const denied = "error: … asks for a login …`helm registry login …"
	for name, tc := range map[string]struct {
		admit                func(http.ResponseWriter, *http.Request) bool
		helm, docker         string
		want, wantForAbsence string
	}{
		"none":                {bearer(false), "", "", denied, denied},
		"Helm's":              {bearer(false), "right", "", "1.0.0", "fault: …"},
		"Docker's":            {basic, "", "right", "1.0.0", "fault: …"},
		"Helm's has expired":  {bearer(false), "wrong", "right", "1.0.0", "fault: …"},
		"none is needed":      {bearer(true), "wrong", "", "1.0.0", "error: … but Flux has one…"},
		"both are turned off": {basic, "wrong", "wrong", denied, denied},
	} {
		t.Run(name, func(t *testing.T) {
			server, u := chartserver.Start(t), newUser(t)
			store := storeElsewhere(t, server, tc.admit)
			for file, password := range map[string]string{"helm/registry/config.json": tc.helm, ".docker/config.json": tc.docker} {
				if u.write(file, auths(store.Host, "right")); password != "" {
					u.write(file, auths(server.Host, password))
				}
			}
			c, repo := u.run(server, store), server.OCIHelmRepository()
			repo.Spec.SecretRef = &meta.LocalObjectReference{Name: "login"}
			expect(t, tc.want, chartVersion(t, c, repo, "app", "1.x"))
			expect(t, tc.wantForAbsence, chartVersion(t, c, repo, "app", "2.0.0"))
		})
	}
}

func TestALoginGoesInTheClearOnlyToAHostThatIsLocalOrAllowed(t *testing.T) {
	proxy, u := chartserver.Start(t), newUser(t)
	proxy.PushImage("app:1")
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool { return !basic(w, r) })
	u.write(".docker/config.json", auths("registry.test:5000", "right"))
	for allowed, want := range map[string]string{"": "error: … is sent only with --allow-host registry.test:5000", "registry.test": "true"} {
		c := u.run()
		c.Trust("registry.test:5000/other")
		c.guard.allowed, c.sender.proxy = strings.Fields(allowed), proxyAt(proxy)
		expect(t, want, lookedUp(t, c, "registry.test:5000/app:1"))
	}
}

func TestARegistryThatOnlyRedirects(t *testing.T) {
	front, back := chartserver.Start(t), chartserver.Start(t)
	publish(back, "app", "1.0.0")
	byName := strings.Replace(back.URL, "127.0.0.1", "localhost", 1)
	front.Intercept(answering(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, byName+r.URL.Path, http.StatusFound) }))
	back.Intercept(func(w http.ResponseWriter, r *http.Request) bool { return !bearer(true)(w, r) })
	c := newUser(t).run(front)
	c.Trust(byName)
	expect(t, "1.0.0", chartVersion(t, c, front.OCIHelmRepository(), "app", "1.x"))
}
