package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Baseline says what worked on one cluster or on several. Runs may share one.
type Baseline struct {
	file     baseline.File
	forFleet bool
}

// ReadBaseline reads what Baseline.WriteTo wrote, of at most 64 MiB, in UTF-8 or UTF-16.
func ReadBaseline(r io.Reader) (*Baseline, error) {
	file, err := baseline.Read(r)
	if err != nil {
		return nil, err
	}
	return &Baseline{file: *file}, nil
}

// TakeBaseline notes how everything that Flux manages stands. Faults only warn, and
// Options.Timeout is how long objects in progress, and faults that may mend, are given. The baseline is nil
// unless the verdict is Pass, which takes a reading with no gap.
func TakeBaseline(ctx context.Context, config *rest.Config, options Options) (*Baseline, *Report, error) {
	if options.Baseline != nil || options.Since != "" || options.Strict {
		return nil, nil, errors.New("a baseline cannot be taken against another, or strictly")
	}
	options.Managed, options.NoPodUptime = true, true
	want := options.expectations()
	want.Saving, want.AwaitsRecovery = &options.Timeout, true
	s, report, err := verify(ctx, config, options, want)
	if report == nil || report.Verdict != Pass {
		return nil, report, err
	}
	cluster := s.judged.Managed.Baseline(&s.judged.Outcome)
	cluster.Context, cluster.SavedAt = report.Cluster.Context, report.StartedAt
	return &Baseline{file: baseline.File{Clusters: []model.Baseline{cluster}}}, report, err
}

// Add takes in the clusters of another baseline.
func (b *Baseline) Add(other *Baseline) {
	b.file.Clusters = append(b.file.Clusters, other.file.Clusters...)
	slices.SortFunc(b.file.Clusters, func(a, b model.Baseline) int { return cmp.Compare(a.Context, b.Context) })
}

// ForFleet returns the baseline for runs on several clusters. A cluster that it lacks
// is then inconclusive, where Run would otherwise return an error.
func (b *Baseline) ForFleet() *Baseline { return &Baseline{file: b.file, forFleet: true} }

// WriteTo writes the baseline as JSON.
func (b *Baseline) WriteTo(w io.Writer) (int64, error) {
	content, err := baseline.Encode(b.file.Clusters)
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(content).WriteTo(w)
}

func (o *Options) scope() *expect.Scope {
	if !o.Managed && len(o.Only) == 0 && o.Baseline == nil && !o.ReconcileAll && o.Since == "" {
		return nil
	}
	return &expect.Scope{Only: slices.Compact(slices.Sorted(slices.Values(o.Only))), Ignore: o.Ignore}
}

func (o *Options) validateScope() error {
	switch managed := o.scope() != nil; {
	case !managed && len(o.Ignore) > 0:
		return errors.New("--ignore narrows what --managed or --baseline judges, and needs one of them")
	case managed && slices.Contains(o.Components, expect.None):
		return errors.New(`what Flux manages cannot be judged with the component "none"`)
	}
	for _, namespace := range o.Only {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("%q is not a valid name for a namespace", namespace)
		}
	}
	for _, pattern := range o.Ignore {
		// Every kind of the table has a namespace.
		parts := strings.Split(pattern, "/")
		clusterScoped := len(parts) == 2 && !strings.ContainsAny(parts[0], "*?[") && !slices.ContainsFunc(model.Kinds, func(k *model.Kind) bool { return strings.EqualFold(k.Name, parts[0]) })
		if _, err := path.Match(pattern, ""); err != nil || (len(parts) != 3 && !clusterScoped) {
			return fmt.Errorf("%q is not of the form KIND/NAMESPACE/NAME, or KIND/NAME for a cluster-scoped kind, where * matches any part", pattern)
		}
	}
	return nil
}
