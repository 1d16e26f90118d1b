package estate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Vanished requires that the Flux objects of the baseline still exist.
var Vanished = verdict.Rule[*Estate]{
	ID: "estate-vanished", Check: cause.Managed,
	Reads: fluxapi.Lists(),
	Judge: func(e *Estate, r *verdict.Run) {
		r.Amend = e.inContext
		for ref, was := range e.before {
			kind, isFluxKind := fluxapi.Named(ref.Kind)
			o := e.objects[ref]
			// A release makes and deletes its own chart.
			generated := ref.Kind == fluxapi.HelmChart && was.Parent.Kind == fluxapi.HelmRelease
			if !isFluxKind || generated || (o != nil && !o.Deleting) || !e.wasRead(ref) || e.LeftOut(ref) || e.wentWithIgnored(was) {
				continue
			}
			f := r.About(ref).Has(cause.ObjectVanished, "%s is gone", ref).DependingOn(e.LackingAPIs(kind.Controller)...)
			if was.State != baseline.Working {
				f.Title = "it is gone"
			}
			switch parent := e.objects[was.Parent]; {
			case parent == nil || parent.Deleting:
				f = f.DependingOn(verdict.Group(was.Parent))
			case parent.Ready.Status == snapshot.True && !slices.ContainsFunc(parent.Entries(), func(entry snapshot.Entry) bool { return entry.Ref == ref }):
				// It may be moving to another Kustomization, which takes a while.
				f = f.WithEvidence(was.Parent.String() + " applied it before, and no longer does")
			}
			r.Add(f)
		}
	},
}

// wentWithIgnored reports whether an object went with a parent whose removal the user allows.
func (e *Estate) wentWithIgnored(was baseline.Object) bool {
	for range len(e.before) {
		parent, known := e.before[was.Parent]
		if o := e.objects[was.Parent]; !known || (o != nil && !o.Deleting) {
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
func (e *Estate) weight(ref evidence.Ref) verdict.Weight {
	switch was, known := e.before[ref]; {
	case !known:
		return verdict.Required
	case was.State == baseline.Working:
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
		return f.As(verdict.Unknown).TentativeIf(true)
	}
	if f.Weight = e.weight(f.Subject); f.Status == verdict.Fail {
		f.Origin, f.History = e.Origin(f.Subject), e.history(f.Subject)
	}
	return f
}

func (e *Estate) history(ref evidence.Ref) []string {
	if e.Before == nil {
		return nil
	}
	was, known := e.before[ref]
	lines := []string{"It is new since the baseline"}
	if known {
		lines[0] = map[baseline.State]string{
			baseline.Working: "It worked before", baseline.Broken: "It was broken before",
			baseline.InProgress: "It was still in progress at the baseline", baseline.Suspended: "It was suspended before",
		}[was.State]
	}
	var changes []string
	changed := func(what, from, to string) {
		if from != to && from != "" && to != "" {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", what, shortRevision(from), shortRevision(to)))
		}
	}
	changed("Flux", e.Before.FluxVersion, e.release)
	for _, o := range e.lineage(cmp.Or(e.objects[ref], e.objects[e.parentOf(ref)])) {
		what := "the revision"
		if o.Kind == fluxapi.HelmRelease {
			what = "the chart"
		}
		changed(what, e.before[o.Ref].Revision, cmp.Or(o.Attempted, o.Revision))
	}
	if len(changes) > 0 {
		lines[0] += ". Since then: " + strings.Join(changes, "; ")
	}
	if o := e.objects[ref]; o != nil {
		for _, change := range e.Registry.Changes(profile.ParseVersion(e.Before.FluxVersion), profile.ParseVersion(e.release)) {
			if change.Touches(o.Kind, o.Fields) {
				lines = append(lines, change.Summary)
			}
		}
	}
	return lines
}

func (e *Estate) parentOf(ref evidence.Ref) evidence.Ref {
	return cmp.Or(e.parents[ref], e.before[ref].Parent)
}

// lineage returns an object and, if it is a release, the Kustomization that holds its values.
func (e *Estate) lineage(o *snapshot.FluxObject) []*snapshot.FluxObject {
	if o == nil {
		return nil
	}
	if parent := e.objects[e.parents[o.Ref]]; parent != nil && o.Kind == fluxapi.HelmRelease && parent.Kind == fluxapi.Kustomization {
		return []*snapshot.FluxObject{o, parent}
	}
	return []*snapshot.FluxObject{o}
}

// Origin is the folder of the nearest Kustomization.
func (e *Estate) Origin(ref evidence.Ref) string {
	const generations = 4 // A chart's workload is three below its Kustomization.
	for range generations {
		if o := e.objects[ref]; o != nil && o.Kind == fluxapi.Kustomization {
			return fmt.Sprintf("%s of %s %s", cmp.Or(o.Path, "./"), o.Source.Kind, o.Source.Name)
		}
		ref = e.parentOf(ref)
	}
	return ""
}

var longDigest = regexp.MustCompile(`(:[0-9a-f]{8})[0-9a-f]+$`)

func shortRevision(revision string) string { return longDigest.ReplaceAllString(revision, "$1") }
