package managed

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// uptimeDue is when, on the run's clock, the pods of one version of a workload will have been up for long enough.
type uptimeDue struct {
	version string
	at      time.Duration
}

// awaitUptime holds back the pass of a rollout until its pods have lasted. Pods that scaling adds later do not start the wait again.
func (e *Set) awaitUptime(r *verdict.Run, f verdict.Finding, o *model.Object) verdict.Finding {
	all, wanted := verdict.MapMemory[model.Ref, uptimeDue](r), e.Want.MinPodUptime
	due := all[o.Ref]
	if due.version != o.Version() {
		due = uptimeDue{version: o.Version()}
		for _, p := range o.Workload.Current() {
			if uptime := max(e.Cluster.Uptime(p.Pod, p.Container), 0); uptime < wanted {
				due.at = max(due.at, r.Elapsed+wanted-uptime)
			}
		}
		all[o.Ref] = due
	}
	if r.Elapsed >= due.at {
		return f
	}
	return e.untilDeadline(r, f.WithCode(cause.StabilityUnproven, "the new pods of %s have been up for %s of %s", o.Ref, health.Roughly(wanted-(due.at-r.Elapsed)), wanted).
		WithTitle("its new pods have yet to last").WithAdvice("Allow a longer --timeout, or pass --stable-for 0."))
}

// awaitReload is awaitUptime for the pods that stay while the change edits a file that they mount, or a role that they may have.
func (e *Set) awaitReload(r *verdict.Run, f verdict.Finding, o *model.Object) verdict.Finding {
	w := o.Workload.Workload
	sources := w.Mounts
	if w.OwnAccount && e.affectedByChange(o.Ref) {
		sources = slices.Concat(sources, e.commits.grants)
	}
	for _, source := range sources {
		if e.Want.MinPodUptime == 0 || (!e.commits.edited.Has(source) && !e.commits.deleted.Has(source)) {
			continue
		}
		edited, waiting := e.editedAt(r, f, source)
		wanted := e.Want.MinPodUptime
		if e.Want.StableFor == 0 && slices.Contains(w.Mounts, source) && !e.commits.restarted.Has(o.Ref) {
			wanted = max(wanted, timing.Refresh+timing.Startup)
		}
		switch {
		case len(waiting) > 0:
			return waiting[0]
		case e.ServerTime.Sub(edited.latest) < wanted:
			return e.untilDeadline(r, f.WithCode(cause.StabilityUnproven, "%s has run for %s of %s since %s changed", o.Ref, health.Roughly(e.ServerTime.Sub(edited.latest)), wanted, source).
				WithTitle("it has yet to last with the change").WithAdvice("Allow a longer --timeout, or pass --stable-for 0."))
		}
	}
	return f
}

// untilDeadline makes a wait for uptime a warning at the deadline, unless the user asked for that time.
func (e *Set) untilDeadline(r *verdict.Run, f verdict.Finding) verdict.Finding {
	if e.Want.StableFor == 0 && r.Elapsed >= e.Want.Timeout {
		return f.WithStatus(verdict.Warn)
	}
	return f
}
