package predict

import (
	"context"
	"strings"
	"time"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var immutableAdvice = "Keep the field as it is, or mark the object with " + state.ForceEnabled.String() + " so that Flux deletes and creates it."

// checkApply judges an object as the API server will. A dry run has the last word, and reads stand in for one that cannot be had.
func (c *checker) checkApply(ctx context.Context, s *subject) {
	conformance := c.conform(ctx, s)
	c.warnOfDropped(s, conformance)
	recreates := s.applier.Recreates(s.Object, s.live)
	// What the Go type of a built-in kind shows is refused for sure, and that names the field better.
	if fresh := s.Hook || c.isDeletedFirst(ctx, s.Ref); !fresh && (state.IsCustom(s.Group) || len(conformance.Invalid) == 0) {
		switch answered, refusal := c.tryApply(ctx, s); {
		case !answered:
		case refusal == nil:
			return
		case recreates && (s.live != nil || !s.liveKnown) && ssaerrors.IsImmutableError(refusal.err):
			c.checkCreate(ctx, s)
			c.replace(ctx, s)
			return
		default:
			c.refuse(s, refusal)
			return
		}
	}
	if c.refuseBySchema(s, conformance) {
		return
	}
	c.checkMounts(s)
	if state.IsRemade(s.Object) && c.subjects == nil {
		c.checkReplaced(ctx, s)
	}
	if s.Hook || (s.live == nil && s.liveKnown) {
		c.checkCreate(ctx, s)
		return
	}
	switch fixed := changedImmutableFields(s); {
	case len(fixed) == 0:
	case recreates:
		c.replace(ctx, s)
	default:
		f := c.refused(s.Object, "%s is immutable", strings.Join(fixed, ", "))
		f.Advice, f.Harmless = adviceOnImmutable(s), mayHaveExpired(s)
		c.predict(f)
	}
}

// isDeletedFirst reports whether an object is gone by the time that it is applied. A Kustomization that hands
// one over to a release of its own prunes that at once, while the release has yet to get its chart.
func (c *checker) isDeletedFirst(ctx context.Context, ref model.Ref) bool {
	change := c.Change(ref)
	if change == nil || !change.MovedFrom.Is(model.KindKustomization) || !change.By.Is(model.KindHelmRelease) || c.From.Appliers[change.By] != nil {
		return c.To.Removed[ref] != nil
	}
	former := c.To.Parent(change.By)
	if former == nil || former.Ref != change.MovedFrom || ref.Is(state.KindSecret) {
		return false
	}
	live, _ := c.Cluster.Get(ctx, ref)
	return former.Deletes(change.Before, live, false)
}

// mayHaveExpired is for a Job that deletes itself, if no cluster shows that it is still there.
// A Kustomization makes it again at each interval, so for that it must not stay long.
func mayHaveExpired(s *subject) bool {
	if !s.Is(model.KindJob) || s.before == nil || (s.live != nil && s.live.GetUID() != "") {
		return false
	}
	spec := state.Known[batchv1.JobSpec](s.before.Object, "spec")
	return spec != nil && spec.TTLSecondsAfterFinished != nil &&
		(s.applier.Release != nil || time.Duration(*spec.TTLSecondsAfterFinished)*time.Second < s.applier.Interval)
}

func adviceOnImmutable(s *subject) string {
	if s.applier.Release != nil {
		return "Keep the field as it is through the values or a post-renderer, or delete the object by hand when you merge."
	}
	return immutableAdvice
}

// replace is for an object that Flux will delete in order to create it anew.
func (c *checker) replace(ctx context.Context, s *subject) {
	if c.setAction(s.Ref, model.Replace); c.subjects == nil {
		c.checkReplaced(ctx, s)
	}
}
