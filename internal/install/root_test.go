package install

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

func TestRootCandidates(t *testing.T) {
	k := func(name, ready string, labels ...string) snapshot.SyncObject {
		object := snapshot.SyncObject{Ref: evidence.Ref{Kind: "Kustomization", Namespace: "ns", Name: name}, Ready: snapshot.Condition{Status: ready}}
		if len(labels) > 0 {
			object.Labels = map[string]string{labels[0]: labels[1], labelSyncNamespace: "ns"}
		}
		return object
	}
	var got []string
	for _, candidate := range RootCandidates([]snapshot.SyncObject{
		k("a-failing", "False"), k("by-hand", "True"), k("child", "True", labelSyncName, "self"),
		k("chart", "False", labelChart, "flux2-sync-1.14.0"), k("self", "False", labelSyncName, "self"), k("from-a-hub", "True", labelSyncName, "hub"),
	}) {
		got = append(got, candidate.Name)
	}
	if diff := cmp.Diff([]string{"self", "chart", "by-hand", "from-a-hub", "a-failing"}, got); diff != "" {
		t.Error(diff)
	}
}
