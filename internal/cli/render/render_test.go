package render

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func rendered(t *testing.T, format, message string) []byte {
	t.Helper()
	report := &verify.Report{
		Verdict: verify.Fail, Controllers: []verify.Controller{{Name: message}},
		Causes: []verify.Cause{{Code: "SyncFailed", Summary: message, Evidence: []string{message}, Advice: message}},
	}
	content, err := Result{Reports: []*verify.Report{report}}.render(format, Style{})
	if err != nil {
		t.Fatal(err)
	}
	return []byte(content)
}

func TestCICommandsAreInertInEveryFormat(t *testing.T) {
	for _, command := range []string{"##vso[", "##[", "##teamcity[", "::error::"} {
		for _, message := range []string{command + "a", `it's "a\` + command + strings.Repeat(" long", 30)} {
			for _, format := range Formats() {
				if content := rendered(t, format, message); strings.Contains(string(content), command) {
					t.Errorf("%s holds %s:\n%s", format, command, content)
				}
			}
			var fromJSON, fromYAML verify.Report
			if err := json.Unmarshal(rendered(t, JSON, message), &fromJSON); err != nil || fromJSON.Causes[0].Summary != message {
				t.Errorf("JSON gives %+v, %v", fromJSON.Causes, err)
			}
			if err := yaml.Unmarshal(rendered(t, YAML, message), &fromYAML); err != nil || fromYAML.Causes[0].Summary != message {
				t.Errorf("YAML gives %+v, %v", fromYAML.Causes, err)
			}
			var fromXML junitSuites
			if err := xml.Unmarshal(rendered(t, JUnit, message), &fromXML); err != nil || fromXML.Suites[0].Cases[0].Failure.Message != message {
				t.Errorf("JUnit gives %+v, %v", fromXML, err)
			}
		}
	}
}

func TestMarkdownKeepsClusterTextAsText(t *testing.T) {
	for message, want := range map[string]string{
		"plain words, 0/1 ready.":     "\nplain words, 0/1 ready.\n",
		"ask @team about #12 :smile:": "\nask `@team` about `#12` `:smile`:\n",
		"<img src=x> [a](b) www.a.io": "\n`<img` `src=x>` `[a](b)` `www.a.io`\n",
		"a|b":                         "\n| `a\\|b` | ",
		"a`<b>":                       "\n`` a`<b> ``\n",
		"```":                         "\n``````text\n```\n``````\n",
		"1. item":                     "\n`1. item`\n",
	} {
		if got := string(rendered(t, Markdown, message)); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
