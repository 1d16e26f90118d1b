package controller

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// stalledRead is longer than a list of Leases takes on any working link.
const stalledRead = 1500 * time.Millisecond

type beat int

const (
	fresh beat = iota
	unconfirmed
	stale
)

// renewal is the last renewTime seen on a Lease, with when it was first and last read.
type renewal struct {
	renewed, firstRead, lastRead time.Time
	// stalledAt is when the API server was last seen not to answer.
	stalledAt time.Time
	// advanced is set if it replaced one that was read shortly before.
	advanced bool
}

// leaseChecker is a checker that remembers renewals.
type leaseChecker struct {
	checker
	renewals map[model.Ref]renewal
}

func newLeaseChecker(s *Set, r *verdict.Run) leaseChecker {
	return leaseChecker{newChecker(s, r), verdict.MapMemory[model.Ref, renewal](r)}
}

// heartbeat says whether a Lease is renewed every period, and for how long it has
// not been. It never uses the clock of this machine or of the holder.
func (e leaseChecker) heartbeat(lease *model.Lease, period time.Duration) (beat, time.Duration) {
	limit := period + timing.Slack
	now := lease.ReadAt
	if now.IsZero() {
		now = now.Add(e.Elapsed)
	}
	key := model.Ref{Namespace: lease.Namespace, Name: lease.Name}
	memory, known := e.renewals[key]
	gap := now.Sub(memory.lastRead)
	if !known || !memory.renewed.Equal(lease.Renewed) {
		memory = renewal{renewed: lease.Renewed, firstRead: now, advanced: known && gap <= limit+2*timing.Slack}
	}
	memory.lastRead = now
	// While the API server does not answer it takes no renewals either, so the count starts again.
	if lease.ReadTook > stalledRead || (known && gap > limit+period) {
		memory.stalledAt = now
	}
	e.renewals[key] = memory

	unchanged := now.Sub(memory.firstRead)
	age, stamped := stampAge(lease)
	excused := now.Sub(memory.stalledAt) <= limit+period && unchanged <= max(lease.Duration, 2*limit)
	switch {
	case !excused && stamped && age > limit+period && e.clocksAgree():
		return stale, health.Roughly(age)
	case !excused && unchanged > limit:
		return stale, health.Roughly(unchanged)
	case stamped && age >= -timing.Slack && age <= limit, memory.advanced && unchanged <= period:
		return fresh, 0
	default:
		return unconfirmed, health.Roughly(unchanged)
	}
}

func stampAge(lease *model.Lease) (time.Duration, bool) {
	return lease.ReadAt.Sub(lease.Stamped), !lease.Stamped.IsZero() && !lease.ReadAt.IsZero()
}

// clocksAgree reports whether some Lease shows that the Date of a reply, which a
// gateway may rewrite, is from the clock that makes the stamps.
func (e checker) clocksAgree() bool {
	const nodePeriod = 10 * time.Second
	leases := slices.Clone(e.set.Leases)
	for _, node := range e.Nodes {
		if node.Value.Lease != nil {
			leases = append(leases, *node.Value.Lease)
		}
	}
	return slices.ContainsFunc(leases, func(lease model.Lease) bool {
		age, stamped := stampAge(&lease)
		return stamped && age.Abs() <= nodePeriod+timing.Slack
	})
}
