package cli

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// firstReplyPatience is how long a cluster that has never answered keeps its slot.
const firstReplyPatience = 2 * time.Second

// runAll returns the first error, and no reports if a job gave none.
func (r *runner) runAll(ctx context.Context, targets []target, do job) ([]*verify.Report, error) {
	width := r.stderrWidth
	if r.verbose {
		width = 0 // Redrawing would erase the requests.
	}
	progress, began := render.NewProgress(r.ErrOut, width, r.clusters.isFleet(), *r.timeout), time.Now()
	defer progress.Clear()

	type outcome struct {
		report *verify.Report
		err    error
	}
	free := make(slots, r.clustersAtOnce)
	runOne := func(t target) outcome {
		t.progress = func(report *verify.Report) { progress.Update(time.Since(began), report) }
		t.fetching = func(what string) { progress.Fetching(time.Since(began), t.caller.Context, what) }
		r.logRequests(t)
		report, err := free.run(ctx, t, do)
		if report != nil {
			t.progress(report)
		}
		return outcome{report, err}
	}
	var outcomes []outcome
	eachSecondOf(func() { outcomes = waiters.Each(len(targets), targets, runOne) }, func() { progress.Tick(time.Since(began)) })

	var reports []*verify.Report
	var firstErr error
	for _, o := range outcomes {
		if o.report == nil {
			return nil, o.err
		}
		reports, firstErr = append(reports, o.report), cmp.Or(firstErr, o.err)
	}
	return reports, firstErr
}

func (r *runner) logRequests(t target) {
	if !r.verbose {
		return
	}
	prefix := ""
	if r.clusters.isFleet() {
		prefix = "[" + t.caller.Context + "] "
	}
	observeRequests(t.config, func(e exchange) { e.logTo(r.ErrOut, prefix) })
}

// slots bounds how many clusters are read at once.
type slots chan struct{}

// run does the job in a slot. A cluster that does not answer costs next to nothing,
// so it gives up its slot and waits out its deadline without one.
func (s slots) run(ctx context.Context, t target, do job) (*verify.Report, error) {
	s <- struct{}{}
	release := sync.OnceFunc(func() { <-s })
	defer release()

	silence := time.AfterFunc(firstReplyPatience, release)
	defer silence.Stop()
	observeRequests(t.config, func(e exchange) {
		if e.err == nil {
			silence.Stop()
		}
	})
	show := t.progress
	t.progress = func(report *verify.Report) {
		if slices.ContainsFunc(report.Causes, func(c verify.Cause) bool { return c.Code == cause.ClusterUnreachable.Name }) {
			release()
		}
		show(report)
	}
	return do(ctx, t)
}

// eachSecondOf calls tick while work runs. A panic in either reaches the caller.
func eachSecondOf(work, tick func()) {
	finished := make(chan struct{})
	tasks := []func(){
		func() { defer close(finished); work() },
		func() {
			for seconds := time.Tick(time.Second); ; tick() {
				select {
				case <-seconds:
				case <-finished:
					return
				}
			}
		},
	}
	waiters.Each(len(tasks), tasks, func(task func()) struct{} { task(); return struct{}{} })
}
