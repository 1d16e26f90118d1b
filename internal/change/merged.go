package change

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/predict"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// summarizeMerged goes by Git alone, and leaves it to the cluster to show how the change has turned out.
func (c *comparison) summarizeMerged(ctx context.Context, step *state.Step, outcome *predict.Outcome) {
	s := c.summary
	c.listChanges(step, nil)
	for _, r := range step.Removed {
		if step.Change(r.Ref) == nil {
			entry := deletion(step, r.Object)
			entry.StillInTree = wasOverlooked(step, r)
			s.Objects = append(s.Objects, entry)
		}
	}
	for _, o := range step.Left {
		s.Objects = append(s.Objects, deletion(step, o))
	}
	for _, f := range outcome.Faults {
		switch a := step.To.Appliers[f.Subject]; {
		// No status shows these.
		case f.Code == cause.DataPruned.Name, f.Code == cause.SecretExposed.Name:
			s.Predictions = append(s.Predictions, f)
		// Nor does one show data that may have gone.
		case f.Code == cause.ExpectationUnverifiable.Name && !state.IsApplier(f.Subject) && step.Removed[f.Subject] != nil:
			s.Predictions = append(s.Predictions, f)
		case f.Code == cause.NotDelivered.Name && a != nil && a.Release != nil && a.Release.Unpackaged && !a.Held():
			f.Harmless = false
			s.Predictions = append(s.Predictions, f)
		// What could not be built only widens the check, to all that its applier has.
		case f.Code == cause.ExpectationUnverifiable.Name:
			c.skip("what the change does to the objects of %s, so all of them count as changed: %s", f.Subject, f.Message)
		case (!f.Harmless || f.Meant) && f.Code != cause.NotChecked.Name:
			s.Foreseen = append(s.Foreseen, f)
			if f.Silent && !f.Old && !f.Harmless {
				s.Predictions = append(s.Predictions, f)
			}
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(c.Artifacts)), func(a Artifacts) bool { return a.Outlined }) {
		c.skip("whether each edited setting has reached its pods, as the earlier files are no longer served")
	} else {
		s.Settings = step.Settings(ctx)
	}
	if len(s.Settings) > 0 && len(c.checkouts) == 1 {
		s.Undone = c.checkouts[0].Undone(ctx, c.checkouts[0].base, c.checkouts[0].head)
	}
	s.Affected = c.affected(ctx, step).UnsortedList()
}

// affected returns what the change leaves as it is, and may break all the same.
func (c *comparison) affected(ctx context.Context, step *state.Step) sets.Set[model.Ref] {
	var altered []model.Ref
	for _, o := range c.summary.Objects {
		if !o.Noise {
			altered = append(altered, o.Subject)
		}
	}
	unseen := sets.New[model.Ref]()
	for _, a := range step.To.Appliers {
		if !step.Touched.Has(a.Ref) || a.Remote {
			continue
		}
		for _, o := range a.Objects {
			if (!a.Builds() && step.Rebuilds(a) && (a.Result == nil || len(a.Result.Faults) == 0)) || (len(o.Unknown) > 0 && step.SecretsDiffer(a)) {
				unseen.Insert(o.Ref)
			}
		}
	}
	affected, unread := step.Affected(ctx, append(altered, unseen.UnsortedList()...))
	for _, err := range unread {
		if err.Has(model.Forbidden) {
			c.skip("what refers to the objects that change: may not %s", err.Request)
		}
	}
	for ref := range affected.Clone() {
		// An object that its CRD no longer takes shows in the status of its applier.
		if o := step.To.Objects[ref]; o != nil && state.IsCustom(ref.Group) && !model.KindOf(ref).IsFlux() && o.By.Is(model.KindKustomization) {
			if api, _ := step.From.API(ctx, state.GroupKind(ref)); api != nil && step.Alters(state.KindCRD.Ref("", api.Resource.String())) {
				affected.Insert(o.By)
			}
		}
	}
	return affected.Union(unseen)
}

// wasOverlooked reports whether a pruned object's manifest is still in its file, or has moved to a new one.
func wasOverlooked(step *state.Step, r *state.Removal) bool {
	// Retiring a Kustomization is meant for all that it applied, although its folder may stay.
	if len(r.With) > 0 {
		r = step.Removed[r.With[len(r.With)-1]]
	}
	a, base := step.To.Appliers[r.By], step.Base.Appliers[r.By]
	if a == nil || a.Release != nil || a.Tree == nil || base.Tree == nil {
		return false
	}
	// A manifest that now makes a new object, as under another namespace or prefix, is in use.
	if slices.ContainsFunc(step.Changes, func(c *state.Change) bool { return c.Before == nil && c.File == r.File && c.Kind == r.Kind }) {
		return false
	}
	return holds(a.Tree, r.File, r.Object) || slices.ContainsFunc(step.ChangedFiles(a), func(file string) bool {
		return holds(a.Tree, file, r.Object) && !holds(base.Tree, file, r.Object)
	})
}

// holds reports whether a file has an object's manifest, as it was written.
func holds(tree *source.Tree, file string, o *state.Object) bool {
	content, err := tree.ReadFile(file)
	if err != nil || !bytes.Contains(content, []byte(o.Name)) {
		return false
	}
	for document, err := range new(safeyaml.Budget).Documents(bytes.NewReader(content)) {
		var written metav1.PartialObjectMetadata
		if err == nil && json.Unmarshal(document, &written) == nil &&
			written.Kind == o.Kind && written.Name == o.Name && (written.Namespace == "" || written.Namespace == o.Object.Ref.Namespace) {
			return true
		}
	}
	return false
}
