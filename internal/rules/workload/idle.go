package workload

import (
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Idle explains the targets that fail although their process runs: a Ready pod
// that never leads says why only in its log.
var Idle = verdict.Rule[*Scene]{
	ID: "idle", Check: cause.Readiness, Stage: verdict.Explain,
	Reads: []access.Rule{access.GetLog, access.ListNetworkPolicies},
	Judge: func(s *Scene, r *verdict.Run) {
		idle, diagnosed := map[verdict.Row]bool{}, map[verdict.Row]bool{}
		for _, f := range r.Earlier {
			row := verdict.Row{Check: cause.Readiness, Subject: f.Subject, Controller: f.Controller}
			idle[row] = idle[row] || (f.Status == verdict.Fail && (f.Check == cause.Lease || f.Check == cause.Probes))
			// What the last run's log only suggests, this run's can confirm.
			diagnosed[row] = diagnosed[row] || (slices.Contains(loggedCauses, f.Code) && f.Settles == f.Code.Settles)
		}
		e := idleness{exam{s, r}, verdict.MapMemory[string, verdict.Finding](r)}
		for _, t := range s.Targets {
			row := e.about(t).Row
			for _, p := range t.Current() {
				if idle[row] && p.Container.Running() && (!diagnosed[row] || !s.Crashing(p.Pod, p.Container)) {
					e.explainIdle(t, p)
				}
			}
		}
	},
}

// loggedCauses are those that Readiness finds in the log of a run that exited.
var loggedCauses = []*verdict.Code{
	cause.BadArgument, cause.APINotServed, cause.KubernetesIncompatible, cause.AdmissionDenied, cause.ControllerForbidden, cause.APIServerUnreachable,
}

type idleness struct {
	exam
	// diagnoses keeps each process's cause for the readings in which its log cannot be read.
	diagnoses map[string]verdict.Finding
}

func (e idleness) explainIdle(t *Target, p pods.Process) {
	key := runID(p)
	log, uptime := e.LogsOf(e.Run, p.Pod, p.Container.Name).Current, e.uptime(p.Pod, p.Container)
	if log == nil {
		if known, ok := e.diagnoses[key]; ok {
			e.Add(known.TentativeIf(true))
		}
		return
	}
	f := e.about(t).Run(LogsCommand(p.Pod, p.Container, false)...)
	diagnosis, found := e.readComplaints(f, p.Pod, LinesSince(log.Lines, e.NodeNow(p.Pod).Add(-logWindow)))
	if !found && log.Empty && !p.Container.Ready && uptime >= silentStart && e.refusesAllProbes(t, p) {
		diagnosis, found = e.hangsAtStart(f, p.Pod, uptime), true
	}
	if !found {
		delete(e.diagnoses, key)
		return
	}
	e.diagnoses[key] = diagnosis
	e.Add(diagnosis)
}

// runID identifies one run of a container.
func runID(p pods.Process) string {
	return fmt.Sprint(containerID(p.Pod, p.Container.Name), "/", p.Container.Restarts)
}
