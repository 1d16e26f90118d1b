package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/artifact"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
)

// WatchOptions says how Watch judges each change, and where its verdicts go.
type WatchOptions struct {
	// Options apply to each change, and Managed is implied. Baseline is the "before" of
	// the first: one that Save was given, or any other of this one cluster.
	Options
	// Interval is the pause between two looks for a change. Zero spaces them by what they cost.
	Interval time.Duration
	// InFluxNamespace says that the caller is a pod there. Artifacts are then fetched directly, and not through the API server.
	InFluxNamespace bool

	// Notify hands each verdict to notification-controller: at the URL EventsAddr, or else through the API server.
	Notify     bool
	EventsAddr string

	// Report receives each verdict. An error ends the watch.
	Report func(*Report) error
	// Judging, if set, hears of the revisions that a judgement begins on. Progress follows.
	Judging func([]Revision)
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
	OperationRead   Operation = watch.OperationRead
	OperationFetch  Operation = watch.OperationFetch
	OperationSave   Operation = watch.OperationSave
	OperationNotify Operation = watch.OperationNotify
)

// WatchStatus is where a watch stands. It outlasts a restart, as a report does not.
type WatchStatus struct {
	// Verdict is that of the last report, or empty.
	Verdict Verdict
	// Faults counts the objects behind its causes, by code.
	Faults map[string]int
	// Broken counts the root causes of all that did not work at ReadAt, by code, whether
	// or not a change brought them. ReadAt is zero until the cluster has been read whole.
	Broken map[string]int
	ReadAt time.Time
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
	return watch.New(cluster.watcherConfig()).Run(ctx)
}

// watcherConfig stands in for each function that the caller has left out.
func (c *watchedCluster) watcherConfig() watch.Config {
	o, namespace := c.options, c.options.expectations().Namespace
	config := watch.Config{
		Cluster: c, Clock: clock.RealClock{}, Namespace: namespace, Program: cmp.Or(o.Caller.Program, defaultProgram),
		Timeout: o.Timeout, StableFor: o.StableFor, Interval: o.Interval, Fetch: artifact.ThroughAPIServer(c.client, namespace),
		Save: func(state model.Baseline) error {
			if o.Save == nil {
				return nil
			}
			return o.Save(baselineOf(state))
		},
		Judging: func(revisions []model.Revision) {
			if o.Judging != nil {
				o.Judging(each(revisions, describeRevision))
			}
		},
		Status: func(s watch.Status) {
			if o.Status != nil {
				o.Status(WatchStatus{Verdict: Verdict(s.Verdict), Faults: countByCode(s.Faults), Broken: countByCode(s.Broken), ReadAt: s.ReadAt, Unsent: s.Unsent})
			}
		},
		Warn: func(operation string, err error) {
			if o.Warn != nil {
				o.Warn(Operation(operation), err)
			}
		},
	}
	if o.Baseline != nil {
		config.State = &o.Baseline.file.Clusters[0]
	}
	if o.InFluxNamespace {
		config.Fetch = artifact.Directly(namespace)
	}
	switch {
	case o.EventsAddr != "":
		config.Send = notify.ToAddress(o.EventsAddr)
	case o.Notify:
		config.Send = notify.ThroughAPIServer(c.client, namespace)
	}
	return config
}

func countByCode(faults []model.Fault) map[string]int {
	counts := map[string]int{}
	for _, fault := range distinct(faults) {
		counts[fault.Code]++
	}
	return counts
}
