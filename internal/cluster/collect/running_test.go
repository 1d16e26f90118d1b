package collect

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/dump"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// runningPod is of a Deployment's template. Its sidecar restarted an hour after it began.
func runningPod(deployment string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod,
		metadata: {name: %[1]s-5d8f7-abcde, labels: {app: shared, pod-template-hash: 5d8f7},
			ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s-5d8f7, uid: "1", controller: true}]},
		spec: {containers: [{name: app, image: a}, {name: sidecar, image: b}]},
		status: {phase: Running, containerStatuses: [
			{name: app, state: {running: {startedAt: "2026-01-01T10:00:00Z"}}}, {name: sidecar, state: {running: {startedAt: "2026-01-01T11:00:00Z"}}}]}}`, deployment)
}

const defaultAccount = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`

func TestStartsAreThoseOfTheWorkloadsOwnPods(t *testing.T) {
	create(t, "starts", defaultAccount, runningPod("web"), runningPod("web-canary"), `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}}`)
	web, settings, s := model.KindDeployment.Ref("starts", "web"), model.KindConfigMap.Ref("starts", "web"), &model.Snapshot{}
	newCollector(t, nil).Explain(t.Context(), s, []model.Need{{Topic: model.StartsOf, Object: web}, {Topic: model.EditOf, Object: settings}})

	want := model.ReadOf([]model.PodStart{{Pod: "web-5d8f7-abcde", At: time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)}}, nil)
	if diff := cmp.Diff(want, s.Starts[web.String()]); diff != "" {
		t.Errorf("the starts (-want +got):\n%s", diff)
	}
	if edit := s.Edits[settings.String()]; !edit.OK || edit.Value.IsZero() {
		t.Errorf("the edit is %+v", edit)
	}
}

func TestOnlyTheDenialsOfALogAreKept(t *testing.T) {
	create(t, "denials", defaultAccount, runningPod("web"))
	const line = `2026-01-01T12:00:00Z hunter2: User "system:serviceaccount:denials:default" cannot list resource "pods" in API group "" at the cluster scope` + "\n"
	web, s := model.KindDeployment.Ref("denials", "web"), &model.Snapshot{}
	newCollector(t, map[string]string{"web-5d8f7-abcde": strings.Repeat(line, logTailLines)}).Explain(t.Context(), s, []model.Need{{Topic: model.DenialsOf, Object: web}})

	logs := s.Denials[web.String()]
	if len(logs.Value) != 2 || logs.Value[0].From.IsZero() || logs.Value[0].Denials[0].Count != logTailLines || strings.Contains(dump.OneLine(s), "hunter2") {
		t.Errorf("got %s", dump.OneLine(logs))
	}
}
