package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const namespace = "flux-system"

// bench runs programs against one cluster.
type bench struct {
	options
	cluster *rest.Config
	dir     string
	// noInternet is a proxy that refuses at once. `flux check` asks GitHub for
	// the latest release, and the time of that is not what we want to compare.
	noInternet *httptest.Server
}

func newBench(ctx context.Context, o options) (*bench, error) {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{options: o, dir: dir, noInternet: httptest.NewServer(link.Fail(http.StatusForbidden)(nil))}

	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir, "github.com/fluxverify/kubectl-fluxverify/test/bench/measure")
	if output, err := build.CombinedOutput(); err != nil {
		b.close()
		return nil, fmt.Errorf("building test/bench/measure: %w\n%s", err, output)
	}
	return b, nil
}

func (b *bench) close() {
	b.noInternet.Close()
	os.RemoveAll(b.dir)
}

// onCluster takes a measure on the cluster of -kubeconfig, once that is healthy.
func onCluster(take takeFunc) takeFunc {
	return func(b *bench, ctx context.Context) (_ []row, err error) {
		if b.kubeconfig == "" {
			return nil, errors.New("this measure needs -kubeconfig")
		}
		if b.cluster, err = clientcmd.BuildConfigFromFlags("", b.kubeconfig); err != nil {
			return nil, err
		}
		b.cluster.QPS, b.cluster.WarningHandler = -1, rest.NoWarnings{}
		if err := b.awaitHealthy(ctx); err != nil {
			return nil, err
		}
		return take(b, ctx)
	}
}

// route is one or more links to the cluster, and a kubeconfig with a context for each.
type route struct {
	links      []*link.Link
	contexts   []string
	kubeconfig string
}

func (b *bench) openRoute(options link.Options, contexts int) (_ *route, err error) {
	file, err := os.CreateTemp(b.dir, "kubeconfig-")
	if err != nil {
		return nil, err
	}
	file.Close()
	r := &route{kubeconfig: file.Name()}
	defer func() {
		if err != nil {
			r.close()
		}
	}()

	configs := map[string]*rest.Config{}
	for i := range contexts {
		l, err := link.Start(b.cluster, options)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint("cluster-", i)
		r.links, r.contexts, configs[name] = append(r.links, l), append(r.contexts, name), l.Config()
	}
	return r, clientcmd.WriteToFile(link.Kubeconfig(configs), r.kubeconfig)
}

func (r *route) close() {
	for _, l := range r.links {
		l.Close()
	}
	os.Remove(r.kubeconfig)
}

// command is a program and its arguments.
type command []string

func (b *bench) verify(args ...string) command { return slices.Concat(command{b.plugin}, args) }
func (b *bench) check(args ...string) command  { return slices.Concat(command{b.flux, "check"}, args) }

// sample is one run of a command.
type sample struct {
	exitCode  int
	duration  time.Duration
	peakBytes int64
	output    string
}

// run returns an error only if the command could not be run to its end.
func (b *bench) run(ctx context.Context, r *route, c command) (sample, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(b.dir, "measure"), c...)
	cmd.Env = []string{"KUBECONFIG=" + r.kubeconfig, "HOME=" + b.dir, "PATH=" + os.Getenv("PATH"), "HTTPS_PROXY=" + b.noInternet.URL}
	cmd.Stderr, cmd.WaitDelay = &output, time.Second
	figures, err := cmd.Output()
	s := sample{output: output.String()}
	if err == nil {
		_, err = fmt.Sscan(string(figures), &s.exitCode, &s.duration, &s.peakBytes)
	}
	if err != nil {
		return s, fmt.Errorf("running %v: %w\n%s", c, err, s.output)
	}
	return s, nil
}

// runToPass is run for a command that must pass: the time of a failure means nothing.
func (b *bench) runToPass(ctx context.Context, r *route, c command) (sample, error) {
	s, err := b.run(ctx, r, c)
	if err == nil && s.exitCode != 0 {
		err = fmt.Errorf("%v exited with %d:\n%s", c, s.exitCode, s.output)
	}
	return s, err
}

func (b *bench) awaitHealthy(ctx context.Context) error {
	r, err := b.openRoute(link.Options{}, 1)
	if err != nil {
		return err
	}
	defer r.close()
	if _, err := b.runToPass(ctx, r, b.verify("--fail-fast=false")); err != nil {
		return fmt.Errorf("the cluster is not healthy: %w", err)
	}
	return nil
}

// medians are of several runs of one command.
type medians struct {
	seconds, mebibytes float64
}

// alternate runs the commands in turn, so that whatever else loads the machine
// falls on all alike. The first round only warms the caches.
func (b *bench) alternate(ctx context.Context, r *route, turns ...command) ([]medians, error) {
	seconds, mebibytes := make([][]float64, len(turns)), make([][]float64, len(turns))
	for range 1 + b.runs {
		for i, c := range turns {
			s, err := b.runToPass(ctx, r, c)
			if err != nil {
				return nil, err
			}
			seconds[i] = append(seconds[i], s.duration.Seconds())
			mebibytes[i] = append(mebibytes[i], float64(s.peakBytes)/(1<<20))
		}
	}
	results := make([]medians, len(turns))
	for i := range results {
		results[i] = medians{seconds: median(seconds[i][1:]), mebibytes: median(mebibytes[i][1:])}
	}
	return results, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
