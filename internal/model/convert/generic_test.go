package convert

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestACustomResourceGoesByItsConditions(t *testing.T) {
	for status, want := range map[string]model.Progress{
		``: model.Unreported,
		`status: {conditions: [{type: Ready, status: "True"}]}`:                           model.Current,
		`status: {conditions: [{type: Ready, status: "False"}]}`:                          model.InProgress,
		`status: {conditions: [{type: Available, status: "False"}]}`:                      model.InProgress,
		`status: {conditions: [{type: Stalled, status: "True"}]}`:                         model.Stalled,
		`status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`:    model.InProgress,
		`status: {conditions: [{type: Degraded, status: "False"}], phase: anything else}`: model.Current,
	} {
		live := decode[unstructured.Unstructured](t, "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a, generation: 2}\n"+status)
		if got, err := GenericObject(live, true); err != nil || got.Progress != want {
			t.Errorf("%s: got %+v, %v, want %s", status, got, err, want)
		}
	}
}

func TestAnArtifactGeneratorListsItsArtifacts(t *testing.T) {
	generator := fluxObjectOf(t, `
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
status:
  inventory: [{name: apps, namespace: flux-system, digest: "sha256:0", filename: 0.tar.gz}]
`)
	want := []model.Entry{{Ref: model.KindExternalArtifact.Ref("flux-system", "apps"), Version: "v1"}}
	if diff := cmp.Diff(want, generator.Entries()); diff != "" {
		t.Errorf("the inventory (-want +got):\n%s", diff)
	}
}
