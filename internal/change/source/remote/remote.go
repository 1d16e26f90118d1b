// Package remote is the one way out to chart repositories, registries and other hosts.
//
// A change is untrusted, so it may lead only to hosts that are already relied on, and to public ones that speak TLS.
// What is fetched is cached, and a client asks each question once.
package remote

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Options are what the user chooses.
type Options struct {
	// Disabled contacts nothing. The last answers in the cache serve.
	Disabled bool
	// CacheDir is by default under the user's cache folder.
	CacheDir string
	// AllowHosts may be private, or speak plain HTTP. Each is a host, which stands for all its ports, or a host and a port.
	AllowHosts []string
	// Progress is told what is being fetched, by one goroutine at a time.
	Progress func(what string)
}

// Client fetches for one run. It is safe for concurrent use, and what it returns is shared, so must not be changed.
type Client struct {
	disabled bool
	guard    *guard
	sender   *sender
	cache    *cache

	repositoryLogins func() ([]*repositoryLogin, error)
	registries       registries
	files            once.Map[string, []byte]
	indexes          once.Map[string, *index]
	artifacts        once.Map[string, *source.Tree]

	progressMu sync.Mutex
	progress   func(string)
}

// New returns a client. It does no I/O.
func New(o Options) *Client {
	g := newGuard(o.AllowHosts)
	return &Client{
		disabled: o.Disabled, guard: g, sender: newSender(g), cache: newCache(o.CacheDir),
		repositoryLogins: sync.OnceValues(readRepositoryLogins), progress: o.Progress,
	}
}

// Trust lets the host and port of an address be contacted as they are there, even if private or over plain HTTP. The address
// is a URL, an oci:// address, an scp-like Git address or an image's reference, which the cluster or the base commit names.
func (c *Client) Trust(address string) { c.guard.trust(endpointsOf(address)) }

// Disabled reports whether nothing may be contacted, which holds for no client at all too.
func (c *Client) Disabled() bool { return c == nil || c.disabled }

// Permit decides whether Git, which dials by itself, may contact an address. For a new host it returns the
// addresses that it has checked, which Git must be held to. For a trusted or allowed one it returns none.
func (c *Client) Permit(ctx context.Context, address string) (pinned []netip.AddrPort, err error) {
	to, err := gitEndpoint(address)
	if err != nil {
		return nil, err
	}
	if c.disabled {
		return nil, fmt.Errorf("%s was not contacted: %w", to, source.ErrFetchDisabled)
	}
	if known, err := c.guard.admit(to); known || err != nil {
		return nil, err
	}
	return c.guard.publicAddresses(ctx, to)
}

func (c *Client) report(format string, args ...any) {
	if c.progress != nil {
		c.progressMu.Lock()
		defer c.progressMu.Unlock()
		c.progress(fmt.Sprintf(format, args...))
	}
}
