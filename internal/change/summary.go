package change

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/diff"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/predict"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// summarize keeps of a step what may be recorded and published.
func (c *comparison) summarize(ctx context.Context, step *state.Step, outcome *predict.Outcome) {
	s := c.summary
	for ref, a := range step.To.Appliers {
		if step.Touched.Has(ref) {
			s.Touched = append(s.Touched, ref)
		} else if a.Release != nil || a.Result != nil || a.Tree != nil {
			s.Untouched = append(s.Untouched, ref)
		}
		if base := step.Base.Appliers[ref]; a.Builds() && (a.Release == nil || base == nil || base.Builds()) {
			s.Built = append(s.Built, ref)
		}
		if chart, changes := chartChange(step, a); changes {
			s.Charts = append(s.Charts, chart)
		}
	}
	s.Images = outcome.Images
	c.readTrailers(ctx, step)
	if c.Mode == Merged {
		c.summarizeMerged(ctx, step, outcome)
		return
	}
	s.Predictions, s.NotChecked, s.Errors = outcome.Faults, append(s.NotChecked, outcome.NotChecked...), outcome.Errors
	c.listChanges(step, outcome.Actions)
	for _, r := range step.Removed {
		if step.Change(r.Ref) == nil {
			s.Objects = append(s.Objects, deletion(step, r.Object))
		}
	}
	for _, o := range step.Left {
		if a := cmp.Or(step.To.Appliers[o.By], step.From.Appliers[o.By]); a.Remote && a.Deletes(o, nil, step.To.Appliers[o.By] == nil) {
			s.Objects = append(s.Objects, deletion(step, o))
		}
	}
}

func (c *comparison) listChanges(step *state.Step, actions map[model.Ref]model.Action) {
	described := make([]*model.ObjectChange, len(step.Changes))
	indexes := make([]int, len(step.Changes))
	for i := range indexes {
		indexes[i] = i
	}
	state.Each(indexes, func(i int) {
		change := step.Changes[i]
		action, told := actions[change.Ref]
		remote := step.To.Appliers[change.By].Remote
		if !told || remote {
			if action = model.Update; change.Before == nil {
				action = model.Create
			}
		}
		var before *build.Object
		if change.Before != nil && change.Before.Manifest != nil && action != model.Create {
			before = change.Before.Object
		}
		entry, differs := diff.Describe(before, change.Object.Object)
		if before != nil && !isOfGit(step, change.Before) {
			entry.Diff, entry.Cautions = nil, nil
		} else if before != nil && change.By.Is(model.KindHelmRelease) && differs && !entry.Noise {
			diff.HideCredentials(entry.Diff, step.From.Appliers[change.Before.By].Built, step.To.Appliers[change.By].Built)
		}
		entry.Action, entry.Subject, entry.By, entry.Origin = action, change.Ref, change.By, change.File
		if !remote {
			entry.Version = change.Manifest.GroupVersionKind().Version
		}
		// All of a release that is installed afresh is listed, and so is an object that moves.
		if action != "" && (differs || action != model.Update || change.MovedFrom.Name != "") {
			described[i] = &entry
		}
	})
	for _, entry := range described {
		if entry != nil {
			c.summary.Objects = append(c.summary.Objects, *entry)
		}
	}
}

// isOfGit is false for an object that was built from a live definition, if Flux may have put a Secret's values into that.
func isOfGit(step *state.Step, before *state.Object) bool {
	a := step.From.Appliers[before.By]
	if a.Built.File != "" {
		return true
	}
	var parent *state.FluxObject
	if applier := step.From.Parent(a.Ref); applier != nil {
		parent = applier.FluxObject
	}
	return !mayHoldSecret(a.FluxObject, parent)
}

// mayHoldSecret reports whether what applied a live object may have put a Secret's values into it. parent may be nil.
func mayHoldSecret(o, parent *state.FluxObject) bool {
	fromSecret := parent != nil && slices.ContainsFunc(parent.Values, func(ref model.Ref) bool { return ref.Is(state.KindSecret) })
	return fromSecret || o.Labels["resourceset.fluxcd.controlplane.io/name"] != ""
}

func deletion(step *state.Step, o *state.Object) model.ObjectChange {
	entry := model.ObjectChange{Action: model.Delete, Subject: o.Ref, By: o.By, Origin: o.File}
	if a := step.From.Appliers[o.By]; a != nil && a.Release != nil {
		entry.Origin = a.Built.File
	}
	return entry
}

