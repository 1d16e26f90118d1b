package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// failure says why a Ready condition is False.
func (c fluxCheck) failure(ready model.Condition) verdict.Finding {
	o, source, row := c.o, c.source, reasonOf(c.o.Ref, ready)
	// No revision mends a refused reference.
	final := row.final && (row.code == cause.ReferenceDenied || source == nil || (source.Ready.Status == model.True && !c.HasYetToTry(o, source)))
	f := c.f.WithCode(row.code, "%s: %s", o.Ref, ready.Message).WithStatus(verdict.Fail).WithTitle(row.title).WithAdvice(row.advice).
		Tentative().PersistentIf(row.persistent).FinalIf(final || o.Stalled)
	switch row.code {
	case cause.WebhookUnavailable:
		webhook := FailedWebhook(ready.Message)
		return f.WithTitle("the API server cannot call the webhook " + webhook).DependingOn(WebhookGroup(webhook))
	case cause.ArtifactUnreachable:
		return f.DependingOn(c.sourceController()...).DependingOn(verdict.Group(o.Source)).
			WithKubectl(o.Source.Namespace, "get", strings.ToLower(o.Source.Kind)+"/"+o.Source.Name, "-o", "jsonpath={.status.artifact.url}")
	case cause.APINotServed:
		return withGoneAPI(f, o, ready.Message)
	}
	if o.Unreleased != "" && o.Unreleased != ready.Message {
		f = f.WithEvidence(o.Unreleased)
	}
	switch account := deniedAccount.FindStringSubmatch(ready.Message); {
	case c.AwaitsIndex(o, source):
		return f.WithEvidence(fmt.Sprintf("%s has not fetched its index since; it does so every %s", source.Ref, source.Interval)).Tentative()
	case row.code != cause.ApplyFailed && row.code != cause.ReleaseFailed:
		return f
	case account != nil:
		chosenBy := "its spec.serviceAccountName"
		if o.ServiceAccount == "" {
			chosenBy = model.KindOf(o.Ref).Controller + "'s --default-service-account"
		}
		return f.WithTitle("its ServiceAccount lacks a permission").PersistentIf(f.Settles == verdict.Never).
			WithAdvice(fmt.Sprintf("It applies as the ServiceAccount %s/%s, which %s chose. Grant that the permission, or choose another.", account[1], account[2], chosenBy))
	default:
		return f.PersistentIf(f.Settles == verdict.Never && model.DeniedByAdmission(ready.Message))
	}
}

var deniedAccount = regexp.MustCompile(`User \\?"system:serviceaccount:([^:"]+):([^"\\]+)\\?" cannot`)

// AwaitsIndex reports whether a chart was looked for in an index that is due to be fetched again. repository may be nil.
func (s *Cluster) AwaitsIndex(chart, repository *model.FluxObject) bool {
	return chart.Ready.Reason == "InvalidChartReference" && repository != nil && repository.Is(model.KindHelmRepository) && !repository.Static &&
		!repository.Written.After(chart.Ready.Since) && s.Now.Sub(chart.Ready.Since) < repository.Interval+timing.Retry
}

// withGoneAPI names the version that an object was applied at. If there is none,
// the kind is new, and its CRD may be on its way.
func withGoneAPI(f verdict.Finding, o *model.FluxObject, message string) verdict.Finding {
	for _, entry := range o.Entries() {
		if strings.HasPrefix(message, entry.Kind+"/") || strings.Contains(message, `kind "`+entry.Kind+`"`) {
			return f.WithEvidence(fmt.Sprintf("%s was last applied as %s", entry.Ref, entry.GroupVersionKind().GroupVersion())).Final()
		}
	}
	return f
}

func (c fluxCheck) sourceController() []verdict.Group {
	if c.source == nil {
		return nil
	}
	return []verdict.Group{verdict.Group(c.Reconcilers.Of(c.source).Deployment)}
}

// waiting follows an object that waits to what it waits for.
func (c fluxCheck) waiting(ready model.Condition) verdict.Finding {
	o := c.o
	if c.cycles == nil {
		c.cycles = findCycles(c.Store)
	}
	if c.cycles.Has(o.Ref) {
		return c.f.WithCode(cause.DependencyCycle, "%s depends on %s", o.Ref, o.DependsOn[slices.IndexFunc(o.DependsOn, c.cycles.Has)])
	}
	if c.lastRunWorked() {
		return c.f.Pass("is Ready at %s, and its next routine reconcile waits for a dependency", o.Revision)
	}
	f, awaited := c.pending("waits: %s", ready.Message), o.DependsOn
	if ready.Reason != model.ReasonDependencyNotReady || len(awaited) == 0 {
		f, awaited = f.DependingOn(c.sourceController()...), []model.Ref{o.Source}
	}
	for _, ref := range awaited {
		switch other := c.Store.Flux(ref); {
		case c.Store.IsAbsent(ref) && (ref != o.Source || !o.OwnsSource):
			return c.missing(ref)
		case other != nil && other.Suspended:
			f = f.WithEvidence(ref.String() + " is suspended").DependingOn(verdict.Group(ref))
		case other != nil:
			f = f.DependingOn(verdict.Group(ref))
		}
	}
	return f
}

