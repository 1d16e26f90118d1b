package remote

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// guard decides which hosts may be contacted.
type guard struct {
	allowed []string
	trusted sync.Map // of endpoint

	isPublic func(netip.Addr) bool
	resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newGuard(allowed []string) *guard {
	return &guard{allowed: allowed, isPublic: isPublic, resolve: net.DefaultResolver.LookupNetIP}
}

func (g *guard) trust(endpoints []endpoint) {
	for _, e := range endpoints {
		g.trusted.Store(e, true)
	}
}

// isAllowed reports whether the user has named a host.
func (g *guard) isAllowed(to endpoint) bool {
	return slices.ContainsFunc(g.allowed, func(allowed string) bool {
		return strings.EqualFold(strings.Trim(allowed, "[]"), to.host) || strings.EqualFold(allowed, to.address())
	})
}

// admit reports whether an endpoint is trusted or allowed. Any other must speak TLS, and its addresses are yet to be checked.
func (g *guard) admit(to endpoint) (known bool, err error) {
	if _, trusted := g.trusted.Load(to); trusted || g.isAllowed(to) {
		return true, nil
	}
	if to.scheme != "https" {
		return false, refusal{to, fmt.Sprintf("would be contacted over %s, without TLS", strings.ToUpper(to.scheme))}
	}
	return false, nil
}

func (g *guard) checkAddress(to endpoint, address netip.Addr) error {
	if !g.isPublic(address.Unmap()) {
		return refusal{to, "is not at a public address"}
	}
	return nil
}

// publicAddresses checks a new host for a connection that another program or a proxy will make.
func (g *guard) publicAddresses(ctx context.Context, to endpoint) ([]netip.AddrPort, error) {
	port, err := strconv.ParseUint(to.port, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%s has no valid port", to)
	}
	lookup, cancel := context.WithTimeout(ctx, defaultPatience)
	defer cancel()
	addresses, err := g.resolve(lookup, "ip", to.host)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || len(addresses) == 0 {
		return nil, refusal{to, "has no address here by which to tell that it is public"}
	}
	var checked []netip.AddrPort
	for _, address := range addresses {
		if err := g.checkAddress(to, address); err != nil {
			return nil, err
		}
		checked = append(checked, netip.AddrPortFrom(address.Unmap(), uint16(port)))
	}
	return checked, nil
}

// reserved is what netip takes for global, although it is not on the internet.
var reserved = []string{
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24",
	"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	"168.63.129.16/32", // Azure's agent on each host
}

func isPublic(address netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if within("64:ff9b::/96") { // NAT64 carries an IPv4 address.
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || within("2000::/3")) && !slices.ContainsFunc(reserved, within)
}
