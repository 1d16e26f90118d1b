package recording

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func withPods(count int, message string) *model.Snapshot {
	pods := make([]model.Pod, count)
	for i := range pods {
		pods[i] = model.Pod{
			Namespace: "apps", Name: fmt.Sprint("web-", i), UID: "0371ab9f-bb41-40d0-b9d1-ce7425ea78f3",
			Labels: map[string]string{"app": "web", "note": message},
			Containers: []model.PodContainer{{
				Container: model.Container{Name: "web", Image: "registry.example/web:v1"}, LastExit: &model.Exit{Message: message},
			}},
		}
	}
	return &model.Snapshot{Flux: model.Workloads{Pods: model.ReadOf(pods, nil)}}
}

func TestWriterMasksACopyAndDefusesCommands(t *testing.T) {
	const raw, masked = "##vso[task.complete] token=hunter2", "##vso[task.complete] token=***"
	var file bytes.Buffer
	s := withPods(1, raw)
	NewWriter(&file, Header{Context: raw}).Write(Entry{Reading: s})

	if pod := s.Flux.Pods.Value[0]; pod.Labels["note"] != raw || pod.Containers[0].LastExit.Message != raw {
		t.Errorf("the caller's snapshot was changed: %+v", pod)
	}
	if content := file.String(); strings.Contains(content, "hunter2") || strings.Contains(content, "##vso[") {
		t.Errorf("wrote %s", content)
	}
	if got := readFirst(t, &file).Flux.Pods.Value[0].Containers[0].LastExit.Message; got != masked {
		t.Errorf("read %q, want %q", got, masked)
	}
}

func TestALargeClusterIsWithinTheLimits(t *testing.T) {
	const count = 30_000
	var file bytes.Buffer
	NewWriter(&file, Header{}).Write(Entry{Reading: withPods(count, strings.Repeat("a, [b] ", 25))})
	if got := len(readFirst(t, &file).Flux.Pods.Value); got != count {
		t.Errorf("read %d pods, want %d", got, count)
	}
}

func readFirst(t *testing.T, file io.Reader) *model.Snapshot {
	t.Helper()
	reader, err := NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	_, entry, err := reader.Read()
	if err != nil {
		t.Fatal(err)
	}
	return entry.Reading
}

func BenchmarkWrite(b *testing.B) {
	writer, s := NewWriter(io.Discard, Header{}), withPods(12_000, "Applied revision: main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd")
	for b.Loop() {
		writer.Write(Entry{Reading: s})
	}
}
