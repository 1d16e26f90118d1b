package flux

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Arrival is what the readings so far show of the expected revision. It may be that of any source.
type Arrival struct {
	wanted profile.Revision
	// reached holds the revisions that are the expected one or later, and earlier those that are not.
	reached, earlier sets.Set[string]
	// holders are the sources that have had such a revision, and repositories what they fetch.
	holders      sets.Set[model.Ref]
	repositories sets.Set[string]
	// Since is when the first of them got it, or zero.
	Since time.Time
}

// next takes in a reading. It is nil if no revision is expected.
func (a *Arrival) next(s *model.Snapshot, revision string) *Arrival {
	wanted, err := profile.ParseRevision(revision)
	if err != nil {
		return nil
	}
	a = cmp.Or(a, &Arrival{})
	a = &Arrival{wanted, a.reached.Clone(), a.earlier.Clone(), a.holders.Clone(), a.repositories.Clone(), a.Since}
	for revision, contains := range s.Contains {
		if contains {
			a.reached.Insert(revision)
		} else {
			a.earlier.Insert(revision)
		}
	}
	objects, used := s.FluxObjects(), sets.New[model.Ref]()
	for _, o := range objects {
		// The history tells of a revision that another overtook before this run began.
		entry := a.AppliedIn(o.History)
		overtaken := a.holders.Has(o.Ref) || (entry != nil && !WentBack(o.History, entry))
		if a.Reached(o.Revision) || a.Reached(o.OriginRevision) || (overtaken && o.Revision != "" && !a.earlier.Has(o.Revision)) {
			a.reached.Insert(o.Revision)
		}
		// Its source may be one that the caller cannot read.
		if o.Is(model.KindKustomization) && a.reached.Has(o.Revision) {
			a.holders.Insert(o.Source)
		}
		if !o.Is(model.KindImageUpdateAutomation) {
			used.Insert(o.Source).Insert(o.Sources...)
		}
	}
	for _, o := range objects {
		switch {
		case len(o.Repositories) == 0 && !used.Has(o.Ref), o.ArtifactBuilt.IsZero():
		case a.reached.Has(o.Revision) && used.Has(o.Ref):
			a.holders.Insert(o.Ref)
			a.repositories.Insert(o.Repositories...)
			if o.Is(model.KindBucket) || o.Is(model.KindExternalArtifact) {
				// These have no URL that another source could share.
				a.repositories.Insert(o.Ref.String())
			}
			a.Since = cmp.Or(a.Since, o.ArtifactBuilt)
		case !a.reached.Has(o.Revision) && len(a.holders) == 0:
			a.earlier.Insert(o.Revision)
		}
	}
	return a
}

// Reached reports whether a revision is known to be the expected one, or a later one. a may be nil.
func (a *Arrival) Reached(revision string) bool {
	return a != nil && revision != "" && (a.reached.Has(revision) || a.wanted.Matches(revision))
}

// IsFor reports whether a source follows the repository and ref in which the revision has been seen.
func (a *Arrival) IsFor(source *model.FluxObject) bool {
	return a != nil && source != nil && (a.holders.Has(source.Ref) || a.repositories.HasAny(source.Repositories...))
}

// HasHeld reports whether a source is known to have had the revision.
func (a *Arrival) HasHeld(source model.Ref) bool { return a != nil && a.holders.Has(source) }

// IsElsewhere reports whether the revision has been seen, and belongs to another repository than a source's.
func (a *Arrival) IsElsewhere(source *model.FluxObject) bool {
	return len(a.repositories) > 0 && source != nil && !a.IsFor(source)
}

// AppliedIn returns the entry of a Kustomization's history in which it applied the very revision, or nil.
func (a *Arrival) AppliedIn(history []model.Reconcile) *model.Reconcile {
	for i, entry := range history {
		applied := entry.Status == model.ReasonSucceeded || entry.Status == model.ReasonHealthCheckFailed
		if applied && (a.wanted.Matches(entry.Revision) || a.wanted.Matches(entry.OriginRevision)) {
			return &history[i]
		}
	}
	return nil
}

// WentBack reports whether a state from before an entry has been applied again
// since. History has one entry for each state, the latest first.
func WentBack(history []model.Reconcile, entry *model.Reconcile) bool {
	return slices.ContainsFunc(history, func(other model.Reconcile) bool {
		return other.First.Before(entry.First) && (other.At.After(entry.At) || other == history[0])
	})
}
