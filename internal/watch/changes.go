package watch

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/artifact"
)

// fetchArtifacts has both sides of each pending change at hand, and the earlier side of any next one.
// A change is judged without them too, so a failure is only a warning.
func (w *Watcher) fetchArtifacts(ctx context.Context) {
	var wanted []model.Artifact
	for _, r := range current(w.ledger.Pending()) {
		wanted = append(wanted, w.ledger.Artifacts[r.Of.String()], r.Base)
	}
	for _, subject := range slices.Sorted(maps.Keys(w.ledger.Artifacts)) {
		wanted = append(wanted, w.ledger.Artifacts[subject])
	}
	warning := ""
	if err := w.artifacts.Keep(ctx, slices.DeleteFunc(wanted, func(a model.Artifact) bool { return a.Digest == "" })); err != nil && ctx.Err() == nil {
		// A role that lacks the right would otherwise fill the log.
		if warning = err.Error(); warning != w.artifactWarning {
			w.Warn(OperationFetch, err)
		}
	}
	w.artifactWarning = warning
}

// changes returns the files of every source before and after some revisions, as far as
// they are at hand, and whether that is so for each revision. It is nil if none is.
func (w *Watcher) changes(revisions []model.Revision, survey *model.Survey) (_ map[model.Ref]artifact.Change, complete bool) {
	commits, _ := splitCommits(current(revisions))
	changes, complete := map[model.Ref]artifact.Change{}, true
	for _, r := range commits {
		change, known := w.artifacts.Change(r.Base, survey.Artifacts[r.Of])
		if known && (r.Base.Digest != "" || r.Previous == "") {
			changes[r.Of] = change
		} else {
			complete = false
		}
	}
	if len(changes) == 0 {
		return nil, false
	}
	for ref, latest := range survey.Artifacts {
		own, known := w.artifacts.Change(latest, latest)
		if !known || len(among(commits, []model.Ref{ref})) > 0 {
			continue
		}
		// A second source of the same repository may fetch a commit much later. The first one's files show whether it has to be waited for.
		repositories := sets.New(survey.Repositories[ref]...)
		ahead := slices.IndexFunc(commits, func(r model.Revision) bool {
			return r.Of.Kind == ref.Kind && repositories.HasAny(survey.Repositories[r.Of]...) && w.ledger.Seen[ref.String()] != r.Name
		})
		if ahead < 0 {
			changes[ref] = own
		} else if change, known := changes[commits[ahead].Of]; known && w.ledger.covers(change, latest, own.After) {
			changes[ref] = change
		}
	}
	return changes, complete
}

// covers remembers its answer, as a lagging source keeps the files that later commits remove.
func (l *Ledger) covers(change artifact.Change, lagging model.Artifact, files *source.Tree) bool {
	if !slices.Contains(l.Covered, lagging.Digest) && change.Covers(files) {
		served := slices.Collect(maps.Values(l.Artifacts))
		l.Covered = slices.DeleteFunc(append(slices.Clone(l.Covered), lagging.Digest), func(digest string) bool {
			return !slices.ContainsFunc(served, func(a model.Artifact) bool { return a.Digest == digest })
		})
	}
	return slices.Contains(l.Covered, lagging.Digest)
}
