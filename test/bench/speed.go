package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	roundTrip = 100 * time.Millisecond
	fleetSize = 40

	inSeconds   = "%.3f s"
	inMebibytes = "%.1f MiB"
	fluxCheck   = "`flux check`"
)

func (b *bench) loopback(ctx context.Context) ([]row, error) {
	plugin, flux, err := b.pair(ctx, link.Options{})
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("Time to a pass, loopback", inSeconds, plugin.seconds, flux.seconds, fluxCheck, 0.75),
		ratioRow("Peak memory", inMebibytes, plugin.mebibytes, flux.mebibytes, fluxCheck, 0.75),
	}, nil
}

func (b *bench) distant(ctx context.Context) ([]row, error) {
	plugin, flux, err := b.pair(ctx, link.Options{RoundTrip: roundTrip})
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("Time to a pass, 100 ms round trip", inSeconds, plugin.seconds, flux.seconds, fluxCheck, 0.35)}, nil
}

func (b *bench) shutOut(ctx context.Context) ([]row, error) {
	plugin, flux, err := b.pair(ctx, link.Options{RoundTrip: roundTrip, Rules: []link.Rule{link.ShutOutPodProxy()}})
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("The same, with pods/proxy shut out", inSeconds, plugin.seconds, flux.seconds, fluxCheck, 0.7)}, nil
}

func (b *bench) pair(ctx context.Context, options link.Options) (plugin, flux medians, err error) {
	r, err := b.openRoute(options, 1)
	if err != nil {
		return plugin, flux, err
	}
	defer r.close()
	results, err := b.alternate(ctx, r, b.verify(), b.check())
	if err != nil {
		return plugin, flux, err
	}
	return results[0], results[1], nil
}

// contexts gives each context a link of its own, so that they share no
// connection. They do share one API server, which a real fleet would not.
func (b *bench) contexts(ctx context.Context) ([]row, error) {
	r, err := b.openRoute(link.Options{RoundTrip: roundTrip}, fleetSize)
	if err != nil {
		return nil, err
	}
	defer r.close()
	results, err := b.alternate(ctx, r, b.verify("--contexts", strings.Join(r.contexts, ",")), b.verify("--contexts", r.contexts[0]))
	if err != nil {
		return nil, err
	}
	measure := fmt.Sprintf("%d contexts, 100 ms round trip", fleetSize)
	return []row{ratioRow(measure, inSeconds, results[0].seconds, results[1].seconds, "one context", 4)}, nil
}
