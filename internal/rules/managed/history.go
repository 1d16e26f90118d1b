package managed

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

func (e *Set) history(ref model.Ref) []string {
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
		changed(what, e.before[o.Ref].Revision, e.attempted(o))
		changes = append(changes, e.changedArguments(o)...)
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

func (e *Set) parentOf(ref model.Ref) model.Ref {
	return cmp.Or(e.Parent(ref), e.before[ref].Parent)
}

// lineage returns an object and, if it is a release, the Kustomization that holds its values.
func (e *Set) lineage(o *model.FluxObject) []*model.FluxObject {
	if o == nil {
		return nil
	}
	if parent := e.Store.Flux(e.Parent(o.Ref)); parent != nil && o.Is(model.KindHelmRelease) && parent.Is(model.KindKustomization) {
		return []*model.FluxObject{o, parent}
	}
	return []*model.FluxObject{o}
}

// attempted is the revision that an object last tried, though some failures come before that is noted.
func (e *Set) attempted(o *model.FluxObject) string {
	if source := e.Store.Flux(o.Source); o.Is(model.KindKustomization) && source != nil && health.HasFailed(o.Ref, o.Ready) && !e.Cluster.HasYetToTry(o, source) {
		return source.Revision
	}
	return cmp.Or(o.Attempted, o.Revision)
}

func (e *Set) arguments() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, c := range e.Core {
		all[c.Name] = c.Spec.Flags
	}
	return all
}

// changedArguments compares those of an object's controller with the baseline's.
func (e *Set) changedArguments(o *model.FluxObject) (changes []string) {
	for _, c := range install.Named(e.Core, model.KindOf(o.Ref).Controller) {
		before, noted := e.Before.Arguments[c.Name]
		was, now := asArguments(before), asArguments(c.Spec.Flags)
		if gained := sets.List(now.Difference(was)); noted && len(gained) > 0 {
			changes = append(changes, c.Name+" gained "+strings.Join(gained, " "))
		}
		if lost := sets.List(was.Difference(now)); len(lost) > 0 {
			changes = append(changes, c.Name+" lost "+strings.Join(lost, " "))
		}
	}
	return changes
}

func asArguments(flags map[string]string) sets.Set[string] {
	arguments := sets.New[string]()
	for name, value := range flags {
		arguments.Insert(strings.TrimSuffix("--"+name+"="+value, "="))
	}
	return arguments
}

// ownSpecCodes are the faults of a Kustomization's own spec, which is in its parent's folder.
var ownSpecCodes = []*verdict.Code{cause.ObjectMissing, cause.DependencyCycle, cause.NotWatched, cause.ReferenceDenied, cause.ObjectVanished}

// originOf is where the faulty field is.
func (e *Set) originOf(f verdict.Finding) string {
	if file := e.commits.files[f.Subject]; file != "" && !f.Subject.Is(model.KindKustomization) {
		return file
	}
	inOwnSpec := slices.Contains(ownSpecCodes, f.Code) || strings.Contains(f.Message, "kustomization path not found")
	if parent := e.parentOf(f.Subject); inOwnSpec && parent.Name != "" {
		return e.Origin(parent)
	}
	return e.Origin(f.Subject)
}

// Origin is the folder of the nearest Kustomization.
func (e *Set) Origin(ref model.Ref) string {
	const generations = 5 // The workload of a chart's custom resource is four below its Kustomization.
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
