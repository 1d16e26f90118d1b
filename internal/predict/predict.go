// Package predict says what will go wrong when Flux applies a change. It judges the
// built objects against the cluster as it will be, and asks that only through Cluster.
package predict

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Cluster adds the questions that are no reads. Neither changes anything.
type Cluster interface {
	change.Cluster
	// DryRun takes the verb patch for a server-side apply, or create. refusal is nil if the object would be taken.
	DryRun(ctx context.Context, verb string, object *unstructured.Unstructured) (model.Refusal, *model.Error)
	Allows(context.Context, Action) (bool, *model.Error)
}

// Action is a request that a ServiceAccount might make.
type Action struct {
	Account model.Ref
	model.Request
	// Name is empty for any object.
	Name string
}

type predictor struct {
	*change.Comparison
	cluster Cluster
	dryRun  expect.DryRun

	// flux holds Flux's objects as they will be.
	flux map[model.Ref]*change.FluxObject
	// changed are the objects of this cluster that the change creates or updates.
	changed []*change.Object
	// crds are those that the change creates, updates or prunes, by the kind that they define.
	crds map[schema.GroupKind]model.Ref
	// providers are the changed objects that may make others, which no build shows.
	providers []*change.Object
}

// Predict adds to a comparison's summary what will be done to each object, and the faults that will follow.
func Predict(ctx context.Context, cluster Cluster, comparison *change.Comparison, dryRun expect.DryRun) {
	if comparison.After == nil {
		return
	}
	p := &predictor{Comparison: comparison, cluster: cluster, dryRun: dryRun, flux: comparison.FluxAfter(), crds: map[schema.GroupKind]model.Ref{}}
	for _, o := range p.Objects {
		if o.Change != nil && !o.By.Remote() {
			p.changed = append(p.changed, o)
		}
	}
	p.findCRDs()
	p.findProviders()

	p.ListDeletes()
	p.checkBuilds()
	p.checkOwners()
	p.checkGraph()
	p.checkSuspensions()
	each([]func(context.Context){p.checkObjects, p.checkData, p.checkRights}, func(check func(context.Context)) { check(ctx) })
}

func each[T any](items []T, do func(T)) {
	waiters.Each(change.MaxAtOnce, items, func(item T) struct{} {
		do(item)
		return struct{}{}
	})
}

// fault starts a prediction. The message may quote the API server, so what that echoes is masked.
func (p *predictor) fault(code *verdict.Code, subject model.Ref, format string, args ...any) model.Prediction {
	fault := model.Prediction{Code: code.Name, Subject: subject, Message: text.Clean(fmt.Sprintf(format, args...))}
	if o := p.Applied[subject]; o != nil {
		fault.Origin = o.File
	} else if r := p.Pruned[subject]; r != nil {
		fault.Origin = r.File
	}
	return fault
}

// wouldStop says what else a fault of a Kustomization holds up.
func (p *predictor) wouldStop(kustomization model.Ref) []string {
	line, dependents := kustomization.String()+" would stop", 0
	for _, o := range p.flux {
		if slices.Contains(o.DependsOn, kustomization) {
			dependents++
		}
	}
	if dependents > 0 {
		line += fmt.Sprintf(", and hold up %d more", dependents)
	}
	return []string{line}
}

// few joins the first of some names.
func few(names []string) string {
	const most = 3
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
