package estate

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Vanished requires that the Flux objects of the baseline still exist.
var Vanished = verdict.Rule[*Estate]{
	ID: "estate-vanished", Check: cause.Managed,
	Reads: access.ListFlux,
	Judge: func(e *Estate, r *verdict.Run) {
		r.Decorate = e.inContext
		for ref, was := range e.before {
			kind := model.KindOf(ref)
			o := e.Store.Flux(ref)
			// A release makes and deletes its own chart.
			generated := ref.Is(model.KindHelmChart) && was.Parent.Is(model.KindHelmRelease)
			if !kind.IsFlux() || generated || (o != nil && !o.Deleting) || !e.WasRead(ref) || e.LeftOut(ref) || e.wentWithIgnored(was) {
				continue
			}
			f := r.About(ref).WithCode(cause.ObjectVanished, "%s is gone", ref).DependingOn(e.LackingAPIs(kind.Controller)...)
			if was.State != model.WasWorking {
				f.Title = "it is gone"
			}
			switch parent := e.Store.Flux(was.Parent); {
			case parent == nil || parent.Deleting:
				f = f.DependingOn(verdict.Group(was.Parent))
			case parent.Ready.Status == model.True && !parent.Lists(ref):
				// It may be moving to another Kustomization, which takes a while.
				f = f.WithEvidence(was.Parent.String() + " applied it before, and no longer does")
			}
			r.Add(f)
		}
	},
}

// wentWithIgnored reports whether an object went with a parent whose removal the user allows.
func (e *Estate) wentWithIgnored(was model.BaselineObject) bool {
	for range len(e.before) {
		parent, known := e.before[was.Parent]
		if o := e.Store.Flux(was.Parent); !known || (o != nil && !o.Deleting) {
			break
		}
		if was = parent; e.Scope.Ignores(was.Ref) {
			return true
		}
	}
	return false
}

// weight lets only what worked before, or is new, fail the run. What worked, and
// is now held up by an older fault, did not break either.
func (e *Estate) weight(ref model.Ref) verdict.Weight {
	switch was, known := e.before[ref]; {
	case !known:
		return verdict.Required
	case was.State == model.WasWorking:
		return verdict.Inherited
	default:
		return verdict.Advisory
	}
}

// inContext adds to a fault how its object stood before, what has changed, and where it is kept.
func (e *Estate) inContext(f verdict.Finding) verdict.Finding {
	if f.Code == nil {
		return f
	}
	// Until the cluster is identified, an old fault would pass for a new one.
	if e.Want.HasBaseline && e.Before == nil {
		return f.WithStatus(verdict.Unknown).Tentative()
	}
	if f.Weight = e.weight(f.Subject); f.Status == verdict.Fail {
		f.Origin, f.History = e.Origin(f.Subject), e.history(f.Subject)
	}
	return f
}

func (e *Estate) history(ref model.Ref) []string {
	if e.Before == nil {
		return nil
	}
	was, known := e.before[ref]
	lines := []string{"It is new since the baseline"}
	if known {
		lines[0] = map[model.BaselineState]string{
			model.WasWorking: "It worked before", model.WasBroken: "It was broken before",
			model.WasInProgress: "It was still in progress at the baseline", model.WasSuspended: "It was suspended before",
		}[was.State]
	}
	var changes []string
	changed := func(what, from, to string) {
		if from != to && from != "" && to != "" {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", what, shortRevision(from), shortRevision(to)))
		}
	}
	changed("Flux", e.Before.FluxVersion, e.release)
	for _, o := range e.lineage(cmp.Or(e.Store.Flux(ref), e.Store.Flux(e.parentOf(ref)))) {
		what := "the revision"
		if o.Is(model.KindHelmRelease) {
			what = "the chart"
		}
		changed(what, e.before[o.Ref].Revision, cmp.Or(o.Attempted, o.Revision))
	}
	if len(changes) > 0 {
		lines[0] += ". Since then: " + strings.Join(changes, "; ")
	}
	if o := e.Store.Flux(ref); o != nil {
		for _, change := range e.Registry.Changes(profile.ParseVersion(e.Before.FluxVersion), profile.ParseVersion(e.release)) {
			if change.Touches(o.Kind, o.Fields) {
				lines = append(lines, change.Summary)
			}
		}
	}
	return lines
}

func (e *Estate) parentOf(ref model.Ref) model.Ref {
	return cmp.Or(e.Parent(ref), e.before[ref].Parent)
}

// lineage returns an object and, if it is a release, the Kustomization that holds its values.
func (e *Estate) lineage(o *model.FluxObject) []*model.FluxObject {
	if o == nil {
		return nil
	}
	if parent := e.Store.Flux(e.Parent(o.Ref)); parent != nil && o.Is(model.KindHelmRelease) && parent.Is(model.KindKustomization) {
		return []*model.FluxObject{o, parent}
	}
	return []*model.FluxObject{o}
}

// Origin is the folder of the nearest Kustomization.
func (e *Estate) Origin(ref model.Ref) string {
	const generations = 4 // A chart's workload is three below its Kustomization.
	for range generations {
		if o := e.Store.Flux(ref); o != nil && o.Is(model.KindKustomization) {
			return fmt.Sprintf("%s of %s %s", cmp.Or(o.Path, "./"), o.Source.Kind, o.Source.Name)
		}
		ref = e.parentOf(ref)
	}
	return ""
}

var longDigest = regexp.MustCompile(`(:[0-9a-f]{8})[0-9a-f]+$`)

func shortRevision(revision string) string { return longDigest.ReplaceAllString(revision, "$1") }
