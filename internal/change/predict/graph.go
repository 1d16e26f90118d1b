package predict

import (
	"context"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkGraph judges the references among Flux's objects, and who watches them.
func (c *checker) checkGraph(ctx context.Context) {
	active := maps.Clone(c.To.Flux)
	for _, s := range []*state.State{c.From, c.To} {
		for _, o := range s.Flux {
			// A release answers for the chart that is made for it.
			if o.OwnsSource {
				delete(active, o.Source)
			}
		}
	}
	maps.DeleteFunc(active, func(_ model.Ref, o *state.FluxObject) bool { return o.Suspended || o.Static })

	var all []*model.FluxObject
	for _, o := range state.Sorted(active) {
		all = append(all, o.FluxObject)
		c.checkFluxReferences(ctx, o)
		c.checkController(ctx, o)
	}
	c.checkCycles(all)
}

// checkCycles also follows health checks: a Kustomization that awaits its child is not Ready until that is.
func (c *checker) checkCycles(all []*model.FluxObject) {
	members := health.Cycles(all, func(ref model.Ref) *model.FluxObject {
		if c.To.Flux[ref] == nil {
			return nil
		}
		o := *c.To.Flux[ref].FluxObject
		o.DependsOn = slices.Concat(o.DependsOn, c.To.Awaited(ref))
		return &o
	})
	within := func(refs []model.Ref) (names []string) {
		for _, ref := range refs {
			if members.Has(ref) {
				names = append(names, ref.String())
			}
		}
		return names
	}
	for ref := range members {
		if names := within(c.To.Flux[ref].DependsOn); len(names) > 0 {
			c.predict(c.fault(cause.DependencyCycle, ref, "%s depends on %s", ref, few(names)))
		} else {
			c.predict(c.fault(cause.DependencyCycle, ref, "%s awaits the health of %s", ref, few(within(c.To.Awaited(ref)))))
		}
	}
}

func (c *checker) checkFluxReferences(ctx context.Context, o *state.FluxObject) {
	for _, r := range c.To.References(ctx, &state.Object{Ref: o.Ref, Object: o.Built}) {
		if !model.KindOf(r.Ref).IsFlux() || c.To.Flux[r.Ref] != nil || c.To.Objects[r.Ref] != nil && c.To.Objects[r.Ref].Manifest != nil || c.To.Generator(r.Ref) != nil {
			continue
		}
		f := c.fault(cause.ObjectMissing, o.Ref, "%s needs %s, which would not exist", o.Ref, r.Ref)
		f.Title, f.Advice = "it would wait for ever", "Correct the reference, or add what it names."
		// It stays Ready until its next turn.
		f.Silent = c.Removed[r.Ref] != nil && c.Change(o.Ref) == nil
		if _, err := c.Cluster.List(ctx, state.GroupKind(r.Ref), ""); err != nil && c.Removed[r.Ref] == nil {
			f = c.fault(cause.NotChecked, o.Ref, "%s needs %s, which Git does not hold", o.Ref, r.Ref)
			f.Title, f.Advice = "it needs what no manifest provides", "Correct the reference, unless the cluster has what it names."
			c.predict(f)
		} else if !c.To.MayHave(r.Ref) {
			c.predict(c.unlessProvided(f, r.Ref, o.Ref))
		}
	}
}

func (c *checker) checkController(ctx context.Context, o *state.FluxObject) {
	name, coverage := model.KindOf(o.Ref).Controller, install.CoverageOf(o.FluxObject, c.To.Controllers)
	var f model.Prediction
	switch {
	case name == "" || len(c.From.Controllers) == 0:
		return
	case coverage.Refused:
		f = c.fault(cause.ReferenceDenied, o.Ref, "%s refers to %s", o.Ref, o.Upstream())
		f.Title = "the controller would refuse its reference to another namespace"
	case coverage.Watcher != nil:
		return
	default:
		f = c.fault(cause.NotWatched, o.Ref, "no %s would watch %s", name, o.Ref)
		if f.Title = "no controller would watch it after the change"; len(coverage.Reasons) == 0 {
			f.Advice = "Have Flux's manifests include " + name + ", or remove its objects first."
		}
		// With no cluster, a controller that Git never held may well run.
		if _, err := c.Cluster.List(ctx, state.GroupKind(o.Ref), ""); err != nil && len(install.Named(c.From.Controllers, name)) == 0 {
			return
		}
	}
	for _, reason := range coverage.Reasons {
		f.Evidence = append(f.Evidence, "after the change, "+reason)
	}
	if crd := state.KindCRD.Ref("", model.KindOf(o.Ref).GroupResource().String()); c.Removed[crd] != nil {
		f.Missing = crd
	}
	c.predict(f)
}
