package controller

import (
	"maps"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// window is the stretch for which everything has held, under --stable-for.
type window struct {
	open  bool
	since time.Duration
	// restarts and leaders are as they were when the window opened.
	restarts map[string]int32
	leaders  map[model.Ref]string
	// broken says why the last window ended, if one did.
	broken string
}

// Stability holds back a pass until the window is long enough. A new pod or
// leader starts the window again, as a healthy rollout must pass in the end. A
// restart fails for as long as its pod lives.
var Stability = verdict.Rule[*Set]{
	ID: "stability", Check: cause.Readiness, Stage: verdict.Conclude, Reads: access.ListPodsAndOwners,
	Judge: func(s *Set, r *verdict.Run) { newChecker(s, r).checkStability(verdict.Memory[window](r)) },
}

func (e checker) checkStability(w *window) {
	restarted := e.restartsSince(w.restarts)
	e.Add(restarted...)
	findings := slices.Concat(e.Earlier, restarted)
	restarts, leaders, complete := e.fingerprint()

	first := func(test func(verdict.Finding) bool) int { return slices.IndexFunc(findings, test) }
	failure := first(func(f verdict.Finding) bool { return e.Effective(f) == verdict.Fail })
	// A failed read or a routine reconcile shows no fault. It pauses the verdict, not the window.
	unknown := first(func(f verdict.Finding) bool { return e.Effective(f) == verdict.Unknown && f.Status != verdict.Deferred })
	switch {
	case failure >= 0 && w.open:
		w.open, w.broken = false, findings[failure].Message
	case w.open && complete && (!maps.Equal(restarts, w.restarts) || !maps.Equal(leaders, w.leaders)):
		w.open, w.broken = false, "a pod was replaced or a leader changed"
	}
	if failure >= 0 || unknown >= 0 || (e.Brief && !w.open) {
		return
	}
	if !w.open {
		w.open, w.since, w.restarts, w.leaders = true, e.Elapsed, restarts, leaders
	}

	f, held := e.About(e.RunSubject), e.Elapsed-w.since
	switch {
	case held >= e.set.StableFor:
		e.Add(f.Pass("everything held for %s", e.set.StableFor))
		return
	case w.broken != "":
		// The window, not this finding, carries a disturbance to the next reading.
		f.Scope = "window"
		e.Add(f.WithCode(cause.Unstable, "%s", w.broken).WithEvidence("since then everything has held for "+health.Roughly(held).String()).
			WithKubectl(e.RunSubject.Name, "get", "pods"))
	default:
		e.Add(f.WithCode(cause.StabilityUnproven, "everything has held for %s of %s", health.Roughly(held), e.set.StableFor))
	}
	e.HoldUntil(w.since + e.set.StableFor)
}

// fingerprint is complete if everything that it is made of was read.
func (e checker) fingerprint() (restarts map[string]int32, leaders map[model.Ref]string, complete bool) {
	restarts, leaders = map[string]int32{}, map[model.Ref]string{}
	complete = e.set.Listed
	for _, t := range e.set.Targets {
		if t.Weight == verdict.Advisory {
			continue
		}
		complete = complete && t.Workloads.ReplicaSets.OK && t.Workloads.Pods.OK && (t.Workloads.Leases.OK || slices.Contains(e.Skip, cause.Lease))
		for _, p := range t.Current() {
			for _, container := range p.Pod.Containers {
				restarts[health.ContainerID(p.Pod, container.Name)] = container.Restarts
			}
		}
		if lease := t.Lease(); lease != nil {
			leaders[t.Ref()] = lease.Holder
		}
	}
	return restarts, leaders, complete
}

func (e checker) restartsSince(before map[string]int32) (found []verdict.Finding) {
	for _, t := range e.set.Targets {
		for _, p := range t.Current() {
			for i := range p.Pod.Containers {
				container := &p.Pod.Containers[i]
				if count, known := before[health.ContainerID(p.Pod, container.Name)]; known && container.Restarts > count {
					found = append(found, e.about(t).WithCode(cause.CrashLooping, "%s in %s restarted inside --stable-for", container.Name, p.Pod.Name).
						WithCommand(health.LogsCommand(p.Pod, container, true)...))
				}
			}
		}
	}
	return found
}
