package collect

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
)

// askClone finds out which of the commits that the cluster is at contain the expected one.
func (d *draft) askClone(ctx context.Context) {
	if d.Repo == nil {
		return
	}
	revisions := sets.New[string]()
	for _, o := range d.FluxObjects() {
		revisions.Insert(o.Revision, o.OriginRevision, o.Attempted, o.Consumed)
	}
	d.Contains = map[string]bool{}
	for revision := range revisions {
		contains, known := d.contains[revision]
		if !known {
			contains, known = d.Repo.Contains(ctx, revision)
		}
		if known {
			d.Contains[revision], d.contains[revision] = contains, contains
		}
	}
}
