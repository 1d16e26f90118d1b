package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
)

const maxBusy = 4

var errClosed = errors.New("its pool is closed")

// Pool starts workers as jobs need them, and keeps them for the next. It is safe for concurrent use.
type Pool struct {
	// busy holds a token for each job that runs.
	busy chan struct{}
	// open ends when the pool is closed.
	open    context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mutex sync.Mutex
	idle  map[string][]*process
}

// NewPool returns a pool that runs one job at a time for each processor, and four at most.
func NewPool() *Pool {
	open, cancel := context.WithCancelCause(context.Background())
	return &Pool{busy: make(chan struct{}, min(runtime.GOMAXPROCS(0), maxBusy)), open: open, cancel: cancel, idle: map[string][]*process{}}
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
	select {
	case p.busy <- struct{}{}:
		defer func() { <-p.busy }()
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