func chartChange(step *state.Step, a *state.Applier) (model.ChartChange, bool) {
	if a.Release == nil || a.Release.Input == nil || !step.Rebuilds(a) {
		return model.ChartChange{}, false
	}
	plain := func(version string) string { return strings.Split(version, "+")[0] }
	change := model.ChartChange{Release: a.Ref, Chart: a.Release.Chart, To: plain(a.Release.Version), Origin: a.Built.File}
	from := step.From.Appliers[a.Ref]
	if from == nil {
		return change, true
	}
	change.From = plain(from.Release.Version)
	return change, change.From != "" && (change.From != change.To || from.Release.Chart != change.Chart)
}

// readTrailers reads those of the change, and of the commits that an applier which deletes something has yet to take.
func (c *comparison) readTrailers(ctx context.Context, step *state.Step) {
	behind := sets.New[string]()
	for _, r := range step.Removed {
		behind.Insert(commitsOf(c.stayed[r.By])...)
		if a := step.From.Appliers[r.By]; c.Mode == Preflight && a != nil && a.Live != nil && a.Release == nil {
			if commits := commitsOf(a.Live.AppliedRevisions(c.builder.Live[a.Source])); len(commits) > 0 {
				behind.Insert(commits[0])
			}
		}
	}
	for _, a := range c.Artifacts {
		c.addAllowed(a.Before, a.After)
	}
	for _, out := range c.checkouts {
		if out.base == "" {
			continue
		}
		c.addAllowed(out.before, out.after)
		c.addTrailers(ctx, out, out.base, out.head)
		for _, commit := range sets.List(behind) {
			if commit != out.base && out.Has(ctx, commit) {
				c.addTrailers(ctx, out, commit, out.base)
			}
		}
	}
}

// addAllowed takes the lines that stand in for trailers, which no artifact has.
func (c *comparison) addAllowed(before, after *source.Tree) {
	if before != nil && before != after {
		c.summary.Trailers = append(c.summary.Trailers, source.NewlyAllowed(before, after)...)
	}
}

func (c *comparison) addTrailers(ctx context.Context, out *checkout, since, until string) {
	trailers, err := out.Trailers(ctx, since, until)
	if err != nil {
		c.skip("the trailers of the commits: %v", err)
	}
	for _, trailer := range trailers {
		// A cluster-scoped object may be written with an empty namespace.
		pattern := strings.Replace(trailer.Value, "//", "/", 1)
		if _, err := path.Match(pattern, ""); err != nil || !slices.Contains([]int{1, 2}, strings.Count(pattern, "/")) {
			c.skip("the trailer %q of %.7s, which is not of the form KIND/NAMESPACE/NAME or KIND/NAME", trailer.Value, trailer.Commit)
		} else {
			c.summary.Trailers = append(c.summary.Trailers, pattern)
		}
	}
}

// sortSummary gives it an order that does not depend on timing, and drops what is said twice.
func sortSummary(s *model.Change) {
	for _, refs := range [][]model.Ref{s.Touched, s.Untouched, s.Built, s.Affected} {
		slices.SortFunc(refs, model.Ref.Compare)
	}
	slices.SortFunc(s.Objects, func(a, b model.ObjectChange) int { return cmp.Or(a.Subject.Compare(b.Subject), a.By.Compare(b.By)) })
	slices.SortFunc(s.Charts, func(a, b model.ChartChange) int { return a.Release.Compare(b.Release) })
	s.Predictions, s.Foreseen = distinctPredictions(s.Predictions), distinctPredictions(s.Foreseen)
	slices.SortFunc(s.Errors, func(a, b *model.Error) int { return cmp.Compare(a.Request.String(), b.Request.String()) })
	s.Errors = slices.CompactFunc(s.Errors, func(a, b *model.Error) bool { return a.Request == b.Request })
	s.NotChecked = slices.Compact(slices.Sorted(slices.Values(s.NotChecked)))
}

func distinctPredictions(all []model.Prediction) []model.Prediction {
	compare := func(a, b model.Prediction) int {
		return cmp.Or(a.Subject.Compare(b.Subject), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(all, func(a, b model.Prediction) int { return cmp.Or(compare(a, b), a.Stops.Compare(b.Stops)) })
	return slices.CompactFunc(all, func(a, b model.Prediction) bool { return compare(a, b) == 0 })
}
