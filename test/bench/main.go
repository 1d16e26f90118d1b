// Bench measures the plugin against what people run without it, and prints a Markdown table.
//
// It needs a healthy throwaway cluster with Flux in flux-system. The measure
// "flaky" scales source-controller to zero for a while, and "crowd" fills the
// cluster with objects. Both undo their changes, also after Ctrl-C. The measures
// of --managed, a change, charts and watch need no cluster, as each starts an API
// server of its own. Nor does "no-cluster". git, helm and kubectl must be on PATH.
//
//	go run ./test/bench -kubeconfig FILE -plugin BIN -flux BIN
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A measure yields one or more rows of the table.
type measure struct {
	name string
	take takeFunc
}

type takeFunc func(*bench, context.Context) ([]row, error)

// measures has those that disturb the cluster last.
var measures = []measure{
	{"loopback", onCluster((*bench).loopback)},
	{"distant", onCluster((*bench).distant)},
	{"shut-out", onCluster((*bench).shutOut)},
	{"waiting", onCluster((*bench).waiting)},
	{"contexts", onCluster((*bench).contexts)},
	{"managed", onSimulation((*simulation).managed)},
	{"managed-flaky", onSimulation((*simulation).managedFlaky)},
	{"change", onSimulation((*simulation).change)},
	{"charts", onSimulation((*simulation).charts)},
	{"no-cluster", (*bench).noCluster},
	{"watch", onSimulation((*simulation).watch)},
	{"flaky", onCluster((*bench).flaky)},
	{"crowd", onCluster((*bench).crowd)},
}

type options struct {
	kubeconfig, plugin, flux string
	runs                     int
	scale                    float64
}

func main() {
	var o options
	flag.StringVar(&o.kubeconfig, "kubeconfig", "", "an administrator's kubeconfig for a throwaway cluster")
	flag.StringVar(&o.plugin, "plugin", "", "path of kubectl-fluxverify")
	flag.StringVar(&o.flux, "flux", "", "path of flux")
	flag.IntVar(&o.runs, "runs", 15, "runs behind each median")
	flag.Float64Var(&o.scale, "scale", 1, "share of the flaky runs and of the objects, for a quick trial")
	only := flag.String("only", strings.Join(measureNames(), ","), "the measures to take")
	flag.Parse()

	log.SetFlags(log.Ltime)
	if err := run(o, strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(o options, names []string) error {
	if err := o.validate(names); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()

	var rows []row
	defer func() { printTable(os.Stdout, rows) }() // a late error should not cost the earlier figures
	for _, m := range measures {
		if !slices.Contains(names, m.name) {
			continue
		}
		log.Println("measuring", m.name)
		taken, err := m.take(b, ctx)
		rows = append(rows, taken...)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

func (o options) validate(names []string) error {
	if o.plugin == "" || o.flux == "" {
		return errors.New("-plugin and -flux are required")
	}
	if o.runs < 1 || o.scale <= 0 {
		return errors.New("-runs and -scale must be above zero")
	}
	for _, name := range names {
		if !slices.Contains(measureNames(), name) {
			return fmt.Errorf("no measure is named %q; there are %s", name, strings.Join(measureNames(), ", "))
		}
	}
	return nil
}

func (o options) scaled(count int) int {
	return max(1, int(float64(count)*o.scale))
}

func measureNames() []string {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	return names
}
