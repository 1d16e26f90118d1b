package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func (p *page) fleet(result Result) {
	reports := result.Reports
	if result.isOfChange() {
		p.changeHeadline(result.Verdict(), reports)
	}
	if len(reports) > 0 {
		p.table(fleetTable(result))
		p.line("")
	}
	p.changes(listChanges(reports))
	for _, c := range shareCauses(reports, causesIn) {
		p.cause(c.Cause, causeStatus(c.Cause), c.where())
	}
	for _, c := range result.fleetWarnings() {
		p.cause(c.Cause, verify.StatusWarn, c.where())
	}
	p.list("Not checked", notChecked(reports))
	p.indented("", trailerNotes(reports))
	p.line("%s: %s", p.verdictWord(result.Verdict()), tally(reports))
}

// isOfChange is also true of a change that reaches no cluster.
func (r Result) isOfChange() bool { return len(r.Reports) == 0 || isOfChange(r.Reports[0]) }

// fleetWarnings are those that get more than a code in the table: a reviewer has no other place to read them.
func (r Result) fleetWarnings() []sharedCause {
	if !r.isOfChange() {
		return nil
	}
	return shareCauses(r.Reports, warningsIn)
}

func fleetTable(result Result) (header []string, rows [][]cell) {
	header = []string{"CONTEXT", "VERDICT", "FLUX", "TIME", "CAUSES", "WARNINGS"}
	if result.isOfChange() {
		header = []string{"CLUSTER", "VERDICT", "CHANGES", "CAUSES", "WARNINGS"}
	}
	for _, r := range result.Reports {
		causes := codes(r.Causes)
		if r.EndedBy == verify.EndedByInterrupt {
			causes = append(causes, "(interrupted)")
		}
		about := []cell{listCell(r.Flux.Version), {text: fmt.Sprintf("%.1fs", r.DurationSeconds)}}
		if result.isOfChange() {
			about = []cell{{text: changeCount(r)}}
		}
		rows = append(rows, slices.Concat(
			[]cell{{text: r.Cluster.Context}, {string(r.Verdict), verdictStatus[r.Verdict]}}, about, []cell{listCell(causes...), listCell(codes(r.Warnings)...)},
		))
	}
	return header, rows
}

func codes(causes []verify.Cause) []string {
	var all []string
	for _, c := range causes {
		if !slices.Contains(all, c.Code) {
			all = append(all, c.Code)
		}
	}
	return all
}

func listCell(items ...string) cell { return cell{text: cmp.Or(strings.Join(items, ","), "-")} }

func tally(reports []*verify.Report) string {
	counts := map[verify.Verdict]int{}
	for _, r := range reports {
		counts[r.Verdict]++
	}
	line := fmt.Sprintf("%d pass, %d fail, %d inconclusive", counts[verify.Pass], counts[verify.Fail], counts[verify.Inconclusive])
	return line + withGaps(reports)
}
