// Package render writes reports for people and for programs.
package render

import (
	"io"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// The formats.
const (
	Text     = "text"
	JSON     = "json"
	YAML     = "yaml"
	JUnit    = "junit"
	Markdown = "markdown"
)

// Formats lists the values of -o.
func Formats() []string { return []string{Text, JSON, YAML, JUnit, Markdown} }

// Style is how text is dressed.
type Style struct {
	// Program is how the user calls this program.
	Program string
	Color   bool
}

// Result is the report on one cluster, or those on a fleet.
type Result struct {
	Reports []*verify.Report
	// Fleet asks for a list, even of one report or of none.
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

// Write renders the result in one of the Formats, with CI commands made inert.
func (r Result) Write(w io.Writer, format string, style Style) error {
	content, err := r.render(format, style)
	if err == nil {
		_, err = io.WriteString(w, content)
	}
	return err
}

func (r Result) render(format string, style Style) (string, error) {
	var document any = reportList{APIVersion: verify.APIVersion, Kind: "ReportList", Verdict: r.Verdict(), Items: append([]*verify.Report{}, r.Reports...)}
	if !r.Fleet {
		document = r.Reports[0]
	}
	p := &page{Style: style}
	switch {
	case format == JSON:
		return asJSON(document)
	case format == YAML:
		return asYAML(document)
	case format == JUnit:
		return asJUnit(r.Reports)
	case format == Markdown:
		return asMarkdown(r), nil
	case r.Fleet:
		p.fleet(r)
	default:
		p.report(r.Reports[0])
	}
	return text.Defuse(p.String()), nil
}
