package change

import (
	"maps"
	"slices"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestArtifactsAndClonesAllowARemovalAlike(t *testing.T) {
	t.Parallel()
	const allowed = "PersistentVolumeClaim/apps/ledger"
	s := scenario{mode: Merged, before: files{"apps/c.yaml": claim("")}, after: files{"apps/c.yaml": "", source.AllowFile: allowed}}
	p := s.prepare(t)
	fromClone := p.judge(p.open())

	tree := func(layers ...files) *source.Tree {
		merged := all(layers...)
		maps.DeleteFunc(merged, func(_, content string) bool { return content == "" })
		tree, err := source.TreeOf(merged)
		must(t, err)
		return tree
	}
	p.request.Since, p.request.Head = "", ""
	p.request.Artifacts = map[model.Ref]Artifacts{
		model.KindGitRepository.Ref(root.Namespace, root.Name): {Before: tree(base, s.before), After: tree(base, s.before, s.after)},
	}
	w, err := Open(t.Context(), nil, p.options)
	must(t, err)
	defer func() { must(t, w.Close()) }()

	for _, summary := range []*model.Change{fromClone, p.judge(w)} {
		if faultsOf(summary) != "DataPruned ledger" || !slices.Equal(summary.Trailers, []string{allowed}) {
			t.Errorf("got %q, with the removals %q allowed", faultsOf(summary), summary.Trailers)
		}
	}
}
