package estate

import (
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Workloads requires that what Flux applied exists, and meets the rules for any app.
var Workloads = verdict.Rule[*Estate]{
	ID: "estate-workloads", Check: cause.Workloads,
	Reads: workload.Apps.Reads,
	Judge: func(e *Estate, r *verdict.Run) {
		r.Amend = func(f verdict.Finding) verdict.Finding {
			if t := e.found[f.Subject]; t != nil && t.Workload.RunsToCompletion() && (t.Workload.Deleting || t.Workload.Paused) {
				return r.About(f.Subject).Holds("is suspended or being cleaned up").As(verdict.Skipped)
			}
			// Flux would undo a command that changes the workload.
			if f.Code == cause.OutOfMemory || f.Code == cause.BadArgument {
				f.Command = nil
			}
			return e.inContext(f)
		}
		workload.Apps.Judge(e.apps, r)
		for _, o := range e.Objects {
			if o.Remote || o.Suspended || o.Deleting || o.Ready.Status != snapshot.True {
				continue
			}
			for _, entry := range o.Entries() {
				// A finished Job may have been cleaned up.
				missing := entry.IsWorkload() && entry.Kind != evidence.KindJob && e.found[entry.Ref] == nil
				if missing && e.wasRead(entry.Ref) && !e.LeftOut(entry.Ref) {
					r.Add(r.About(entry.Ref).Has(cause.ObjectMissing, "%s, which %s applied, does not exist", entry.Ref, o.Ref).
						WithAdvice("Find what deleted it, and have Flux apply it again.").Run(reconcileCommand(o)...))
				}
			}
		}
	},
}

func reconcileCommand(o *snapshot.FluxObject) []string {
	command := []string{"flux", "-n", o.Namespace, "reconcile", strings.ToLower(o.Kind), o.Name}
	if o.Kind == fluxapi.HelmRelease {
		return append(command, "--force")
	}
	return command
}
