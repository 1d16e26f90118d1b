package install

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestRootCandidates(t *testing.T) {
	k := func(name, ready string, labels ...string) model.FluxObject {
		object := model.FluxObject{Ref: model.KindKustomization.Ref("ns", name), Ready: model.Condition{Status: ready}}
		if len(labels) > 0 {
			object.Labels = map[string]string{labels[0]: labels[1], labelSyncNamespace: "ns"}
		}
		return object
	}
	var got []string
	for _, candidate := range RootCandidates([]model.FluxObject{
		k("a-failing", "False"), k("by-hand", "True"), k("child", "True", labelSyncName, "self"),
		k("chart", "False", labelChart, "flux2-sync-1.14.0"), k("self", "False", labelSyncName, "self"), k("from-a-hub", "True", labelSyncName, "hub"),
	}) {
		got = append(got, candidate.Name)
	}
	if diff := cmp.Diff([]string{"self", "chart", "by-hand", "from-a-hub", "a-failing"}, got); diff != "" {
		t.Error(diff)
	}
}
