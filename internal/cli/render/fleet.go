package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func (p *page) fleet(result Result) {
	p.table(fleetTable(result.Reports))
	p.line("")
	for _, shared := range sharedCauses(result.Reports) {
		p.cause(shared.Cause, causeStatus(shared.Cause), shared.where())
	}
	p.line("%s: %s", p.verdictWord(result.Verdict()), tally(result.Reports))
}

func fleetTable(reports []*verify.Report) (header []string, rows [][]cell) {
	for _, r := range reports {
		causes := codes(r.Causes)
		if r.EndedBy == verify.EndedByInterrupt {
			causes = append(causes, "(interrupted)")
		}
		rows = append(rows, []cell{
			{text: r.Cluster.Context}, {string(r.Verdict), verdictStatus[r.Verdict]}, listCell(r.Flux.Version),
			{text: fmt.Sprintf("%.1fs", r.DurationSeconds)}, listCell(causes...), listCell(codes(r.Warnings)...),
		})
	}
	return []string{"CONTEXT", "VERDICT", "FLUX", "TIME", "CAUSES", "WARNINGS"}, rows
}

func codes(causes []verify.Cause) []string {
	var all []string
	for _, c := range causes {
		all = append(all, c.Code)
	}
	return slices.Compact(all)
}

func listCell(items ...string) cell { return cell{text: cmp.Or(strings.Join(items, ","), "-")} }

// sharedCause is a cause as the first of its clusters reports it.
type sharedCause struct {
	verify.Cause
	contexts []string
}

// sharedCauses goes by code and summary, since evidence names each cluster's own pods.
func sharedCauses(reports []*verify.Report) []sharedCause {
	var shared []sharedCause
	for _, r := range reports {
		for _, c := range r.Causes {
			i := slices.IndexFunc(shared, func(s sharedCause) bool { return s.Code == c.Code && s.Summary == c.Summary })
			if i < 0 {
				i, shared = len(shared), append(shared, sharedCause{Cause: c})
			}
			shared[i].contexts = append(shared[i].contexts, r.Cluster.Context)
		}
	}
	return shared
}

func (s sharedCause) where() string {
	if len(s.contexts) == 1 {
		return "In " + s.contexts[0] + ":"
	}
	return fmt.Sprintf("In %d clusters: %s. From the first:", len(s.contexts), strings.Join(s.contexts, ", "))
}

func tally(reports []*verify.Report) string {
	counts := map[verify.Verdict]int{}
	for _, r := range reports {
		counts[r.Verdict]++
	}
	return fmt.Sprintf("%d pass, %d fail, %d inconclusive", counts[verify.Pass], counts[verify.Fail], counts[verify.Inconclusive])
}
