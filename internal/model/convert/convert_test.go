package convert

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func decode[T any](t *testing.T, document string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.Unmarshal([]byte(document), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestPod(t *testing.T) {
	pod := Pod(decode[corev1.Pod](t, `
metadata: {namespace: ns, annotations: {note: hunter2}}
spec:
  containers:
  - {name: sidecar}
  - name: manager
    args: [--key=hunter2, "--storage-adv-addr=a.$(NS)", --storage-path=/data]
    env: [{name: KEY, value: hunter2}, {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
    ports: [{name: healthz, containerPort: 9441}]
    livenessProbe: {httpGet: {path: healthz, port: healthz, httpHeaders: [{name: a, value: hunter2}]}}
    readinessProbe: {httpGet: {port: undeclared}}
    volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, emptyDir: {}}]
status:
  containerStatuses:
  - {name: manager, state: {terminated: {exitCode: 137, reason: OOMKilled, startedAt: "2026-01-01T00:00:00Z", finishedAt: "2026-01-01T00:00:01Z"}}}
  - {name: sidecar, ready: true}
`))
	want := model.PodContainer{
		Container: model.Container{
			Name: "manager", ScratchStorage: true, Flags: map[string]string{"key": "", "storage-adv-addr": "a.ns", "storage-path": "/data"},
			Probes: []model.Probe{{Kind: model.Liveness, Path: "/healthz", Port: 9441, Headers: http.Header{"A": {"hunter2"}}}, {Kind: model.Readiness, Path: "/"}},
		},
		LastExit: &model.Exit{Code: 137, Reason: "OOMKilled", Lived: time.Second, At: time.Date(2026, 1, 1, 0, 0, 1, 0, time.UTC)},
	}
	if diff := cmp.Diff(want, pod.Containers[1]); diff != "" {
		t.Error(diff)
	}
	if kept, _ := json.Marshal(pod); strings.Contains(string(kept), "hunter2") {
		t.Errorf("a secret was kept: %s", kept)
	}
}

func TestDeploymentFromAListGetsDeploymentRules(t *testing.T) {
	d := Deployment(decode[appsv1.Deployment](t, "{metadata: {generation: 1}, spec: {replicas: 1}, status: {observedGeneration: 1}}"))
	if d.Current {
		t.Errorf("a Deployment without pods is Current: %s", d.StatusMessage)
	}
}

func TestLeaseIsStampedByTheOwnerOfRenewTime(t *testing.T) {
	lease := Lease(decode[coordinationv1.Lease](t, `
metadata:
  managedFields:
  - {time: "2026-01-01T00:00:00Z", fieldsV1: {"f:spec": {"f:renewTime": {}}}}
  - {time: "2026-01-01T00:09:00Z", fieldsV1: {"f:metadata": {"f:annotations": {}}}}
`))
	if want := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); !lease.Stamped.Equal(want) {
		t.Errorf("stamped %s, want %s", lease.Stamped, want)
	}
}

func fluxObjectOf(t *testing.T, document string) *model.FluxObject {
	t.Helper()
	if !strings.Contains(document, "apiVersion:") {
		document = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n" + document
	}
	converted, err := FluxObject(decode[unstructured.Unstructured](t, document), nil)
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

func TestReadyGoesByTheConditionsGeneration(t *testing.T) {
	for status, want := range map[string]bool{
		"{observedGeneration: 1, conditions: [{type: Ready, observedGeneration: 2}]}": true,
		"{observedGeneration: 2, conditions: [{type: Ready, observedGeneration: 1}]}": false,
		"{observedGeneration: 2, conditions: [{type: Ready}]}":                        true,
		"{observedGeneration: -1}": false,
	} {
		if got := fluxObjectOf(t, "metadata: {generation: 2}\nstatus: "+status).Ready.Current; got != want {
			t.Errorf("%s: got %v", status, got)
		}
	}
}

func TestAnErrorLosesTheLogOfWhatWasAppliedBeforeIt(t *testing.T) {
	root := fluxObjectOf(t, `
status:
  conditions:
  - {type: Ready, message: "Provider/a/b not found:\nno such resource\nNamespace/a configured\nService/a/b created\n"}
`)
	if want := "Provider/a/b not found:\nno such resource"; root.Ready.Message != want {
		t.Errorf("got %q, want %q", root.Ready.Message, want)
	}
}

func TestInstanceShards(t *testing.T) {
	const withImages = "spec: {components: [source-controller, image-reflector-controller], sharding: {shards: [a]}}\n"
	for _, test := range []struct {
		name, instance string
		want           []string
	}{
		{
			"the default controllers", "spec: {sharding: {shards: [a]}}",
			[]string{"helm-controller-a", "kustomize-controller-a", "source-controller-a"},
		},
		{
			"an operator that does not shard the image controllers",
			withImages + "status: {inventory: {entries: [{id: flux-system_image-reflector-controller_apps_Deployment, v: v1}]}}",
			[]string{"source-controller-a"},
		},
		{
			"an operator that does",
			withImages + "status: {inventory: {entries: [{id: flux-system_image-reflector-controller-a_apps_Deployment, v: v1}]}}",
			[]string{"source-controller-a", "image-reflector-controller-a"},
		},
	} {
		if diff := cmp.Diff(test.want, Instance(decode[FluxInstance](t, test.instance), profile.Embedded()).Shards); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func TestLog(t *testing.T) {
	const stamp = "2026-01-01T00:00:00.5Z "
	at := time.Date(2026, 1, 1, 0, 0, 0, 5e8, time.UTC)
	got := Log(stamp + `{"level":"info","msg":"Starting"}` + "\n" +
		stamp + `{"level":"info","msg":"request failed","error":"EOF","namespace":"a","name":"b","url":"hunter2"}` + "\n" +
		stamp + "      --feature-gates   an unknown flag is an error\n" +
		stamp + "unknown flag: --x\n")
	want := &model.Log{Lines: []model.LogLine{{At: at, Text: "request failed: EOF", Object: "a/b"}, {At: at, Text: "unknown flag: --x"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if log := Log("unable to retrieve container logs for containerd://1"); log != nil {
		t.Errorf("the kubelet's excuse was taken for a log: %+v", log)
	}
	if !Log("").Empty || Log(`{"level":"info","msg":"Starting"}`).Empty {
		t.Error("only a log without any line is empty")
	}
}

func FuzzLog(f *testing.F) {
	f.Add(strings.Repeat("line\n", 100) + strings.Repeat("x ", 1<<16))
	f.Add(`2026-01-01T00:00:00Z {"msg":1,"error":{}}`)
	f.Fuzz(func(t *testing.T, tail string) {
		log := Log(tail)
		if log == nil {
			return
		}
		if len(log.Lines) > maxLogLines {
			t.Errorf("kept %d lines", len(log.Lines))
		}
		for _, line := range log.Lines {
			if len(line.Text) > maxParsedLine {
				t.Errorf("kept a line of %d bytes", len(line.Text))
			}
		}
	})
}

func TestOnlyAContainersImageMakesAnImageWriter(t *testing.T) {
	d := decode[appsv1.Deployment](t, `
metadata:
  managedFields:
  - {manager: label, fieldsV1: {"f:metadata": {"f:labels": {"f:image": {}}}}}
  - {manager: git, fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"a"}': {"f:image": {}}}}}}}}
`)
	if diff := cmp.Diff([]model.Writer{{Manager: "git"}}, ImageWriters(d.ManagedFields)); diff != "" {
		t.Error(diff)
	}
}

func TestWhereWorkloadsPartFromKstatus(t *testing.T) {
	const (
		observed = "metadata: {generation: 2}\nstatus: {observedGeneration: 2, "
		onDelete = "\nspec: {replicas: 1, updateStrategy: {type: OnDelete}}"
	)
	for name, tc := range map[string]struct {
		got  model.Workload
		want string
	}{
		"an OnDelete DaemonSet keeps its old pods": {DaemonSet(decode[appsv1.DaemonSet](t, observed+
			"desiredNumberScheduled: 1, currentNumberScheduled: 1, numberAvailable: 1, numberReady: 1}"+onDelete)), "current"},
		"an OnDelete StatefulSet keeps its old pods": {StatefulSet(decode[appsv1.StatefulSet](t, observed+
			"replicas: 1, readyReplicas: 1, currentRevision: a, updateRevision: b}"+onDelete)), "current"},
		"but they must be Ready": {StatefulSet(decode[appsv1.StatefulSet](t, observed+"replicas: 1}"+onDelete)), "waiting"},
		"a paused Deployment that holds nothing back": {Deployment(decode[appsv1.Deployment](t, observed+
			"replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]}"+
			"\nspec: {paused: true, progressDeadlineSeconds: 600}")), "current"},
		"a running Job":  {Job(decode[batchv1.Job](t, "status: {active: 1, startTime: '2026-01-01T00:00:00Z'}")), "waiting"},
		"a finished Job": {Job(decode[batchv1.Job](t, "status: {conditions: [{type: Complete, status: 'True'}]}")), "succeeded"},
		"a failed Job":   {Job(decode[batchv1.Job](t, "status: {conditions: [{type: Failed, status: 'True'}]}")), "gave up"},
		"a failed pod":   {LonePod(decode[corev1.Pod](t, "status: {phase: Failed}")), "gave up"},
	} {
		states := []bool{tc.got.GaveUp != "", tc.got.Succeeded, tc.got.Current, true}
		if got := []string{"gave up", "succeeded", "current", "waiting"}[slices.Index(states, true)]; got != tc.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, tc.got.StatusMessage, tc.want)
		}
	}
}
