package verify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// WatchOptions says how Watch judges each change, and where its verdicts go.
type WatchOptions struct {
	// Options apply to each change, and Managed is implied. Baseline is the "before" of
	// the first: one that Save was given, or any other of this one cluster.
	Options
	// Interval is the pause between two looks for a change. Zero spaces them by what they cost.
	Interval time.Duration

	// Notify hands each verdict to notification-controller: at the URL EventsAddr, or else through the API server.
	Notify     bool
	EventsAddr string

	// Report receives each verdict. An error ends the watch.
	Report func(*Report) error
	// Save, if set, receives what to resume from whenever that changes. After an error it is called again.
	Save func(*Baseline) error
	// Status, if set, is called after each look that succeeds, and after each verdict.
	Status func(WatchStatus)
	// Warn, if set, hears of what has failed and will be tried again. Calls may overlap.
	Warn func(Operation, error)
}

// Operation is a part of a watch that can fail without ending it.
type Operation string

// The operations.
const (
	OperationRead   Operation = "read"
	OperationSave   Operation = "save"
	OperationNotify Operation = "notify"
)

// WatchStatus is where a watch stands. It outlasts a restart, as a report does not.
type WatchStatus struct {
	// Verdict is that of the last report, or empty.
	Verdict Verdict
	// Faults counts the objects behind its causes, by code.
	Faults map[string]int
	// Unsent is how many notifications have yet to get through.
	Unsent int
}

// Validate returns the error that Watch would, without needing a cluster.
func (o *WatchOptions) Validate() error {
	address, err := url.Parse(o.EventsAddr)
	switch {
	case o.ExpectRevision != "" || o.Repo != "" || o.UpgradeTo != "" || o.UpgradeKubernetesTo != "" || o.Wait != nil || o.Record != nil || o.Reconcile || o.ReconcileAll:
		return errors.New("a watch takes no revision, clone, upgrade, objects to wait for, recording or reconcile")
	case len(o.Only) > 0 || o.expectations().Skips(cause.Sync):
		return errors.New("a watch covers the sync and all namespaces")
	case o.Timeout <= 0:
		return errors.New("the timeout must be above zero, as a change takes time to arrive")
	case o.Interval < 0:
		return errors.New("the interval cannot be negative")
	case o.EventsAddr != "" && !o.Notify:
		return errors.New("--events-addr is of use only with --notify")
	case o.EventsAddr != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")):
		return errors.New("the address for events is not a URL such as http://notification-controller.flux-system/")
	case o.Baseline != nil && len(o.Baseline.file.Clusters) != 1:
		return errors.New("the state must be the baseline of one cluster")
	}
	options := o.Options
	options.Managed = true
	return options.Validate()
}

// Watch judges each change against the state before it, until ctx ends. A change is a new
// revision of a source, or a new image of one of Flux's controllers.
//
// It returns the error of ctx or of Report. It also ends if the options are invalid, if the baseline is of
// another cluster, or if the caller may not list the sources at the start. All else is tried again.
func Watch(ctx context.Context, config *rest.Config, options WatchOptions) error {
	if options.Report == nil {
		return errors.New("a watch needs a function that receives its reports")
	}
	if err := options.Validate(); err != nil {
		return err
	}
	options.Managed = true
	cluster, err := newWatchedCluster(config, options)
	if err != nil {
		return fmt.Errorf("the cluster's configuration is not usable: %w", err)
	}
	w := newWatcher(cluster, options, clock.RealClock{})

	ctx, cancel := context.WithCancelCause(ctx)
	var sending sync.WaitGroup
	if options.Notify {
		w.queue = notify.NewQueue(cluster.sender(options), w.clock, func(err error) { w.warn(OperationNotify, err) })
		w.queue.Add(w.ledger.Unsent...)
		sending.Go(func() { w.queue.Run(ctx) })
	}
	_ = waiters.Loop(ctx, func(ctx context.Context) (time.Duration, bool) { // The cause says more than its error.
		pause, err := w.round(ctx)
		if err != nil {
			cancel(err)
		}
		return pause, false
	})
	cancel(nil)
	sending.Wait()
	w.save()
	return context.Cause(ctx)
}
