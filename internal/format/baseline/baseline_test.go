package baseline

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// A file of format version 1, which every later release must open.
const version1 = `{"kind":"Baseline","formatVersion":1,"clusters":[{"uid":"u","server":"s","context":"prod","savedAt":"2026-01-01T00:00:00Z","fluxVersion":"v2.8.8",` +
	`"objects":[{"kind":"HelmRelease","namespace":"a","name":"b","state":"working","parent":{"kind":"Kustomization","namespace":"c","name":"d"},"revision":"1.0.0"}]}]}` + "\n"

// migrated differs only in its version and its groups, so it excuses what version1 did.
var migrated = strings.NewReplacer(
	`"formatVersion":1`, `"formatVersion":2`,
	`"kind":"HelmRelease"`, `"group":"helm.toolkit.fluxcd.io","kind":"HelmRelease"`,
	`"kind":"Kustomization"`, `"group":"kustomize.toolkit.fluxcd.io","kind":"Kustomization"`,
).Replace(version1)

func TestAFileOpensHoweverItWasSaved(t *testing.T) {
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, []byte(version1), "", "  "); err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(pretty.String(), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"as written": version1, "through jq": pretty.String(), "with a mark": "\ufeff" + windows, "by PowerShell": utf16} {
		file, err := Read(strings.NewReader(content))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		written, err := Encode(file.Clusters)
		if diff := cmp.Diff(migrated, string(written)); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestReadSaysWhyItRefuses(t *testing.T) {
	for content, want := range map[string]string{
		"\r\n":                     "it is empty",
		version1[:len(version1)/2]: "cut short",
		`{"kind":"Report"}`:        "not saved by the baseline command",
		`[]`:                       "not saved by the baseline command",
		`{"kind":"Baseline","formatVersion":3,"clusters":7}`:                "version 3",
		`{"kind":"Baseline","formatVersion":1}`:                             "no cluster",
		`{"kind":"Baseline","formatVersion":1,"clusters":[{"server":"s"}]}`: "lacks its server or its objects",
		strings.Replace(version1, "working", "fine", 1):                     "a known state",
		strings.Repeat(" ", maxBytes+1):                                     "larger than 64 MiB",
	} {
		if _, err := Read(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClusterIsKnownByItsUIDAndElseByItsAddress(t *testing.T) {
	file := File{Clusters: []model.Baseline{{ClusterID: model.ClusterID{UID: "u", Server: "s"}}}}
	for id, want := range map[model.ClusterID]bool{
		{UID: "u", Server: "tunnel"}: true, {UID: "rebuilt", Server: "s"}: false, {Server: "s"}: true, {Server: "other"}: false,
	} {
		if _, err := file.Find(id); (err == nil) != want {
			t.Errorf("%+v: %v", id, err)
		}
	}
}
