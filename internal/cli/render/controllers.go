package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// briefCauses is what a table's cell says of a cause.
var briefCauses = map[*verdict.Code]string{
	cause.ProbesBlocked: "blocked", cause.ProbePathMissing: "404", cause.NoLeader: "none", cause.LeaseStale: "stale",
	cause.LeaseHolderForeign: "foreign", cause.LeaseHolderOutdated: "old pod", cause.SeveralLeaders: "several",
}

func (p *page) controllers(r *verify.Report) {
	if len(r.Controllers) == 0 {
		return
	}
	p.table(controllerTable(r))
	if slices.ContainsFunc(r.Controllers, func(c verify.Controller) bool { return hasStandby(r, c) }) {
		p.line(`A standby that logs "attempting to acquire" is healthy.`)
	}
	p.line("")
}

func controllerTable(r *verify.Report) (header []string, rows [][]cell) {
	for _, c := range r.Controllers {
		ready, lease := statusCell(r, c, cause.Readiness), statusCell(r, c, cause.Lease)
		if c.Replicas == 0 {
			ready = statusCell(r, c, cause.Components)
		}
		ready.text += fmt.Sprintf(" %d/%d", c.Ready, c.Replicas)
		if c.Lease == "" && lease.status == verify.StatusPass {
			lease = cell{text: marks[verify.StatusSkipped]}
		}
		if hasStandby(r, c) {
			lease.text += fmt.Sprintf(" %d standby", c.Standbys)
		}
		rows = append(rows, []cell{{text: c.Name}, {text: cmp.Or(c.Version, "?")}, ready, lease, statusCell(r, c, cause.Probes)})
	}
	return []string{"CONTROLLER", "RUNNING", "READY", "LEASE", "PROBES"}, rows
}

func hasStandby(r *verify.Report, c verify.Controller) bool {
	return c.Standbys > 0 && statusCell(r, c, cause.Lease).status == verify.StatusPass
}

// statusCell shows the worst result of one check on a controller.
func statusCell(r *verify.Report, c verify.Controller, id verdict.Check) cell {
	for _, status := range worstFirst {
		for _, check := range r.Checks {
			if check.ID == string(id) && check.Subject == c.Subject && check.Controller == c.Name && check.Status == status {
				code, _ := cause.Lookup(check.Cause)
				return cell{strings.TrimSpace(marks[status] + " " + briefCauses[code]), status}
			}
		}
	}
	return cell{text: marks[verify.StatusSkipped]}
}
