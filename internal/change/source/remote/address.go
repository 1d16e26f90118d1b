package remote

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
)

// endpoint is where a connection goes, and what it speaks.
type endpoint struct{ scheme, host, port string }

func defaultPort(scheme string) string {
	return map[string]string{"https": "443", "http": "80", "ssh": "22", "git": "9418"}[scheme]
}

func endpointOf(u *url.URL) endpoint {
	return endpoint{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort(u.Scheme))}
}

// String is the host as a user would write it.
func (e endpoint) String() string {
	if e.port == defaultPort(e.scheme) {
		return e.host
	}
	return e.address()
}

func (e endpoint) address() string { return net.JoinHostPort(e.host, e.port) }

// endpointsOf returns what naming an address vouches for.
func endpointsOf(address string) []endpoint {
	host := ""
	if rest, isOCI := strings.CutPrefix(address, "oci://"); isOCI {
		host, _, _ = strings.Cut(rest, "/")
	} else if image, ok := parseImage(address); ok && !strings.HasSuffix(address, ".git") {
		host = image.host
	} else if u, err := url.Parse(address); err == nil && u.Scheme == "http" {
		host = u.Host
	} else if err == nil && u.Scheme == "https" {
		return []endpoint{endpointOf(u)}
	} else if to, err := gitEndpoint(address); err == nil {
		return []endpoint{to}
	}
	registry, err := name.NewRegistry(host, name.StrictValidation)
	if err != nil {
		return nil
	}
	// A registry's address does not say whether it speaks TLS, and a host that does not may redirect to itself with it.
	host = registry.RegistryStr()
	return []endpoint{endpointOf(&url.URL{Scheme: "https", Host: host}), endpointOf(&url.URL{Scheme: "http", Host: host})}
}

var scpAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\w[\w.+-]*@)?(\w[\w.-]*):[^:]+$`) })

// gitEndpoint refuses an address in which Git might find another host than we do.
func gitEndpoint(address string) (endpoint, error) {
	if !strings.Contains(address, "://") {
		if match := scpAddress().FindStringSubmatch(address); match != nil {
			return endpoint{"ssh", strings.ToLower(match[1]), defaultPort("ssh")}, nil
		}
	} else if u, err := url.Parse(address); err == nil && u.Hostname() != "" && defaultPort(u.Scheme) != "" {
		// Outside HTTP, Git decodes an address before it splits it.
		if !strings.ContainsAny(address, `#?\`) && (strings.HasPrefix(u.Scheme, "http") || !strings.Contains(address, "%")) {
			return endpointOf(u), nil
		}
	}
	return endpoint{}, fmt.Errorf("%q is not a plain HTTP or SSH address of a Git repository", redact(address))
}

const tagPattern = `\w[\w.-]{0,127}`

// imageReference is the grammar that the kubelet holds a reference to. That of go-containerregistry is another.
var imageReference = sync.OnceValue(func() *regexp.Regexp {
	const (
		label  = `[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`
		host   = `(?:` + label + `(?:\.` + label + `)*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?`
		part   = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
		digest = `sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}`
	)
	return regexp.MustCompile(`^(?:(` + host + `)/)?(` + part + `(?:/` + part + `)*)(?::(` + tagPattern + `))?(?:@(` + digest + `))?$`)
})

// image is a parsed reference. Its identifier is the digest if it has one, or else the tag.
type image struct{ host, path, identifier string }

func parseImage(reference string) (image, bool) {
	match := imageReference().FindStringSubmatch(reference)
	if match == nil {
		return image{}, false
	}
	host, path := match[1], match[2]
	if !strings.ContainsAny(host, ".:") && host != "localhost" && host == strings.ToLower(host) {
		host, path = name.DefaultRegistry, strings.TrimPrefix(host+"/"+path, "/")
	}
	return image{host, path, cmp.Or(match[4], match[3], name.DefaultTag)}, len(path) <= 255
}
