package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 100.128.0.1 172.32.0.1 2606:4700::1 64:ff9b::101:101",
		false: "0.0.0.0 0.1.2.3 10.0.0.1 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 172.16.0.1 192.0.0.192 192.168.0.1 198.18.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::a00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2002:a00:1:: fd00:ec2::254 fe80::1 fec0::1 2606:4700::1%eth0",
	} {
		for _, address := range strings.Fields(addresses) {
			if got := newGuard(nil).checkAddress(endpoint{}, netip.MustParseAddr(address)) == nil; got != want {
				t.Errorf("%s is public: %t", address, got)
			}
		}
	}
}

func TestWhatAnAddressVouchesFor(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:pw@Charts.test/a": "https://charts.test:443",
		"http://charts.test:81/a":       "https://charts.test:81 http://charts.test:81",
		"oci://registry.test/a":         "https://registry.test:443 http://registry.test:80",
		"[fd00::1]:5000/a:1":            "https://[fd00::1]:5000 http://[fd00::1]:5000",
		"localhost/a":                   "https://localhost:443 http://localhost:80",
		"redis:7":                       "https://index.docker.io:443 http://index.docker.io:80",
		"ssh://git@git.test:2222/a":     "ssh://git.test:2222",
		"git@git.test:a/b":              "ssh://git.test:22",
		"alias:b.git":                   "ssh://alias:22",
		"/srv/git/a":                    "",
		"oci://":                        "",
		"":                              "",
	} {
		var got []string
		for _, e := range endpointsOf(address) {
			got = append(got, e.scheme+"://"+e.address())
		}
		expect(t, want, strings.Join(got, " "))
	}
}

func resolving(names map[string]string) func(context.Context, string, string) ([]netip.Addr, error) {
	return func(_ context.Context, _, host string) (addresses []netip.Addr, _ error) {
		for _, address := range strings.Fields(names[host]) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
}

func TestPermit(t *testing.T) {
	c := New(Options{AllowHosts: []string{"Any.test", "one.test:8443"}})
	c.guard.resolve = resolving(map[string]string{"public.test": "127.0.0.8", "mixed.test": "127.0.0.8 127.0.0.1", "git.test": "127.0.0.1"})
	c.guard.isPublic = func(address netip.Addr) bool { return address == netip.MustParseAddr("127.0.0.8") }
	c.Trust("git@git.test:a/b")
	for address, want := range map[string]string{
		"ssh://git@git.test/other":       "[]",
		"http://any.test:81/a":           "[]",
		"https://one.test:8443/a":        "[]",
		"https://public.test/a%20b":      "[127.0.0.8:443]",
		"https://one.test/a":             "error: one.test is a new host, and has no address here …--allow-host one.test",
		"https://mixed.test:8443/a":      "error: … is not at a public address; …--allow-host mixed.test:8443",
		"https://git.test/a":             "error: … is not at a public address; …",
		"http://public.test/a":           "error: … over HTTP, without TLS; …",
		"git@public.test:a":              "error: … over SSH, without TLS; …",
		"ssh://git.test#@public.test/a":  "error: … is not a plain HTTP or SSH address …",
		"ssh://public.test%2f@git.test/": `error: "ssh://git.test/" is not a plain …`,
		"ext::git.test":                  "error: … is not a plain …",
		"-oOption@git.test:a":            "error: … is not a plain …",
		"file:///srv/a":                  "error: … is not a plain …",
	} {
		pinned, err := c.Permit(t.Context(), address)
		expect(t, want, outcome(fmt.Sprint(pinned), err))
	}
	_, err := New(Options{Disabled: true, AllowHosts: []string{"any.test"}}).Permit(t.Context(), "https://any.test/a")
	expect(t, "disabled: …", outcome("", err))
}

func TestANewHostMustBePublicAndSpeakTLS(t *testing.T) {
	plain, secure := chartserver.Start(t), chartserver.StartTLS(t)
	for _, server := range []*chartserver.Server{plain, secure} {
		c := newUser(t).run()
		c.believe(server)
		publish(server, "app", "1.0.0")
		server.Serve("/a", []byte("a"))
		ask := func() []string {
			return []string{
				downloaded(t, c, server.URL+"/a"), lookedUp(t, c, server.Host+"/charts/app:1.0.0"),
				chartVersion(t, c, server.HelmRepository(), "app", ""), chartVersion(t, c, server.OCIHelmRepository(), "app", ""),
			}
		}
		for _, got := range ask() {
			expect(t, "error: "+server.Host+" is a new host, and …--allow-host "+server.Host, got)
		}
		expect(t, "error: localhost:… is a new host…", downloaded(t, c, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)))
		expectRequests(t, server)

		c.guard.isPublic = netip.Addr.IsLoopback
		if server == plain {
			for _, got := range ask() {
				expect(t, "error: "+server.Host+" is a new host, and would be contacted over HTTP, without TLS…", got)
			}
			expectRequests(t, server)
			c.Trust("oci://" + server.Host + "/other")
		}
		expect(t, "a true 1.0.0 1.0.0", strings.Join(ask(), " "))
	}
}

