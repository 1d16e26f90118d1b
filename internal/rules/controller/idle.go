package controller

import (
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Idle explains the targets that fail although their process runs: a Ready pod
// that never leads says why only in its log.
var Idle = verdict.Rule[*Set]{
	ID: "idle", Check: cause.Readiness, Stage: verdict.Explain,
	Reads: []access.Rule{access.GetLog, access.ListNetworkPolicies},
	Judge: func(s *Set, r *verdict.Run) {
		idle, diagnosed := map[verdict.Row]bool{}, map[verdict.Row]bool{}
		for _, f := range r.Earlier {
			row := verdict.Row{Check: cause.Readiness, Subject: f.Subject, Controller: f.Controller}
			idle[row] = idle[row] || (f.Status == verdict.Fail && (f.Check == cause.Lease || f.Check == cause.Probes))
			// What the last run's log only suggests, this run's can confirm.
			diagnosed[row] = diagnosed[row] || (slices.Contains(loggedCauses, f.Code) && f.Settles == f.Code.Settles)
		}
		e := idleness{newChecker(s, r), verdict.MapMemory[string, verdict.Finding](r)}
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
	checker
	// diagnoses keeps each process's cause for the readings in which its log cannot be read.
	diagnoses map[string]verdict.Finding
}

func (e idleness) explainIdle(t *health.Target, p model.Process) {
	key := runID(p)
	log, uptime := e.LogsOf(e.Run, p.Pod, p.Container.Name).Current, e.Uptime(p.Pod, p.Container)
	if log == nil {
		if known, ok := e.diagnoses[key]; ok {
			e.Add(known.Tentative())
		}
		return
	}
	f := e.about(t).WithCommand(health.LogsCommand(p.Pod, p.Container, false)...)
	diagnosis, found := e.ReadComplaints(f, p.Pod, health.LinesSince(log.Lines, e.NodeNow(p.Pod).Add(-timing.Recent)))
	if !found && log.Empty && !p.Container.Ready && uptime >= timing.Startup && e.refusesAllProbes(t, p) {
		diagnosis, found = e.HangsAtStart(f, p.Pod, uptime), true
	}
	if !found {
		delete(e.diagnoses, key)
		return
	}
	e.diagnoses[key] = diagnosis
	e.Add(diagnosis)
}

// runID identifies one run of a container.
func runID(p model.Process) string {
	return fmt.Sprint(health.ContainerID(p.Pod, p.Container.Name), "/", p.Container.Restarts)
}
