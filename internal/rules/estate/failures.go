package estate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// logDelay is how long a new leader is left to get through its queue before its log is read.
const logDelay = 5 * time.Second

// Each controller has its own word for a source that has nothing to offer yet.
var sourceReasons = []string{"SourceNotReady", "NoSourceArtifact", "SourceUnavailable", "GitRepositoryNotAvailable", "HealthCheckCanceled"}

func waitsItsTurn(ready snapshot.Condition) bool {
	return ready.Reason == fluxapi.ReasonDependencyNotReady || slices.Contains(sourceReasons, ready.Reason) || flux.AwaitsSource(ready.Message)
}

func helmActionFailed(ready snapshot.Condition) bool {
	return slices.Contains([]string{"InstallFailed", "UpgradeFailed"}, ready.Reason)
}

// judgeFailure says why an object's Ready condition is False.
func (e exam) judgeFailure(f verdict.Finding, o *snapshot.FluxObject, r flux.Reconciler, ready snapshot.Condition) verdict.Finding {
	has := func(code *verdict.Code) verdict.Finding {
		return f.Has(code, "%s: %s", o.Ref, ready.Message).SettlingIf(o.Stalled, verdict.Quickly)
	}
	switch webhook := flux.FailedWebhook(ready.Message); {
	case waitsItsTurn(ready):
		return e.judgeWait(f, o, r, ready)
	case ready.Reason == fluxapi.ReasonAccessDenied:
		return has(cause.ReferenceDenied)
	case webhook != "":
		f = has(cause.WebhookUnavailable).As(verdict.Fail).DependingOn(e.behindWebhook(webhook)...)
		f.Title = "the API server cannot call the webhook " + webhook
		return f
	case o.Source.Name != "" && flux.DownloadFailed(ready.Message):
		return has(cause.ArtifactUnreachable).DependingOn(e.ReconcilerOf(&o.SyncObject, profile.SourceController).Group)
	case flux.KindNotServed(ready.Message):
		return withGoneAPI(has(cause.APINotServed), o, ready.Message)
	case o.Kind == fluxapi.HelmRelease && o.Unreleased != "" && o.Unreleased != ready.Message:
		return has(cause.ReleaseFailed).WithEvidence(o.Unreleased)
	case o.Kind == fluxapi.HelmRelease:
		return has(cause.ReleaseFailed)
	case o.Kind != fluxapi.Kustomization:
		return has(cmp.Or(flux.FetchFailure(ready), cause.SyncFailed))
	case ready.Reason == fluxapi.ReasonHealthCheckFailed:
		return has(cause.WorkloadUnhealthy).As(verdict.Fail)
	}
	code := cause.ApplyFailed
	if slices.Contains([]string{"BuildFailed", "ArtifactFailed", "InvalidCELExpression", "FeatureGateDisabled"}, ready.Reason) {
		code = cause.BuildFailed
	}
	source := e.objects[o.Source]
	return has(code).SettlingIf(source != nil && flux.Hopeless(&o.SyncObject, &source.SyncObject), verdict.Quickly)
}

// judgeWait follows an object that waits to what it waits for.
func (e exam) judgeWait(f verdict.Finding, o *snapshot.FluxObject, r flux.Reconciler, ready snapshot.Condition) verdict.Finding {
	if e.cycles.Has(o.Ref) {
		waitsFor := slices.DeleteFunc(slices.Clone(o.DependsOn), func(ref evidence.Ref) bool { return !e.cycles.Has(ref) })
		return f.Has(cause.DependencyCycle, "%s depends on %s", o.Ref, waitsFor[0])
	}
	awaited := o.DependsOn
	if ready.Reason != fluxapi.ReasonDependencyNotReady || len(awaited) == 0 {
		awaited = []evidence.Ref{o.Source}
	}
	f = f.Has(cause.ReconcilePending, "%s: %s", o.Ref, ready.Message).DependingOn(r.Group)
	for _, ref := range awaited {
		switch other := e.objects[ref]; {
		case other == nil && ref.Name != "" && e.wasRead(ref) && (ref != o.Source || !o.OwnsSource):
			return e.missing(f, o, ref)
		case other != nil && other.Suspended:
			f = f.WithEvidence(ref.String() + " is suspended")
		case other != nil && (!e.isRoot(ref) || other.Ready.Status != snapshot.True):
			f = f.DependingOn(e.groupOf(ref))
		}
	}
	return f
}

// missing is for an object whose source or dependency does not exist. Whatever should apply that may be at fault.
func (e exam) missing(f verdict.Finding, o *snapshot.FluxObject, absent evidence.Ref) verdict.Finding {
	f = f.Has(cause.ObjectMissing, "%s needs %s, which does not exist", o.Ref, absent).DependingOn(e.groupOf(absent)).DependingOn(e.LackingAPIs(profile.SourceController)...)
	f.Title = "its source or a dependency does not exist"
	return f.WithAdvice("Create it, or correct the reference.")
}

// behindWebhook returns the webhook's group, and those of the workloads named like its Service.
func (e exam) behindWebhook(name string) []verdict.Group {
	groups := []verdict.Group{flux.WebhookGroup(name)}
	for _, w := range e.Webhooks.Value {
		if w.Name == name {
			groups = append(groups, verdict.Group{Kind: evidence.KindDeployment, Namespace: w.Service.Namespace, Name: w.Service.Name})
		}
	}
	return groups
}

// withGoneAPI names the version that an object was applied at. If there is none,
// the kind is new, and its CRD may be on its way.
func withGoneAPI(f verdict.Finding, o *snapshot.FluxObject, message string) verdict.Finding {
	f = flux.AsUnservedKind(f)
	for _, entry := range o.Entries() {
		if strings.HasPrefix(message, entry.Kind+"/") || strings.Contains(message, `kind "`+entry.Kind+`"`) {
			return f.WithEvidence(fmt.Sprintf("%s was last applied as %s", entry.Ref, entry.GroupVersionKind().GroupVersion())).Settling(verdict.Quickly)
		}
	}
	return f.TentativeIf(!o.Stalled)
}

// loggedFailure finds the reason of a controller that fails without changing the status.
func (e exam) loggedFailure(f verdict.Finding, o *snapshot.FluxObject, r flux.Reconciler) (verdict.Finding, bool) {
	if r.Leader == nil || e.Scene.NodeNow(r.Leader.Pod).Sub(r.Since) < logDelay {
		return f, false
	}
	pod := r.Leader.Pod
	log := e.Scene.LogsOf(e.Run, pod, r.Leader.Container.Name).Current
	if log == nil {
		return f, false
	}
	for _, line := range slices.Backward(log.Lines) {
		text, failed := strings.CutPrefix(line.Text, "Reconciler error: ")
		if !failed || line.Object != o.Namespace+"/"+o.Name || line.At.Before(o.Written.Add(e.Scene.NodeSkew(pod))) {
			continue
		}
		code := flux.FetchFailure(snapshot.Condition{Message: text})
		switch {
		case strings.Contains(text, "cross-namespace"):
			code = cause.ReferenceDenied
		case evidence.DeniedByAdmission(text):
			code = cause.AdmissionDenied
		case code != cause.ControllerForbidden && o.Kind == fluxapi.HelmRelease:
			code = cause.ReleaseFailed
		}
		// One error can be a conflict that the next try gets past.
		return f.Has(cmp.Or(code, cause.SyncFailed), "%s, in the log of %s: %s", o.Ref, pod.Name, text).TentativeIf(code != cause.ReferenceDenied).
			DependingOn(r.Group).Run(workload.LogsCommand(pod, r.Leader.Container, false)...), true
	}
	return f, false
}
