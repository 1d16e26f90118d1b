package watch

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Decision shares a judgement out among revisions. One passes only if it was the latest of its source
// throughout a run that passed. One fails only if it brought a fault, or still carries one. The rest are inconclusive.
type Decision struct {
	*Judgement
	// Verdict is the judgement's, unless that is a failure which none of the revisions can have brought.
	Verdict string
	// Revisions each have their own verdict.
	Revisions []model.Revision
	// blamed has the sources whose revisions brought a fault.
	blamed map[model.Fault][]model.Ref
	// unrelated are the faults that none of the revisions can have brought.
	unrelated []model.Fault
	// apart is set if the faults of other changes were left out.
	apart bool
}

// decide takes the revisions that a run was on, and those that came while it went on.
func (l *Ledger) decide(j *Judgement, revisions, later []model.Revision) *Decision {
	d := &Decision{Judgement: j, Verdict: j.Verdict, Revisions: slices.Clone(revisions), blamed: map[model.Fault][]model.Ref{}}
	suspected := false
	for _, f := range j.Faults {
		// A later revision may have brought it, or be about to mend it.
		if !f.Certain || len(among(later, f.Sources)) > 0 {
			continue
		}
		suspects, certain := l.suspects(f, j.Root, current(revisions))
		if certain {
			d.blamed[f.Fault] = sourcesOf(suspects)
		}
		if suspected = suspected || len(suspects) > 0; len(suspects) == 0 && len(later) == 0 {
			d.unrelated = append(d.unrelated, f.Fault)
		}
	}
	if d.Verdict == Fail && !suspected {
		d.Verdict = Inconclusive
	}
	d.share()
	return d
}

// decideApart is for a run that was given only the change of one commit, so that what it reaches is that commit's.
func decideApart(j *Judgement, revisions []model.Revision) *Decision {
	d := &Decision{Judgement: j, Verdict: j.Verdict, Revisions: slices.Clone(revisions), blamed: map[model.Fault][]model.Ref{}, apart: true}
	for _, f := range j.Faults {
		if f.Certain && f.Reach == Reaches {
			d.blamed[f.Fault] = sourcesOf(revisions)
		}
	}
	if d.Verdict == Fail && len(d.blamed) == 0 {
		d.Verdict = Inconclusive
	}
	d.share()
	return d
}

func (d *Decision) share() {
	for i, r := range d.Revisions {
		switch {
		case !r.Superseded && d.Verdict == Pass:
			d.Revisions[i].Verdict = Pass
		case !r.Superseded && len(d.faultsOf(r)) > 0:
			d.Revisions[i].Verdict = Fail
		default:
			d.Revisions[i].Verdict = Inconclusive
		}
	}
}

// suspects returns the revisions that may have brought a fault, and whether it is certain that they did.
func (l *Ledger) suspects(f Fault, root model.Ref, revisions []model.Revision) (_ []model.Revision, certain bool) {
	if carriers := among(revisions, l.Blamed[f.Subject.String()]); len(carriers) > 0 {
		return withSameCommit(carriers, revisions), true
	}
	commits, others := splitCommits(revisions)
	own, ownOthers := among(commits, f.Sources), among(others, f.Sources)
	// A new release of Flux can break anything.
	upgrades := slices.DeleteFunc(slices.Clone(others), func(r model.Revision) bool { return r.Of.Is(model.KindHelmChart) })
	switch {
	// Only the files can show that a removal was not meant, or that the change is for an object.
	case f.Reach != Reaches && (f.Code == cause.ObjectVanished.Name || f.Code == cause.NotDelivered.Name):
		return nil, false
	case f.Reach == DoesNotReach && len(upgrades) == 0, len(commits) == 0:
		others = slices.Concat(ownOthers, upgrades)
		return others, len(others) > 0
	case len(own) > 0:
		commits = own
	case len(ownOthers) > 0:
		return ownOthers, true
	// With no files to tell, only the root's commits are taken to affect what other sources bring.
	case f.Reach == MayReach:
		commits = among(commits, []model.Ref{root})
	}
	return withSameCommit(commits, revisions), len(byCommit(commits)) == 1
}

// splitCommits sets apart the revisions of charts and controllers, which have no status of their own.
func splitCommits(revisions []model.Revision) (commits, others []model.Revision) {
	for _, r := range revisions {
		if slices.Contains(model.SyncKinds, model.KindOf(r.Of)) {
			commits = append(commits, r)
		} else {
			others = append(others, r)
		}
	}
	return commits, others
}

