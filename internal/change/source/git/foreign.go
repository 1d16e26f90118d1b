package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/giturl"
)

// foreignUpstream reaches a repository that is not the clone's. A pull request may have chosen its address.
func (c *Clone) foreignUpstream(ctx context.Context, address string) (*upstream, error) {
	if c.guard == nil {
		return nil, source.ErrFetchDisabled
	}
	target, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	pinned, err := c.guard.Permit(ctx, target.String())
	if err != nil {
		return nil, err
	}
	// An older one would pass over the setting that pins the address.
	if err := c.git.require(ctx, 37, "fetching another repository"); err != nil {
		return nil, err
	}
	s, err := newStore(ctx, c.store.dir, "sha1")
	if err != nil {
		return nil, err
	}
	c.foreignStores.Store(s, true)
	reach := func(url string) *upstream {
		u := newUpstream(s, url, append(c.loginsFor(target), setting{"http.followRedirects", "false"}, pinHTTP(target, pinned)))
		u.git = u.git.withEnv("GIT_ALLOW_PROTOCOL="+target.Scheme, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+pinSSH(target, pinned))
		return u
	}
	u := reach(target.String())
	// GitLab redirects to the address with .git. That is on the host that was checked, so it can be had with no redirect.
	if _, err := u.list(ctx, false); err != nil && strings.Contains(err.Error(), "returned error: 30") && !strings.HasSuffix(target.Path, ".git") {
		u = reach(strings.TrimSuffix(target.String(), "/") + ".git")
	}
	return u, nil
}

// parseAddress keeps only the parts of an address that git, curl, ssh and a shell all read as Go does.
func parseAddress(address string) (*url.URL, error) {
	if host, path, isSCP := strings.Cut(address, ":"); isSCP && strings.Contains(host, "@") {
		address = "ssh://" + host + "/" + path // kustomize takes git@host:path too.
	}
	parsed, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh"}, parsed.Scheme) {
		return nil, errors.New("the address is not a URL that starts with https, http or ssh")
	}
	target := &url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host), Path: parsed.Path, RawPath: parsed.RawPath}
	if user := parsed.User.Username(); parsed.Scheme == "ssh" && user != "" {
		if !isPlain(user, "._-") {
			return nil, errors.New("the address has an unusual user name")
		}
		target.User = url.User(user)
	}
	if !isPlain(target.Hostname(), "._-:") || strings.ContainsFunc(target.Path, unicode.IsControl) {
		return nil, errors.New("the address has an unusual host or path")
	}
	return target, nil
}

// isPlain is for a word of ASCII letters, digits and some marks, which cannot be taken for an option.
func isPlain(word, marks string) bool {
	return word != "" && word[0] != '-' && !strings.ContainsFunc(word, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	})
}

// loginsFor returns the settings that may go to a host. A login that names no host goes only to those of the clone's own remotes.
func (c *Clone) loginsFor(target *url.URL) config {
	isOwn := target.Scheme == "https" && slices.ContainsFunc(c.store.upstreams, func(u *upstream) bool {
		return slices.ContainsFunc(c.config.urls(u.name), func(own string) bool { return giturl.Host(own) == target.Host })
	})
	return slices.DeleteFunc(c.config.under("http.", "credential."), func(s setting) bool {
		namesHost := strings.Count(s.key, ".") > 1
		return !isOwn && !namesHost && !slices.Contains([]string{"http.proxy", "http.sslcainfo", "http.sslcapath", "http.sslbackend"}, s.key) ||
			strings.HasSuffix(s.key, ".followredirects") || strings.HasSuffix(s.key, ".curloptresolve")
	})
}

// pinHTTP has curl dial the addresses that were checked, and not look the name up again.
func pinHTTP(target *url.URL, pinned []netip.AddrPort) setting {
	if _, err := netip.ParseAddr(target.Hostname()); err == nil || len(pinned) == 0 {
		return setting{"http.curloptResolve", ""}
	}
	var addresses []string
	for _, at := range pinned {
		addresses = append(addresses, strings.TrimSuffix(at.String(), fmt.Sprint(":", at.Port())))
	}
	return setting{"http.curloptResolve", fmt.Sprintf("%s:%d:%s", target.Hostname(), pinned[0].Port(), strings.Join(addresses, ","))}
}

// pinSSH does the same for ssh, which goes only to a host whose key it knows.
func pinSSH(target *url.URL, pinned []netip.AddrPort) string {
	const ssh = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o ForwardAgent=no"
	if len(pinned) == 0 {
		return ssh
	}
	known := target.Hostname()
	if port := cmp.Or(target.Port(), "22"); port != "22" {
		known = "[" + known + "]:" + port
	}
	return fmt.Sprintf("%s -o 'HostName=%s' -o 'HostKeyAlias=%s'", ssh, pinned[0].Addr().WithZone(""), known)
}
