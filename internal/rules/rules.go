// Package rules puts the rules together, and folds the engine over a run's
// snapshots. Like the rules, it does no I/O and reads no clock.
package rules

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/objects"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Facts is what follows from a snapshot before any rule has run.
type Facts struct {
	// Either Install or Objects is set.
	Install *flux.Install
	Objects *objects.Set
	// Managed is set beside Install for --managed and for a preflight.
	Managed *managed.Set
	// Change is nil unless a clone shows what the change is.
	Change *model.Change
}

// Judge has the rules that a run's expectations call for.
type Judge struct {
	want     *expect.Expectations
	registry *profile.Registry
	engine   verdict.Engine[*Facts]
	// tenant, if set, takes over for a caller who may not read Flux's own namespace.
	tenant *Judge
}

// Judgement is the outcome of one snapshot, and all that the next one needs.
// The zero value starts a run.
type Judgement struct {
	verdict.Outcome
	Facts
	state verdict.State
}

// New picks the rules.
func New(want *expect.Expectations, registry *profile.Registry) *Judge {
	if want.Wait != nil || want.Change.SkipsFluxHealth() {
		table := predicting
		if want.Wait != nil {
			table = waiting
		} else if want.Change.NoCluster {
			table = onChange
		}
		j := newJudge(table, want, registry)
		j.engine.Skip = nil
		return j
	}
	j := newJudge(verifying, want, registry)
	if narrowed := want.ForTenant(); narrowed != nil {
		j.tenant = newJudge(verifying, narrowed, registry)
	}
	return j
}

func newJudge(table []row, want *expect.Expectations, registry *profile.Registry) *Judge {
	j := &Judge{want: want, registry: registry}
	j.engine.Policy = verdict.Policy{
		RunSubject: model.Ref{Kind: "Namespace", Name: want.Namespace},
		Checks:     cause.CheckIDs(), Access: cause.Access,
		Skip:   slices.DeleteFunc(cause.CheckIDs(), func(check verdict.Check) bool { return !want.Skips(check) }),
		Strict: want.Strict, NoFailFast: want.NoFailFast, BaselineWait: want.Saving, AwaitsRecovery: want.AwaitsRecovery,
	}
	for _, row := range table {
		if row.applies(want) {
			j.engine.Rules = append(j.engine.Rules, row.Rule)
		}
	}
	return j
}

// Step judges a snapshot. It changes neither argument, so a caller can fetch what
// the outcome needs and judge the same snapshot again.
func (j *Judge) Step(last Judgement, s *model.Snapshot) Judgement {
	// A read that fails for another reason does not show that the denial has ended.
	if denied := s.Flux.Owners.Err; j.tenant != nil && (denied.Has(model.Forbidden) || (denied != nil && last.Install != nil && last.Install.Want.Tenant)) {
		own := *s
		own.Flux, own.Addons, own.Instance = model.Workloads{}, model.Read[[]model.Workloads]{}, model.Read[*model.Instance]{}
		own.Root, own.Source = model.Read[*model.FluxObject]{}, model.Read[*model.FluxObject]{}
		return j.tenant.Step(last, &own)
	}
	next := Judgement{Facts: Facts{Change: cmp.Or(s.Change, last.Change)}}
	if j.want.Wait != nil {
		next.Objects = objects.NewSet(j.want.Wait, s)
	} else if j.want.Change == nil || !j.want.Change.NoCluster {
		next.Install = flux.NewInstall(last.Install, s, j.want, j.registry)
	}
	if next.Install != nil && readsManaged(j.want) {
		next.Managed = managed.New(last.Managed, next.Install)
	}
	next.state, next.Outcome = j.engine.Step(last.state, verdict.Reading{Elapsed: s.Elapsed, Brief: s.Brief}, &next.Facts)
	return next
}

// Rules returns the judge's own list of rules, whose order does not matter.
func (j *Judge) Rules() []verdict.Rule[*Facts] { return j.engine.Rules }

// Plan returns the requests that the judge's rules declare.
func (j *Judge) Plan() access.Plan {
	plan := access.Plan{}
	for _, rule := range j.engine.Rules {
		plan.Insert(rule.Reads...)
	}
	if j.want.NoLogs {
		plan.Delete(access.GetLog)
	}
	return plan
}

// Everything returns the requests that any rule on Flux declares.
func Everything() access.Plan {
	plan := access.Plan{}
	for _, row := range verifying {
		plan.Insert(row.Reads...)
	}
	return plan
}

// Unmet returns what a brief reading should read again of what Flux manages.
func (j *Judgement) Unmet() []model.Ref {
	if j.Managed == nil {
		return nil
	}
	return j.Managed.Unmet(j.Findings)
}
