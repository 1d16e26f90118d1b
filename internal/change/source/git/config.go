package git

import (
	"context"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/giturl"
)

// config is the settings that hold in a clone, the strongest last.
type config []setting

func readConfig(ctx context.Context, git program) (config, error) {
	var all config
	err := git.records(ctx, func(record string) error {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, setting{key, value})
		return nil
	}, "config", "--list", "-z")
	return all, err
}

func (c config) values(key string) (values []string) {
	for _, s := range c {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// under returns the settings whose keys have one of some prefixes.
func (c config) under(prefixes ...string) config {
	return slices.DeleteFunc(slices.Clone(c), func(s setting) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.key, prefix) })
	})
}

// remotes returns the names of the remotes, with origin first.
func (c config) remotes() (names []string) {
	for _, s := range c.under("remote.") {
		switch name, isURL := strings.CutSuffix(strings.TrimPrefix(s.key, "remote."), ".url"); {
		case !isURL || slices.Contains(names, name):
		case name == "origin":
			names = slices.Insert(names, 0, name)
		default:
			names = append(names, name)
		}
	}
	return names
}

// urls returns the addresses of a remote as they were written, and after url.insteadOf.
func (c config) urls(remote string) []string {
	urls := c.values("remote." + remote + ".url")
	for _, written := range slices.Clone(urls) {
		longest, rewritten := -1, written
		for _, s := range c.under("url.") {
			base, isRewrite := strings.CutSuffix(strings.TrimPrefix(s.key, "url."), ".insteadof")
			if rest, matches := strings.CutPrefix(written, s.value); isRewrite && matches && len(s.value) > longest {
				longest, rewritten = len(s.value), base+rest
			}
		}
		urls = append(urls, rewritten)
	}
	return append(urls, c.values("remote."+remote+".pushurl")...)
}

// RemoteURLs returns the addresses of all remotes, without passwords or tokens.
func (c *Clone) RemoteURLs(ctx context.Context) ([]string, error) {
	var urls []string
	for _, remote := range c.config.remotes() {
		for _, url := range c.config.urls(remote) {
			urls = append(urls, giturl.WithoutCredentials(url))
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls), ctx.Err()
}
