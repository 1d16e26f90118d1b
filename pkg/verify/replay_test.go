package verify_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const (
	header      = `{"kind":"Recording","formatVersion":1}` + "\n"
	fleetHeader = `{"kind":"FleetRecording","formatVersion":1,"contexts":["east"]}` + "\n"
)

func recorded(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../testdata/recordings/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

type endlessLine struct{}

func (endlessLine) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestReplaySaysWhyItRefuses(t *testing.T) {
	healthy := recorded(t, "healthy")
	for want, input := range map[string]io.Reader{
		"it is empty":                  strings.NewReader("\n"),
		"not a recording":              strings.NewReader(`{"kind":"Report"}`),
		"version 4":                    strings.NewReader(`{"kind":"Recording","formatVersion":4,"startedAt":7}`),
		"line 2 is damaged":            strings.NewReader(healthy[:len(healthy)/2] + "\n" + `{"end":{}}`),
		"line 3 is damaged":            strings.NewReader(header + "\n" + `{"end":{},}`),
		"250000 list items":            strings.NewReader(header + `{"look":{"flux":{"pods":{"value":[` + strings.Repeat("0,", 250_000) + "0]}}}}"),
		"1000000 fields":               strings.NewReader(header + `{"look":{"nodes":{` + strings.Repeat(`"":{},`, 1_000_000) + `"":{}}}}`),
		"one list item in 16 bytes":    strings.NewReader(header + strings.Repeat(`{"look":{"x":[`+strings.Repeat("0,", 200_000)+"0]}}\n", 2)),
		"not 0":                        strings.NewReader(`{"kind":"FleetRecording","formatVersion":1}`),
		"belongs to no cluster":        strings.NewReader(fleetHeader + `{"cluster":1}`),
		"before its cluster's header":  strings.NewReader(fleetHeader + `{"cluster":0,"line":{"end":{}}}`),
		"needs ReplayAll":              strings.NewReader(fleetHeader),
		"line 2 is neither":            strings.NewReader(header + "{}"),
		"line 2 is longer than 32 MiB": io.MultiReader(strings.NewReader(header), endlessLine{}),
		"goes on after its end":        strings.NewReader(healthy + strings.SplitAfterN(healthy, "\n", 2)[1]),
	} {
		if _, err := verify.Replay(input, verify.Caller{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARecordingNeverPassesWithoutItsEvidenceAndItsEnd(t *testing.T) {
	lines := strings.SplitAfter(recorded(t, "healthy"), "\n")
	for name, content := range map[string]string{
		"no end":           lines[0] + lines[1],
		"a cut end":        lines[0] + lines[1] + lines[2][:10],
		"a cut reading":    lines[0] + lines[1][:len(lines[1])/2],
		"no reading":       lines[0] + lines[2],
		"an empty reading": lines[0] + `{"look":{}}` + "\n" + lines[2],
	} {
		if report, err := verify.Replay(strings.NewReader(content), verify.Caller{}); err != nil || report.Verdict != verify.Inconclusive {
			t.Errorf("%s: got %+v, %v", name, report, err)
		}
	}
}

func TestCommandsNameTheClusterAndAreQuoted(t *testing.T) {
	caller := verify.Caller{Context: "prod; reboot", Kubeconfig: "/etc/kube config"}
	report, err := verify.Replay(strings.NewReader(recorded(t, "scaled-to-zero")), caller)
	if err != nil {
		t.Fatal(err)
	}
	const want = "kubectl --kubeconfig '/etc/kube config' --context 'prod; reboot' -n flux-system scale deployment/kustomize-controller --replicas=1"
	if fix := report.Causes[0].Fix; !strings.HasSuffix(fix, want) || !strings.Contains(fix, "a Git revert alone will not help") {
		t.Errorf("got %s", fix)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(header + `{"look":{"flux":{"deployments":{"ok":true,"value":[{"name":"\u001b[2J","containers":[{"name":"helm-controller"}]}]}}}}`)
	for _, name := range []string{"healthy", "probes-blocked"} {
		f.Add(recorded(f, name))
	}
	f.Fuzz(func(t *testing.T, content string) {
		report, err := verify.Replay(strings.NewReader(content), verify.Caller{})
		if err != nil {
			return
		}
		if report.Verdict == verify.Pass && len(report.Causes) > 0 {
			t.Errorf("a pass has causes: %+v", report.Causes)
		}
		encoded, err := json.Marshal(report)
		if err == nil && (bytes.Contains(encoded, []byte(`\u001b`)) && !strings.Contains(content, `\\`) || bytes.Contains(encoded, []byte(`":null`))) {
			t.Errorf("the report holds an escape or a null: %s", encoded)
		}
	})
}
