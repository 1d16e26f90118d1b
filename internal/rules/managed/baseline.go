package managed

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Baseline returns what a later run should compare with.
func (e *Set) Baseline(out *verdict.Outcome) model.Baseline {
	noted := model.Baseline{
		ClusterID: e.Identity.Value, FluxVersion: e.release, NotesFaults: true, NotesRouting: true, ReadAt: e.ServerTime,
		Arguments: e.arguments(), Objects: []model.BaselineObject{},
	}
	for _, denied := range e.Denied {
		noted.Unlisted = append(noted.Unlisted, model.Ref{Group: denied.Of.Group, Kind: denied.Of.Kind})
	}
	for _, s := range e.Statuses(out) {
		if s.State == Ignored {
			continue
		}
		object := model.BaselineObject{Ref: s.Ref, State: s.saved, Parent: e.Parent(s.Ref), Fault: s.fault, Denied: e.denials[s.Ref].before}
		if o := e.Get(s.Ref); o != nil {
			object.Version = o.Version()
		}
		if o := e.Store.Flux(s.Ref); o != nil {
			object.Revision, object.Generation, object.Repositories = cmp.Or(o.Attempted, o.Revision), o.Generation, o.Repositories
			for _, entry := range o.Entries() {
				object.Inventory = append(object.Inventory, entry.Ref)
			}
		}
		noted.Objects = append(noted.Objects, object)
	}
	return noted
}

// Timeliness keeps a baseline that was taken after the change from excusing what the change broke.
var Timeliness = verdict.Rule[*Set]{
	ID: "managed-timeliness", Check: cause.Managed, Stage: verdict.Conclude,
	Judge: func(e *Set, r *verdict.Run) {
		if e.Before == nil || !e.Before.NotesFaults || !slices.ContainsFunc(e.Before.Objects, func(was model.BaselineObject) bool { return e.Arrival.Reached(was.Revision) }) {
			return
		}
		for subject, root := range r.Excused() {
			if _, noted := e.before[subject]; noted && root.Subject == subject {
				f := r.About(subject).WithCode(cause.ExpectationUnverifiable, "%s: %s", root.Code, root.Message).Final()
				f.Group = verdict.Topic("the baseline")
				r.Add(f.WithTitle("the baseline was taken at the expected revision, so it cannot tell whether this fault is older").
					WithAdvice("Use a baseline from before the change, or --since."))
			}
		}
	},
}

// weight lets a baseline excuse a fault, not an object. A new fault is as required as its root cause.
func (e *Set) weight(f verdict.Finding) verdict.Weight {
	was, known := e.before[f.Subject]
	switch {
	// With no baseline, the commits tell: what they leave alone cannot have been broken by them.
	case e.Before == nil && e.Want.Change.HasSince() && (!e.affectedByChange(f.Subject) || e.isOlderThanCommits(f)):
		return verdict.Advisory
	case e.Before == nil && e.Want.Change.HasSince() && !e.commits.written.Has(f.Subject):
		return max(f.Weight, verdict.Inherited)
	case e.Before == nil:
		return verdict.Required
	case model.KindOf(f.Subject).Routes && !e.Before.NotesRouting && !e.affectedByChange(f.Subject):
		return verdict.Advisory
	case !known && e.couldNote(f.Subject):
		return verdict.Required
	case !known, !e.Before.NotesFaults && was.State != model.WasWorking, e.isSameFault(f, was):
		return verdict.Advisory
	default:
		return max(f.Weight, verdict.Inherited)
	}
}

// couldNote reports whether the baseline would hold an object if that had existed.
func (e *Set) couldNote(ref model.Ref) bool {
	parent := e.parentOf(ref)
	if e.Before.NotesFaults {
		return !slices.Contains(e.Before.Unlisted, model.Ref{Group: ref.Group, Kind: ref.Kind}) &&
			!slices.Contains(e.Before.Unlisted, model.Ref{Group: parent.Group, Kind: parent.Kind})
	}
	kind := model.KindOf(ref)
	return kind.Required && (kind.IsFlux() || parent.Name == "" || model.KindOf(parent).Required)
}

// crashCodes are names for one fault, by what its log and its last exit happen to show, or by whether it runs just now.
var crashCodes = sets.New(cause.StabilityUnproven.Name, cause.CrashLooping.Name, cause.OutOfMemory.Name, cause.BadArgument.Name, cause.APINotServed.Name, cause.KubernetesIncompatible.Name)

// isSameFault also takes a new spec that still fails for a new fault: whatever changed it does not work.
func (e *Set) isSameFault(f verdict.Finding, was model.BaselineObject) bool {
	o := e.Get(f.Subject)
	if was.Fault.Subject != f.Subject || (o != nil && o.Version() != was.Version) {
		return false
	}
	if o != nil && o.Workload != nil && (f.Code == cause.RolloutIncomplete || crashCodes.HasAll(f.Code.Name, was.Fault.Code)) {
		return true
	}
	return f.Code.Name == was.Fault.Code
}

// inContext adds to a fault how its object stood before, what has changed, and where it is kept.
func (e *Set) inContext(f verdict.Finding) verdict.Finding {
	if f.Code == nil {
		return f
	}
	// Until the cluster is identified, an old fault would pass for a new one.
	if e.Want.HasBaseline && e.Before == nil {
		return f.WithStatus(verdict.Unknown).Tentative()
	}
	if f.Weight = e.weight(f); f.Status == verdict.Fail {
		f.Origin, f.History = e.originOf(f), e.history(f.Subject)
		return e.withForesight(f)
	}
	return f
}
