package check

import (
	"maps"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// window is the stretch for which everything has held, under --stable-for.
type window struct {
	open  bool
	since time.Duration
	// restarts and leaders are as they were when the window opened.
	restarts map[string]int32
	leaders  map[string]string
	// broken says why the last window ended, if one did.
	broken string
}

// checkStability holds back a pass until the window is long enough. A new pod or
// leader starts the window again, as a healthy rollout must pass in the end. A
// restart fails for as long as its pod lives.
func (j *judge) checkStability() {
	if j.want.StableFor <= 0 {
		return
	}
	w := &j.state.window
	j.reportRestarts(w.restarts)
	restarts, leaders, complete := j.fingerprint()

	first := func(test func(Finding) bool) int { return slices.IndexFunc(j.out.Findings, test) }
	failure := first(func(f Finding) bool { return j.finalStatus(f) == Fail })
	// A failed read or a routine reconcile shows no fault. It pauses the verdict, not the window.
	unknown := first(func(f Finding) bool { return j.finalStatus(f) == Unknown && !f.deferred })
	switch {
	case failure >= 0 && w.open:
		w.open, w.broken = false, j.out.Findings[failure].Message
	case w.open && complete && (!maps.Equal(restarts, w.restarts) || !maps.Equal(leaders, w.leaders)):
		w.open, w.broken = false, "a pod was replaced or a leader changed"
	}
	if failure >= 0 || unknown >= 0 || (j.s.Brief && !w.open) {
		return
	}
	if !w.open {
		w.open, w.since, w.restarts, w.leaders = true, j.s.Elapsed, restarts, leaders
	}

	f, held := Finding{Check: cause.Readiness, Subject: j.namespace()}, j.s.Elapsed-w.since
	switch {
	case held >= j.want.StableFor:
		j.add(f.holds("everything held for %s", j.want.StableFor))
		return
	case w.broken != "":
		j.add(f.has(cause.Unstable, "%s", w.broken).withEvidence("since then everything has held for "+roughly(held).String()).
			kubectl(j.want.Namespace, "get", "pods"))
	default:
		j.add(f.has(cause.StabilityUnproven, "everything has held for %s of %s", roughly(held), j.want.StableFor))
	}
	j.out.Holding = true
	j.dueAt(w.since + j.want.StableFor)
}

func containerID(pod *evidence.Pod, container string) string { return pod.UID + "/" + container }

// fingerprint is complete if everything that it is made of was read.
func (j *judge) fingerprint() (restarts map[string]int32, leaders map[string]string, complete bool) {
	restarts, leaders = map[string]int32{}, map[string]string{}
	complete = j.s.Flux.Deployments.Err == nil && (j.s.Neighbours.OK || !j.mustFindNeighbours())
	for _, c := range j.controllers {
		if !j.required[c.Profile.Name] {
			continue
		}
		complete = complete && c.Workloads.ReplicaSets.OK && c.Workloads.Pods.OK && (c.Workloads.Leases.OK || j.want.Skips(cause.Lease))
		for _, p := range c.Current() {
			for _, container := range p.Pod.Containers {
				restarts[containerID(p.Pod, container.Name)] = container.Restarts
			}
		}
		if lease := c.Lease(); lease != nil {
			leaders[c.Subject()] = lease.Holder
		}
	}
	return restarts, leaders, complete
}

func (j *judge) reportRestarts(before map[string]int32) {
	for _, c := range j.controllers {
		for _, p := range c.Current() {
			for i := range p.Pod.Containers {
				container := &p.Pod.Containers[i]
				if count, known := before[containerID(p.Pod, container.Name)]; known && container.Restarts > count {
					j.add(j.about(cause.Readiness, c).has(cause.CrashLooping, "%s in %s restarted inside --stable-for", container.Name, p.Pod.Name).
						run(logsCommand(p.Pod, container, true)...))
				}
			}
		}
	}
}