// lastRunWorked reports whether a Kustomization waits only to apply again what the present leader has applied.
// With short intervals, some dependent always finds its dependency in a reconcile of its own.
func (c fluxCheck) lastRunWorked() bool {
	o := c.o
	if o.Ready.Reason != model.ReasonDependencyNotReady || o.NewSpec || o.Requested != o.Handled || len(o.History) == 0 || c.source == nil || c.isBlocked() {
		return false
	}
	last := o.History[0]
	return last.Status == model.ReasonSucceeded && !last.At.Before(c.r.Since) && last.Revision == o.Revision && !c.IsBehind(o, c.source)
}

// isBlocked reports whether the source or a dependency is in a state that waiting does not end.
func (c fluxCheck) isBlocked() bool {
	return slices.ContainsFunc(append(slices.Clip(c.o.DependsOn), c.o.Source), func(ref model.Ref) bool {
		other := c.Store.Flux(ref)
		return c.Store.IsAbsent(ref) || (other != nil && (HasFailed(ref, other.Ready) || (other.Suspended && ref != c.o.Source)))
	})
}

// missing is for an object whose source or dependency does not exist. Whatever should apply that may be at fault.
func (c fluxCheck) missing(absent model.Ref) verdict.Finding {
	return c.f.WithCode(cause.ObjectMissing, "%s needs %s, which does not exist", c.o.Ref, absent).DependingOn(verdict.Group(absent)).
		WithTitle("its source or a dependency does not exist").WithAdvice("Create it, or correct the reference.").
		WithEvidence(c.namesakes(absent)...).PersistentIf(c.SeesProviders)
}

// namesakes tells of the objects that a reference may have been meant for.
func (c fluxCheck) namesakes(absent model.Ref) (lines []string) {
	isSource := func(ref model.Ref) bool { return model.KindOf(ref).Family == model.FamilySources }
	for _, other := range c.Store.FluxObjects {
		if other.Name == absent.Name && other.Ref != c.o.Ref && isSource(other.Ref) == isSource(absent) {
			lines = append(lines, other.String()+" has that name, but another kind or namespace")
		}
	}
	return lines[:min(len(lines), shownLines)]
}

// failedDependencies are those that would stop the object's next reconcile. Any other cannot excuse it from one.
func (c fluxCheck) failedDependencies() (groups []verdict.Group) {
	for _, ref := range c.o.DependsOn {
		if other := c.Store.Flux(ref); other != nil && other.Ready.Status == model.False {
			groups = append(groups, verdict.Group(ref))
		}
	}
	return groups
}

// leaderLog returns the lines since a time, if that is long enough ago for the leader to have got to the object.
func (c fluxCheck) leaderLog(since time.Time) []model.LogLine {
	leader := c.r.Leader
	if leader == nil || c.NodeNow(leader.Pod).Sub(since) < timing.Queue {
		return nil
	}
	return LinesSince(ptr.Deref(c.LogsOf(c.Run, leader.Pod, leader.Container.Name).Current, model.Log{}).Lines, since)
}

// loggedFailure finds the reason of a controller that fails without changing the status.
func (c fluxCheck) loggedFailure() (verdict.Finding, bool) {
	o, leader := c.o, c.r.Leader
	for _, line := range slices.Backward(c.leaderLog(c.r.Since)) {
		text, failed := strings.CutPrefix(line.Text, "Reconciler error: ")
		if !failed || line.Object != o.Namespace+"/"+o.Name || line.At.Before(o.Written.Add(c.NodeSkew(leader.Pod))) {
			continue
		}
		code := reasonOf(o.Ref, model.Condition{Message: text}).code
		if model.DeniedByAdmission(text) {
			code = cause.AdmissionDenied
		}
		// One error can be a conflict that the next try gets past.
		return c.f.WithCode(code, "%s, in the log of %s: %s", o.Ref, leader.Pod.Name, text).TentativeIf(code != cause.ReferenceDenied).
			DependingOn(verdict.Group(c.r.Deployment)).WithCommand(LogsCommand(leader.Pod, leader.Container, false)...), true
	}
	return c.f, false
}

// stuckDownload reads the log for a Kustomization that stays in progress: a failing download
// is retried for minutes before the status shows it. A healthy start fails once too.
func (c fluxCheck) stuckDownload() (verdict.Finding, bool) {
	o := c.o
	if !o.Is(model.KindKustomization) || o.CheckingHealth {
		return c.f, false
	}
	failures := slices.DeleteFunc(c.leaderLog(o.Ready.Since), func(line model.LogLine) bool {
		return !strings.HasPrefix(line.Text, "request failed") || (line.Object != "" && line.Object != o.Namespace+"/"+o.Name)
	})
	if len(failures) < 2 {
		return c.f, false
	}
	return c.failure(model.Condition{Message: failures[len(failures)-1].Text}).Likely(), true
}
