package helm

import (
	"testing"

	"github.com/Masterminds/semver/v3"
)

func TestWhatDiffersBetweenVersionsOfHelm(t *testing.T) {
	chart := files{
		"values.yaml":           "{a: null, b: {c: null}, gone: null}",
		"charts/db/Chart.yaml":  "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.yaml": "d: null",
		"templates/a.yaml": configMap("a", "helm: {{ .Capabilities.HelmVersion.Version }}", "values: {{ toJson .Values | quote }}", "text: |+", "  a", "") +
			"---\n" + configMap("b"),
	}
	const kept, dropped = `{"a":null,"b":{"c":null},"db":{"d":null,"global":{}}}`, `{"b":{},"db":{"global":{}}}`
	for version, want := range map[string]string{
		"1.4.5": "map[helm:v3.19 text:a\n values:" + kept + "]",
		"1.5.4": "map[helm:v4.1 text:a\n\n values:" + kept + "]",
		"1.5.5": "map[helm:v4.2 text:a values:" + dropped + "]",
		"1.6.3": "map[helm:v4.2 text:a\n\n values:" + dropped + "]",
	} {
		in := newInput(t, chart, "values: {gone: null}")
		in.Version = semver.MustParse(version)
		if got := fieldOf(t, mustBuild(t, in), "a", "data"); got != want {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}
