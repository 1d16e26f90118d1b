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
	permitted, err := c.guard.Permit(ctx, target.String())
	if err != nil {
		return nil, err
	} else if len(permitted) == 0 {
		return nil, fmt.Errorf("%s has no address", target.Hostname())
	}
	// An older one would pass over the setting that pins the address.
	if err := c.git.require(ctx, 37, "fetching another repository"); err != nil {
		return nil, err
	}
	s, err := newStore(ctx, c.store.dir, "sha1")
	if err != nil {
		return nil, err
	}
	u := newUpstream(s, target.String(), append(c.loginsFor(target), setting{"http.followRedirects", "false"}, pinHTTP(target, permitted)))
	u.git = u.git.withEnv("GIT_ALLOW_PROTOCOL="+target.Scheme, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+pinSSH(target, permitted[0]))
	return u, nil
}

// parseAddress keeps only the parts of an address that git, curl, ssh and a shell all read as Go does.
func parseAddress(address string) (*url.URL, error) {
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
func pinHTTP(target *url.URL, permitted []netip.AddrPort) setting {
	var addresses []string
	for _, at := range permitted {
		addresses = append(addresses, at.String()[:strings.LastIndex(at.String(), ":")])
	}
	if _, err := netip.ParseAddr(target.Hostname()); err == nil {
		return setting{"http.curloptResolve", ""}
	}
	return setting{"http.curloptResolve", fmt.Sprintf("%s:%d:%s", target.Hostname(), permitted[0].Port(), strings.Join(addresses, ","))}
}

// pinSSH does the same for ssh, which goes only to a host whose key it knows.
func pinSSH(target *url.URL, permitted netip.AddrPort) string {
	known := target.Hostname()
	if port := cmp.Or(target.Port(), "22"); port != "22" {
		known = "[" + known + "]:" + port
	}
	return fmt.Sprintf("ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o ForwardAgent=no -o 'HostName=%s' -o 'HostKeyAlias=%s'", permitted.Addr().WithZone(""), known)
}