func TestATrustedHostCannotLeadToAPrivateOne(t *testing.T) {
	trusted, private := chartserver.StartTLS(t), chartserver.StartTLS(t)
	publish(trusted, "app", "1.0.0")
	byName := strings.Replace(private.URL, "127.0.0.1", "localhost", 1)
	redirect := func(paths string) func(http.ResponseWriter, *http.Request) bool {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.Contains(r.URL.Path, paths) {
				return false
			}
			http.Redirect(w, r, private.URL+r.URL.Path+"?signature=hidden", http.StatusFound)
			return true
		}
	}
	realm := func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+byName+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	for _, tc := range []struct {
		repository string
		intercept  func(http.ResponseWriter, *http.Request) bool
	}{{"index", redirect("index")}, {"index", redirect(".tgz")}, {"registry", redirect("/v2/")}, {"registry", redirect("/blobs/")}, {"registry", realm}} {
		trusted.Intercept(tc.intercept)
		got := chartVersion(t, newUser(t).run(trusted), repositoriesOf(trusted)[tc.repository], "app", "1.0.0")
		expect(t, "error: … is a new host, and is not at a public address; …", got)
		expectRequests(t, private)
	}
	trusted.Intercept(nil)
	trusted.Serve("/index.yaml", []byte("{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: ['"+private.URL+"/a.tgz']}]}}"))
	expect(t, "error: … is a new host…", chartVersion(t, newUser(t).run(trusted), trusted.HelmRepository(), "app", "1.0.0"))
	expectRequests(t, private)
}

func proxyAt(server *chartserver.Server) func(*http.Request) (*url.URL, error) {
	return http.ProxyURL(&url.URL{Scheme: "http", Host: server.Host})
}

func TestAProxyIsAskedOnlyForPublicHosts(t *testing.T) {
	proxy, c := chartserver.Start(t), newUser(t).run()
	var asked []string
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		asked = append(asked, r.Method+" "+r.Host)
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	c.sender.proxy = proxyAt(proxy)
	c.guard.resolve = resolving(map[string]string{"public.test": "127.0.0.8", "private.test": "127.0.0.9"})
	c.guard.isPublic = func(address netip.Addr) bool { return address == netip.MustParseAddr("127.0.0.8") }
	c.Trust("https://trusted.test")
	expect(t, "error: private.test is a new host…", downloaded(t, c, "https://private.test"))
	expect(t, "error: unknown.test is a new host…", downloaded(t, c, "https://unknown.test"))
	expect(t, "error: public.test cannot be reached: Forbidden…", downloaded(t, c, "https://public.test"))
	expect(t, "error: trusted.test cannot be reached: Forbidden…", downloaded(t, c, "https://trusted.test"))
	proxy.Close()
	expect(t, "CONNECT public.test:443, CONNECT trusted.test:443", strings.Join(asked, ", "))
}