// byCommit groups revisions. An ExternalArtifact that names no commit is made from the others, if there are any.
func byCommit(revisions []model.Revision) (groups [][]model.Revision) {
	var derived []model.Revision
	for _, r := range revisions {
		switch i := slices.IndexFunc(groups, func(group []model.Revision) bool { return commitOf(group[0]) == commitOf(r) }); {
		case r.Of.Is(model.KindExternalArtifact) && r.Commit == "":
			derived = append(derived, r)
		case i >= 0:
			groups[i] = append(groups[i], r)
		default:
			groups = append(groups, []model.Revision{r})
		}
	}
	switch {
	case len(derived) == 0:
	case len(groups) == 1:
		groups[0] = append(groups[0], derived...)
	default:
		groups = append(groups, derived)
	}
	return groups
}

func withSameCommit(some, all []model.Revision) []model.Revision {
	return slices.DeleteFunc(slices.Clone(all), func(r model.Revision) bool {
		return !slices.ContainsFunc(some, func(s model.Revision) bool { return s.Of == r.Of || (s.Commit != "" && s.Commit == r.Commit) })
	})
}

func among(revisions []model.Revision, sources []model.Ref) []model.Revision {
	return slices.DeleteFunc(slices.Clone(revisions), func(r model.Revision) bool { return !slices.Contains(sources, r.Of) })
}

func sourcesOf(revisions []model.Revision) (sources []model.Ref) {
	for _, r := range revisions {
		sources = append(sources, r.Of)
	}
	return sources
}

// faultsOf returns the faults that are blamed on a revision's source.
func (d *Decision) faultsOf(r model.Revision) []Fault {
	return slices.DeleteFunc(slices.Clone(d.Faults), func(f Fault) bool { return !slices.Contains(d.blamed[f.Fault], r.Of) })
}

// isUnapplied reports whether a revision failed before all of it was applied.
func (d *Decision) isUnapplied(r model.Revision) bool {
	return slices.ContainsFunc(d.faultsOf(r), func(f Fault) bool {
		return d.Undelivered.Has(f.Subject) || (f.Subject.Is(model.KindKustomization) && !d.Removed.Has(f.Subject) && !d.Suspended.Has(f.Subject))
	})
}

// blamedObjects adds what a fault holds up, which may be the root cause next time, and what a failed source has under way.
func (d *Decision) blamedObjects() map[string][]model.Ref {
	objects := map[string][]model.Ref{}
	failed := slices.DeleteFunc(current(d.Revisions), func(r model.Revision) bool { return r.Verdict != Fail })
	for _, f := range d.Faults {
		if sources := sourcesOf(among(failed, f.Sources)); !f.Certain && len(sources) > 0 {
			objects[f.Subject.String()] = sources
		}
	}
	for _, o := range d.After.Objects {
		if sources := d.blamed[o.Fault]; len(sources) > 0 {
			objects[o.String()] = sources
		}
	}
	for f, sources := range d.blamed {
		objects[f.Subject.String()] = sources
	}
	return objects
}

// sighting is a new fault, seen while one revision was all that had come from its source.
type sighting struct {
	revision model.Revision
	fault    Fault
}

// sightings takes a reading from the middle of a run.
func (l *Ledger) sightings(j *Judgement) (all []sighting) {
	for _, f := range j.Faults {
		if _, carried := l.Blamed[f.Subject.String()]; !f.Failing || carried || f.Signature == "" {
			continue
		}
		suspects, certain := l.suspects(f, j.Root, current(l.Pending()))
		for _, r := range suspects {
			if certain && len(among(l.Open, []model.Ref{r.Of})) == 1 {
				all = append(all, sighting{r, f})
			}
		}
	}
	return all
}

// confirm fails a superseded revision if a fault that it was seen to bring has become certain since, with nothing applied in between.
func (d *Decision) confirm(sightings []sighting) {
	for _, s := range sightings {
		i := slices.IndexFunc(d.Revisions, func(r model.Revision) bool { return r.Of == s.revision.Of && r.Name == s.revision.Name })
		if i >= 0 && slices.ContainsFunc(d.faultsOf(s.revision), func(f Fault) bool { return f.Fault == s.fault.Fault && f.Signature == s.fault.Signature }) {
			d.Revisions[i].Verdict = Fail
		}
	}
}
