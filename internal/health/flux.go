package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// fluxMemory is what earlier readings showed of an object.
type fluxMemory struct {
	ready model.Condition
	// worked identifies the process and the spec that it was seen to work with.
	worked    string
	successes successes
	// drifting is when it was first seen to correct drift, since it was last Ready.
	drifting time.Time
}

// fluxCheck is the assessment of one of Flux's objects.
type fluxCheck struct {
	*Assessor
	o *model.FluxObject
	// source is nil if there is none, or it was not read.
	source *model.FluxObject
	r      install.Reconciler
	f      verdict.Finding
}

// assessFlux requires that an object is watched, was reconciled by the process that leads now, and is Ready.
func (a *Assessor) assessFlux(o *model.FluxObject) verdict.Finding {
	c := fluxCheck{a, o, a.Store.Flux(o.Source), a.Reconcilers.Of(o), a.describe(o.Ref)}
	switch release := a.Store.GeneratedFor(o.Ref); {
	case o.Deleting:
		return c.deletion()
	case o.Suspended && c.r.LacksArtifact(o) && c.isNeeded():
		return c.f.WithCode(cause.ArtifactUnreachable, "%s is suspended, so it has not rebuilt the artifact that a restart of %s lost", o.Ref, c.r.Controller.Name).
			WithTitle("it is suspended, and its artifact is gone").WithAdvice("Resume it. To stay on one commit, set spec.ref.commit instead.").Final().
			WithKubectl(o.Namespace, "patch", strings.ToLower(o.Kind)+"/"+o.Name, "--type=merge", "-p", `{"spec":{"suspend":false}}`)
	case o.Suspended || (release != nil && release.Suspended):
		return c.f.Pass("is suspended").WithStatus(verdict.Skipped)
	case o.Static:
		return c.f.Pass("is static, and has no status")
	}
	if unattended, ok := c.attention(); ok {
		return unattended
	}
	if c.r.Controller != nil && !c.r.Controller.AtWork() {
		c.f = c.f.DependingOn(verdict.Group(c.r.Deployment))
	}
	memories := verdict.MapMemory[model.Ref, fluxMemory](a.Run)
	memory := memories[o.Ref]
	memory.ready = LastResult(o, memory.ready)
	f, worked := c.withDrift(c.status(memory.ready), &memory), fmt.Sprint(c.r.ID(), " ", o.UID, " ", o.Generation)
	memory.successes.count(o, worked)
	if (f.Status == verdict.Pass || c.isBackToBack(f, memory.successes)) && a.UpToDate != nil && a.UpToDate(o.Ref) {
		memory.worked = worked
	}
	switch {
	case f.Code == cause.ReconcilePending && memory.worked == worked && o.Generation > 0 && !o.IsReleasing() && !c.isBlocked():
		f = c.f.Pass("was seen to work, and is in a later reconcile")
	case f.Status == verdict.Fail:
		memory.worked = ""
	}
	memories[o.Ref] = memory
	return f
}

// isBackToBack reports whether a Kustomization begins each reconcile as the last succeeds, so that no reading finds it Ready.
// It takes two successes, as the first may have begun before the run. A revision whose health checks still run is not proven.
func (c fluxCheck) isBackToBack(f verdict.Finding, s successes) bool {
	return s.seen > 1 && f.Code == cause.ReconcilePending && c.o.Ready.InProgress() && (!c.o.CheckingHealth || c.reached(c.o.Revision))
}

// pending is a wait on the reconciler, which any fault of that explains.
func (c fluxCheck) pending(format string, args ...any) verdict.Finding {
	return c.f.WithCode(cause.ReconcilePending, "%s %s", c.o.Ref, fmt.Sprintf(format, args...)).DependingOn(verdict.Group(c.r.Deployment))
}

// deletion is for an object that a finalizer holds.
func (c fluxCheck) deletion() verdict.Finding {
	switch {
	case HasFailed(c.o.Ref, c.o.Ready) && !c.o.Written.Before(c.o.DeletedAt):
		return c.failure(c.o.Ready).WithTitle("its deletion fails").Tentative()
	case c.o.DeletedAt.IsZero() || c.Now.Sub(c.o.DeletedAt) < timing.Retry:
		return c.pending("is being deleted")
	default:
		return c.f.WithCode(cause.ObjectNotReady, "%s has been waiting for its finalizers for %s", c.o.Ref, Roughly(c.Now.Sub(c.o.DeletedAt))).
			WithTitle("its deletion is stuck").DependingOn(verdict.Group(c.r.Deployment))
	}
}

