package collect

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
)

// History knows the commits of a repository.
type History interface {
	// Contains reports whether the commit of a Flux revision has the expected one among its ancestors. known is false if it cannot tell.
	Contains(ctx context.Context, revision string) (contains, known bool)
}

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
