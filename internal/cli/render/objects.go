package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const maxObjectRows = 10

var worstFirst = []verify.Status{verify.StatusFail, verify.StatusUnknown, verify.StatusWarn, verify.StatusPass, verify.StatusSkipped}

// objectTable has a row for each object of a wait, the worst first.
func objectTable(r *verify.Report) (header []string, rows [][]cell) {
	checks := slices.DeleteFunc(slices.Clone(r.Checks), func(c verify.Check) bool { return c.ID == string(cause.Access) })
	slices.SortStableFunc(checks, func(a, b verify.Check) int {
		return slices.Index(worstFirst, a.Status) - slices.Index(worstFirst, b.Status)
	})
	seen := map[string]bool{}
	for _, check := range checks {
		if !seen[check.Subject] && len(seen) < maxObjectRows {
			rows = append(rows, []cell{{text: check.Subject}, {marks[check.Status] + " " + cmp.Or(check.Cause, check.Message), check.Status}})
		}
		seen[check.Subject] = true
	}
	if more := len(seen) - len(rows); more > 0 {
		rows = append(rows, []cell{{text: fmt.Sprintf("and %d more", more)}, {}})
	}
	return []string{"OBJECT", "STATE"}, rows
}