// attention finds the objects that no process looks after.
func (c fluxCheck) attention() (_ verdict.Finding, unattended bool) {
	o, r, name := c.o, c.r, model.KindOf(c.o.Ref).Controller
	switch {
	case r.Deployment.Name == "":
		return c.f, false
	case r.Controller == nil && len(r.Coverage.Reasons) == 0:
		return c.f.WithCode(cause.NotWatched, "there is no %s to reconcile %s", name, o.Ref).Persistent().
			DependingOn(verdict.Group(r.Deployment), verdict.Group(c.RunSubject)), true
	case r.Controller == nil:
		return c.f.WithCode(cause.NotWatched, "%s has the labels %q", o.Ref, labels.Set(o.Labels).String()).WithEvidence(r.Coverage.Reasons...), true
	case r.Coverage.Refused:
		return c.f.WithCode(cause.ReferenceDenied, "%s refers to %s", o.Ref, o.Source).WithEvidence(r.Coverage.Reasons...), true
	case r.Leader == nil || !r.Leader.Current:
		return c.pending("waits for a new pod of %s to lead", r.Controller.Name), true
	default:
		return c.f, false
	}
}

// isNeeded reports whether anything that is not suspended has the object as its source.
func (c fluxCheck) isNeeded() bool {
	return slices.ContainsFunc(c.Store.FluxObjects, func(user *model.FluxObject) bool {
		return user.Source == c.o.Ref && !user.Suspended && !ptr.Deref(c.Store.GeneratedFor(user.Ref), model.FluxObject{}).Suspended
	})
}

func (c fluxCheck) status(ready model.Condition) verdict.Finding {
	o, source, heard := c.o, c.source, c.heardFromLeader()
	outdated := source != nil && o.Is(model.KindKustomization) && o.Attempted != source.Revision && !c.reached(o.Attempted)
	switch {
	case ready.Current && IsWaiting(o.Ref, ready):
		return c.waiting(ready)
	case ready.Current && ready.Status == model.False && (ready.Reason != model.ReasonHealthCheckFailed || (heard && !outdated)):
		// An earlier process's failure, or one that is being retried, may yet be mended.
		return c.failure(ready).TentativeIf(!heard || ready != o.Ready)
	case !heard || !o.Ready.Current:
		if logged, ok := c.loggedFailure(); ok {
			return logged
		}
		if !heard {
			return c.pending("has not been reconciled since %s took the lead", c.r.Leader.Pod.Name).DependingOn(c.failedDependencies()...)
		}
		return c.pending("has not been reconciled since its spec changed").DependingOn(c.failedDependencies()...)
	case outdated && (o.CheckingHealth || o.Ready.Status == model.False):
		return c.pending("applies %s only when the health checks of %s have passed or timed out", source.Revision, o.Attempted)
	case o.Ready.InProgress() || o.Reconciling:
		if stuck, ok := c.stuckDownload(); ok {
			return stuck
		}
		return c.pending("is being reconciled")
	case c.r.LacksArtifact(o):
		return c.pending("has no artifact in %s yet", c.r.Leader.Pod.Name)
	case c.Store.IsAbsent(o.Source) && !o.OwnsSource:
		return c.missing(o.Source)
	case slices.ContainsFunc(o.Sources, c.hasJustChanged):
		return c.pending("has yet to act on a new artifact of one of its sources")
	case source == nil || source.Suspended || source.Static || (c.Ignored != nil && c.Ignored(source.Ref)):
	case source.Ready.Status == model.False:
		return c.pending("is Ready on an old artifact of %s", source.Ref).DependingOn(verdict.Group(source.Ref))
	case c.IsBehind(o, source):
		return c.pending("has yet to act on %s of %s", source.Revision, source.Ref)
	}
	if o.Remote {
		return c.f.Pass("is Ready; its workloads are on another cluster, and were not judged")
	}
	return c.f.Pass("%s", strings.TrimSuffix("is Ready at "+o.Revision, " at "))
}

// heardFromLeader reports whether the process that leads now wrote the status.
func (c fluxCheck) heardFromLeader() bool {
	o, r := c.o, c.r
	if r.Leader == nil || !o.Written.Add(c.NodeSkew(r.Leader.Pod)).Before(r.Since) {
		return true
	}
	// These always write their status, though Kubernetes before 1.25 does not date each write.
	if o.Is(model.KindKustomization) || o.Is(model.KindHelmRelease) {
		return !o.LastReconciled().Before(r.Since)
	}
	// A source or a policy that has nothing to change does not, so there silence has to count.
	return o.Written.IsZero() || c.NodeNow(r.Leader.Pod).Sub(r.Since) >= timing.Retry
}
