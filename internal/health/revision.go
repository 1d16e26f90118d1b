package health

import (
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

// hasJustChanged is for an ArtifactGenerator, whose status does not name the revisions that it has used.
// A rebuilt artifact of the same revision does not wake it, so the wait has an end.
func (c fluxCheck) hasJustChanged(ref model.Ref) bool {
	source := c.Store.Flux(ref)
	return source != nil && source.ArtifactBuilt.After(c.o.Written) && c.Now.Sub(source.ArtifactBuilt) < timing.Retry
}

// IsBehind reports whether an object has yet to act on its source's artifact.
// One that has the expected revision need not chase a later one.
func (s *Cluster) IsBehind(o, source *model.FluxObject) bool {
	switch {
	case source.Revision == "":
		return false
	case o.Is(model.KindKustomization):
		return o.Revision != source.Revision && !s.reached(o.Revision)
	default:
		// A chart can spell its version otherwise than its repository does.
		return o.Consumed != "" && !s.reached(o.Consumed) && !strings.HasSuffix(source.Revision, o.Consumed) && source.ArtifactBuilt.After(o.Written)
	}
}

// HasYetToTry reports whether an object's source has a revision that the object has not attempted.
func (s *Cluster) HasYetToTry(o, source *model.FluxObject) bool {
	switch {
	case source == nil || source.Revision == "" || s.reached(o.Attempted):
		return false
	case !o.Is(model.KindKustomization):
		return s.IsBehind(o, source)
	default:
		// Some failures, such as a missing path, come before the attempt is noted.
		return o.Attempted != source.Revision && (o.Ready.Status != model.False || o.Ready.Since.Before(source.ArtifactBuilt))
	}
}
