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
	"strings"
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
	// nowhere is for programs that must do without a cluster. It leads to noInternet.
	nowhere *route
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
	b.nowhere = &route{kubeconfig: filepath.Join(dir, "nowhere")}
	if err := clientcmd.WriteToFile(link.Kubeconfig(map[string]*rest.Config{"none": {Host: b.noInternet.URL}}), b.nowhere.kubeconfig); err != nil {
		b.close()
		return nil, err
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

// quoted is the command as a shell takes it.
func (c command) quoted() string {
	var words []string
	for _, word := range c {
		words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(words, " ")
}

func (b *bench) verify(args ...string) command { return slices.Concat(command{b.plugin}, args) }
func (b *bench) check(args ...string) command  { return slices.Concat(command{b.flux, "check"}, args) }

// sample is one run of a command.
type sample struct {
	exitCode  int
	duration  time.Duration
	peakBytes int64
	output    string
}

// command has none of the caller's settings, and no way to a host that is not on loopback.
func (b *bench) command(ctx context.Context, r *route, c command) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.Env = []string{
		"KUBECONFIG=" + r.kubeconfig, "HOME=" + b.dir, "PATH=" + os.Getenv("PATH"),
		"HTTP_PROXY=" + b.noInternet.URL, "HTTPS_PROXY=" + b.noInternet.URL, "SSL_CERT_FILE=" + b.authorityFile(),
	}
	return cmd
}

// authorityFile has the certificate of the registry, once one has been started.
func (b *bench) authorityFile() string { return filepath.Join(b.dir, "authority.pem") }

// run returns an error only if the command could not be run to its end.
func (b *bench) run(ctx context.Context, r *route, c command) (sample, error) {
	var output bytes.Buffer
	cmd := b.command(ctx, r, slices.Concat(command{filepath.Join(b.dir, "measure")}, c))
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

// atMost returns a bench that takes no more than that many runs for a median.
func (b *bench) atMost(runs int) *bench {
	fewer := *b
	fewer.runs = min(b.runs, runs)
	return &fewer
}

// alternate is takeTurns after a round that only warms the caches.
func (b *bench) alternate(ctx context.Context, r *route, turns ...command) ([]medians, error) {
	if _, err := b.atMost(1).takeTurns(ctx, r, turns...); err != nil {
		return nil, err
	}
	return b.takeTurns(ctx, r, turns...)
}

// takeTurns runs the commands in turn, so that whatever else loads the machine falls on all alike.
func (b *bench) takeTurns(ctx context.Context, r *route, turns ...command) ([]medians, error) {
	seconds, mebibytes := make([][]float64, len(turns)), make([][]float64, len(turns))
	for range b.runs {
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
		results[i] = medians{seconds: median(seconds[i]), mebibytes: median(mebibytes[i])}
	}
	return results, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
