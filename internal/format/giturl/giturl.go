// Package giturl compares the addresses of Git repositories.
package giturl

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	scpAddress  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]{2,}|\[[^]]+\]):(.*)$`)
	credentials = regexp.MustCompile(`(?i)^(https?://)[^/]*@|^(\w+://[^/:@]*):[^/]*(@)`)
)

// Same reports whether two addresses name one repository. The scheme, user,
// port, case and a final .git do not count: they differ between SSH and HTTPS.
func Same(a, b string) bool { return a != "" && b != "" && Canonical(a) == Canonical(b) }

// Canonical is what Same compares. It holds no credentials.
func Canonical(address string) string {
	host, path := "", strings.ToLower(strings.TrimSpace(address))
	if strings.Contains(path, "://") {
		if parsed, err := url.Parse(path); err == nil {
			host, path = parsed.Hostname(), parsed.Path
		}
	} else if match := scpAddress.FindStringSubmatch(path); match != nil {
		host, path = strings.Trim(match[1], "[]"), match[2]
	}
	path = strings.TrimSuffix(strings.Trim(path, "/"), ".git")
	// These hosts serve SSH under another name.
	switch host {
	case "ssh.github.com", "altssh.gitlab.com", "altssh.bitbucket.org":
		_, host, _ = strings.Cut(host, ".")
	case "ssh.dev.azure.com":
		host, path = "dev.azure.com", strings.TrimPrefix(path, "v3/")
	case "dev.azure.com":
		path = strings.Replace(path, "/_git/", "/", 1)
	}
	return host + "/" + path
}

// WithoutCredentials returns an address without its password or token.
func WithoutCredentials(address string) string {
	return credentials.ReplaceAllString(address, "$1$2$3")
}

// Host returns the host that an address names, without a port.
func Host(address string) string {
	host, _, _ := strings.Cut(Canonical(address), "/")
	return host
}
