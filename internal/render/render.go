// Package render writes reports for people and for programs.
package render

import (
	"encoding/json"
	"io"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// The formats.
const (
	Text  = "text"
	JSON  = "json"
	YAML  = "yaml"
	JUnit = "junit"
)

// Formats lists the values of -o.
func Formats() []string { return []string{Text, JSON, YAML, JUnit} }

// Style is how text is dressed.
type Style struct {
	// Program is how the user calls this program.
	Program string
	Color   bool
}

// Result is the report on one cluster, or those on a fleet.
type Result struct {
	Reports []*verify.Report
	// Fleet asks for a list, even of one report.
	Fleet bool
}

// Verdict ranks fail over inconclusive over pass.
func (r Result) Verdict() verify.Verdict {
	for _, verdict := range []verify.Verdict{verify.Fail, verify.Inconclusive} {
		if slices.ContainsFunc(r.Reports, func(report *verify.Report) bool { return report.Verdict == verdict }) {
			return verdict
		}
	}
	return verify.Pass
}

type reportList struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Verdict    verify.Verdict   `json:"verdict"`
	Items      []*verify.Report `json:"items"`
}

// Write renders the result in one of the Formats.
func (r Result) Write(w io.Writer, format string, style Style) error {
	var document any = r.Reports[0]
	if r.Fleet {
		document = reportList{APIVersion: verify.APIVersion, Kind: "ReportList", Verdict: r.Verdict(), Items: r.Reports}
	}
	switch format {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(document)
	case YAML:
		content, err := yaml.Marshal(document)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	case JUnit:
		return writeJUnit(w, r.Reports)
	default:
		p := &page{Style: style}
		if r.Fleet {
			p.fleet(r)
		} else {
			p.report(r.Reports[0])
		}
		_, err := io.WriteString(w, p.String())
		return err
	}
}
