package node

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/leaderelection"
)

const (
	// renewalsPerDuration is above the seven of real programs, so that a lock still
	// looks fresh when a busy machine renews it late.
	renewalsPerDuration = 10
	acquireTimeout      = 2 * time.Minute
)

// election runs client-go's leader election, as the real programs do, for one holder at a time.
type election struct {
	node      *Node
	namespace string
	lock      Lock
	// freeze stops the holder's writes, and release ends its term as a clean
	// shutdown does. Both return after its last write.
	freeze, release func()
}

func (n *Node) startElection(namespace string, lock Lock) *election {
	e := &election{node: n, namespace: namespace, lock: lock, freeze: func() {}, release: func() {}}
	if lock.Lease {
		n.deleteAtEnd(n.client.CoordinationV1().Leases(namespace), lock.Name)
	}
	if lock.ConfigMap {
		n.deleteAtEnd(n.client.CoreV1().ConfigMaps(namespace), lock.Name)
	}
	n.t.Cleanup(func() { e.release() })
	return e
}

// acquire returns once holder leads, as if it had since the given time.
func (e *election) acquire(holder string, since time.Time) {
	if e.lock == (Lock{}) {
		return
	}
	e.release()
	lock := &stagedLock{Interface: e.node.resourceLock(e.namespace, e.lock, holder), now: e.node.Now, since: since}
	leading := make(chan struct{})
	announce := sync.OnceFunc(func() { close(leading) })
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            lock,
		LeaseDuration:   e.lock.Duration,
		RenewDeadline:   e.lock.Duration - time.Second,
		RetryPeriod:     e.lock.Duration / renewalsPerDuration,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { announce() },
			OnStoppedLeading: func() {},
		},
	})
	e.node.check(err)

	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() {
		// A real program that loses its lock, as when the API server restarts, is started again.
		for ctx.Err() == nil {
			elector.Run(ctx)
		}
	})
	e.freeze = func() { lock.setFrozen(true) }
	e.release = func() {
		lock.setFrozen(false)
		cancel()
		running.Wait()
	}

	select {
	case <-leading:
	case <-time.After(acquireTimeout):
		e.node.t.Fatalf("%s did not acquire %s", holder, lock.Describe())
	}
}
