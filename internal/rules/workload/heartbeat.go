package workload

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// renewalSlack covers a renewal's own latency and the whole seconds of the stamps.
const renewalSlack = 2 * time.Second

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

// pulse is an exam that remembers renewals.
type pulse struct {
	exam
	renewals map[evidence.Ref]renewal
}

func newPulse(s *Scene, r *verdict.Run) pulse {
	return pulse{exam{s, r}, verdict.MapMemory[evidence.Ref, renewal](r)}
}

// heartbeat says whether a Lease is renewed every period, and for how long it has
// not been. It never uses the clock of this machine or of the holder.
func (e pulse) heartbeat(lease *evidence.Lease, period time.Duration) (beat, time.Duration) {
	limit := period + renewalSlack
	now := lease.ReadAt
	if now.IsZero() {
		now = now.Add(e.Elapsed)
	}
	key := evidence.Ref{Namespace: lease.Namespace, Name: lease.Name}
	memory, known := e.renewals[key]
	gap := now.Sub(memory.lastRead)
	if !known || !memory.renewed.Equal(lease.Renewed) {
		memory = renewal{renewed: lease.Renewed, firstRead: now, advanced: known && gap <= limit+2*renewalSlack}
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
		return stale, Roughly(age)
	case !excused && unchanged > limit:
		return stale, Roughly(unchanged)
	case stamped && age >= -renewalSlack && age <= limit, memory.advanced && unchanged <= period:
		return fresh, 0
	default:
		return unconfirmed, Roughly(unchanged)
	}
}

func stampAge(lease *evidence.Lease) (time.Duration, bool) {
	return lease.ReadAt.Sub(lease.Stamped), !lease.Stamped.IsZero() && !lease.ReadAt.IsZero()
}

// clocksAgree reports whether some Lease shows that the Date of a reply, which a
// gateway may rewrite, is from the clock that makes the stamps.
func (e exam) clocksAgree() bool {
	const nodePeriod = 10 * time.Second
	leases := slices.Clone(e.Leases)
	for _, node := range e.Nodes {
		if node.Value.Lease != nil {
			leases = append(leases, *node.Value.Lease)
		}
	}
	return slices.ContainsFunc(leases, func(lease evidence.Lease) bool {
		age, stamped := stampAge(&lease)
		return stamped && age.Abs() <= nodePeriod+renewalSlack
	})
}
