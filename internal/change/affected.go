package change

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// findAffected finds what a merged change leaves as it is, and may break all the same.
func (c *Comparison) findAffected() {
	affected, kinds, pods := sets.New[model.Ref](), sets.New[schema.GroupKind](), map[string][]labels.Set{}
	for _, o := range slices.Concat(c.Objects, c.removed) {
		if o.Change == nil || o.Before() == nil {
			continue
		}
		if before := o.Before().Manifest; o.Is(KindCRD) {
			kinds.Insert(DefinedKind(before))
		} else if podLabels := Field[labels.Set](before, "spec", "template", "metadata", "labels"); podLabels != nil {
			pods[o.Namespace] = append(pods[o.Namespace], podLabels)
		}
	}
	for _, o := range c.Objects {
		if kinds.Has(GroupKind(o.Ref)) {
			affected.Insert(o.Ref, o.Owner())
		} else if o.Is(model.KindService) {
			selector := Field[labels.Set](o.Manifest, "spec", "selector")
			if len(selector) > 0 && slices.ContainsFunc(pods[o.Namespace], func(pod labels.Set) bool { return selector.AsSelector().Matches(pod) }) {
				affected.Insert(o.Ref)
			}
		}
	}
	// Where there is no build to compare, all that a touched Kustomization applies may differ.
	touched := sets.New(c.Summary.Touched...)
	for _, k := range c.After.Kustomizations {
		if live := c.Live[model.Ref(k.ID)]; live != nil && !k.Built && len(k.Faults) == 0 && touched.Has(live.Ref) {
			for _, entry := range live.Entries() {
				affected.Insert(entry.Ref)
			}
		}
	}
	c.Summary.Affected = slices.SortedFunc(slices.Values(affected.UnsortedList()), model.Ref.Compare)
}
