package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

const maxBusy = 4

var errClosed = errors.New("its pool is closed")

// Pool starts workers as jobs need them, and keeps them for the next. It is safe for concurrent use.
type Pool struct {
	// busy holds, by the name of a job, a token for each run of it.
	busy once.Map[string, chan struct{}]
	// open ends when the pool is closed.
	open    context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mutex sync.Mutex
	idle  map[string][]*process
}

// NewPool returns a pool that runs each job once at a time for each processor, and four times at most.
// So one job does not wait behind the hundreds of runs of another.
func NewPool() *Pool {
	open, cancel := context.WithCancelCause(context.Background())
	return &Pool{open: open, cancel: cancel, idle: map[string][]*process{}}
}

// Close ends every worker, and waits until they are gone. Jobs that are under way fail.
func (p *Pool) Close() {
	p.mutex.Lock()
	p.cancel(errClosed)
	p.mutex.Unlock()
	p.running.Wait()
}

// exchange hands a request to a worker for a job, and reads its response.
func (p *Pool) exchange(ctx context.Context, job string, limits Limits, request, response any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	busy, _ := p.busy.Get(job, func() (chan struct{}, error) { return make(chan struct{}, min(runtime.GOMAXPROCS(0), maxBusy)), nil })
	select {
	case busy <- struct{}{}:
		defer func() { <-busy }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	worker, err := p.take(job)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Wall, fmt.Errorf("it is %w of %s", ErrLimit, limits.Wall))
	defer cancel()
	if err := worker.exchange(ctx, limits, request, response); err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle[job] = append(p.idle[job], worker)
	return nil
}

func (p *Pool) take(job string) (*process, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err := context.Cause(p.open); err != nil {
		return nil, err
	}
	if idle := p.idle[job]; len(idle) > 0 {
		p.idle[job] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	worker, err := start(p.open, job)
	if err != nil {
		return nil, fmt.Errorf("its process could not be started: %w", err)
	}
	p.running.Go(worker.wait)
	return worker, nil
}
