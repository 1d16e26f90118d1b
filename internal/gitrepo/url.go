package gitrepo

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	scpAddress  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]{2,}|\[[^]]+\]):(.*)$`)
	credentials = regexp.MustCompile(`(?i)^(https?://)[^/]*@|^(\w+://[^/:@]*):[^/]*(@)`)
)

// SameURL reports whether two addresses name one repository. The scheme, user,
// port, case and a final .git do not count: they differ between SSH and HTTPS.
func SameURL(a, b string) bool { return a != "" && b != "" && CanonicalURL(a) == CanonicalURL(b) }

// CanonicalURL is what SameURL compares. It holds no credentials.
func CanonicalURL(address string) string {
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

func withoutCredentials(address string) string {
	return credentials.ReplaceAllString(address, "$1$2$3")
}
