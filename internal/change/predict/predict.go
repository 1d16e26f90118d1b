// Package predict says what will go wrong when Flux takes a step from one state to the next.
//
// No check asks whether a fault was there before. Predict runs them all a second time, on what Flux
// would do without the change, and a fault is old if both runs find it.
package predict

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Options are the ways to ask what a step does not show.
type Options struct {
	// Cluster is in the state that the step starts from.
	Cluster state.Cluster
	DryRun  expect.DryRun
	// Registry is nil if images are not to be looked up, and Charts if values are not to be tried.
	Registry interface {
		Trust(address string)
		Image(ctx context.Context, reference string, platforms func() []string) (found bool, why string, err error)
		ImageUser(ctx context.Context, reference string) (string, error)
	}
	Charts interface {
		IgnoredValues(ctx context.Context, before *helm.Input, after helm.Input) ([]field.Path, error)
	}
}

// Outcome is what the checks found.
type Outcome struct {
	Faults []model.Prediction
	// NotChecked names what only a Secret, a key or a right would show. Errors are the denials that a verdict cannot do without.
	NotChecked []string
	Errors     []*model.Error
	// Actions has those that only the cluster could tell. An empty one is for an object that will be left as it is.
	Actions map[model.Ref]model.Action
	Images  []model.ImageChange
}

type checker struct {
	*state.Step
	Options
	// subjects is nil for the change itself. Without the change, it has all that is worth a look.
	subjects sets.Set[model.Ref]
	// providers are the changed objects that may make others, which no build shows.
	providers []provider
	templates once.Map[namespaceOfState, workloads]
	schemas   once.Map[versionOfCRD, *schema.Validator]

	mu  sync.Mutex
	out Outcome
}

// Predict checks a step.
func Predict(ctx context.Context, step *state.Step, options Options) *Outcome {
	with := newChecker(step, options, nil)
	with.run(with.checkState(ctx), with.checkStep(ctx))
	subjects := sets.New[model.Ref]()
	for _, f := range with.out.Faults {
		subjects.Insert(f.Subject)
	}
	if len(subjects) > 0 {
		without := newChecker(step.WithoutChange(), options, subjects)
		without.run(without.checkState(ctx))
		with.markOld(without.out.Faults)
	}
	return &with.out
}

func newChecker(step *state.Step, options Options, subjects sets.Set[model.Ref]) *checker {
	c := &checker{Step: step, Options: options, subjects: subjects, out: Outcome{Actions: map[model.Ref]model.Action{}}}
	c.findProviders()
	return c
}

// checkState lists the checks of a state, and of applying its objects. Their faults can be old.
func (c *checker) checkState(ctx context.Context) []func() {
	return []func(){
		c.checkOwners, func() { c.checkBuilds(ctx) },
		func() { c.checkGraph(ctx) }, func() { c.checkObjects(ctx) }, func() { c.checkRights(ctx) },
	}
}

// checkStep lists the checks of what the change does. Their faults are its own.
func (c *checker) checkStep(ctx context.Context) []func() {
	return []func(){
		c.checkDelivery, c.checkEncryption, c.checkFiles,
		func() { c.checkData(ctx) }, func() { c.checkImages(ctx) }, func() { c.checkValues(ctx) }, func() { c.checkSettings(ctx) },
	}
}

func (*checker) run(checks ...[]func()) {
	state.Each(slices.Concat(checks...), func(check func()) { check() })
}

// markOld is the one place that tells an old fault from a new one.
func (c *checker) markOld(without []model.Prediction) {
	type key struct {
		code, message string
		subject       model.Ref
		harmless      bool
	}
	keyOf := func(f model.Prediction) key { return key{f.Code, f.Message, f.Subject, f.Harmless} }
	old, stopped := sets.New[key](), sets.New[model.Ref]()
	for _, f := range without {
		if f.Code != cause.ExpectationUnverifiable.Name {
			old.Insert(keyOf(f))
		}
	}
	var kept []model.Prediction
	for _, f := range c.out.Faults {
		if f.Old = old.Has(keyOf(f)); f.Old && !f.Harmless && f.Stops.Name != "" {
			stopped.Insert(f.Stops)
		}
		// An old fault is worth a word if it stops an applier, or is in what the author has just edited.
		code, _ := cause.Lookup(f.Code)
		if !f.Old || (!f.Harmless && code.Status == verdict.Fail && (f.Stops.Name != "" || c.Change(f.Subject) != nil)) {
			kept = append(kept, f)
		}
	}
	for i, f := range kept {
		// A Kustomization that is stuck all the same does not get as far as pruning.
		if r := c.Removed[f.Subject]; f.Code == cause.DataPruned.Name && r != nil && stopped.Has(r.By) && r.By.Is(model.KindKustomization) && c.Base.Removed[r.Ref] != nil {
			kept[i].Old = true
		}
	}
	c.out.Faults = kept
}

// looksAt reports whether an object can be the subject of a fault that matters in this run.
func (c *checker) looksAt(ref model.Ref) bool { return c.subjects == nil || c.subjects.Has(ref) }

func (c *checker) note(change func(*Outcome)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.out)
}

func (c *checker) predict(f model.Prediction) {
	c.note(func(o *Outcome) { o.Faults = append(o.Faults, f) })
}

// skip names what only a Secret, a key or a right would show.
func (c *checker) skip(format string, args ...any) {
	c.note(func(o *Outcome) { o.NotChecked = append(o.NotChecked, fmt.Sprintf(format, args...)) })
}

// optional reports whether a read succeeded, and names one that was denied as not checked.
// A read that failed for any other reason makes the whole run inconclusive, wherever it was made.
func (c *checker) optional(what string, err *model.Error) bool {
	if err.Has(model.Forbidden) {
		c.skip("%s: may not %s", what, err.Request)
	}
	return err == nil
}

// require is optional for a read that no verdict can do without.
func (c *checker) require(err *model.Error) bool {
	if err.Has(model.Forbidden) {
		c.note(func(o *Outcome) { o.Errors = append(o.Errors, err) })
	}
	return err == nil
}

// fault starts a prediction. The message may quote the API server, so what that echoes is masked.
func (c *checker) fault(code *verdict.Code, subject model.Ref, format string, args ...any) model.Prediction {
	f := model.Prediction{Code: code.Name, Subject: subject, Message: text.Clean(fmt.Sprintf(format, args...))}
	for _, s := range []*state.State{c.To, c.From} {
		if o := s.Objects[subject]; o != nil {
			f.Origin = cmp.Or(f.Origin, o.File, c.fileOf(o.By))
		}
	}
	return f
}

// fileOf returns the file of a release, in which is all that Git says of its objects.
func (c *checker) fileOf(applier model.Ref) string {
	if a := cmp.Or(c.To.Appliers[applier], c.From.Appliers[applier]); a != nil && a.Release != nil {
		return a.Built.File
	}
	return ""
}

// stopping adds to a fault that it stops an applier, and what that holds up.
func (c *checker) stopping(f model.Prediction, applier model.Ref) model.Prediction {
	line, dependents := applier.String()+" would stop", 0
	for _, o := range c.To.Flux {
		if slices.Contains(o.DependsOn, applier) {
			dependents++
		}
	}
	if dependents > 0 {
		line += fmt.Sprintf(", and hold up %d more", dependents)
	}
	f.Stops, f.Evidence = applier, append(f.Evidence, line)
	return f
}

// few joins the first of some names.
func few(names []string) string {
	const most = 3
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
