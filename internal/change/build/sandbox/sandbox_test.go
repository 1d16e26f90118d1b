package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

type facts struct {
	PID         int
	Environment []string
}

var misbehave = NewJob("the test", func(how string) (facts, error) {
	switch how {
	case "allocate":
		for held := []string{"x"}; ; {
			held = append(held, strings.Repeat(held[len(held)-1], 2))
		}
	case "allocate at once":
		held := make([]byte, 1<<40)
		time.Sleep(time.Hour)
		return facts{PID: int(held[os.Getpid()])}, nil
	case "recurse":
		var deeper func(int) int
		deeper = func(n int) int { return deeper(n+1) + 1 }
		deeper(0)
	case "loop":
		for os.Getpid() > 0 {
			continue
		}
	case "wait":
		time.Sleep(time.Hour)
	case "panic":
		panic("hunter2")
	case "print":
		fmt.Println("hunter2")
	case "fail":
		return facts{}, errors.New("it failed")
	}
	return facts{os.Getpid(), os.Environ()}, nil
})

var double = NewJob("the other test", func(n int) (int, error) { return 2 * n, nil })

func newPool(t *testing.T) *Pool {
	pool := NewPool()
	t.Cleanup(pool.Close)
	return pool
}

func TestAJobIsStoppedAndThePoolCarriesOn(t *testing.T) {
	const memory = "the test was stopped: it is over the limit of 64 MiB of memory"
	small := Limits{Memory: 64 << 20, CPU: time.Minute, Wall: time.Minute}
	pool := newPool(t)
	for _, test := range []struct {
		how    string
		limits Limits
		want   string
	}{
		{"allocate", small, memory},
		{"allocate at once", small, memory},
		{"recurse", small, memory},
		{"loop", Limits{small.Memory, 50 * time.Millisecond, small.Wall}, "the test was stopped: it is over the limit of 50ms of processor time"},
		{"wait", Limits{small.Memory, small.CPU, 50 * time.Millisecond}, "the test was stopped: it is over the limit of 50ms"},
		{"panic", small, "the test was stopped: its process ended unexpectedly (exit status 2)"},
		{"fail", small, "it failed"},
	} {
		t.Run(test.how, func(t *testing.T) {
			_, err := misbehave.WithLimits(test.limits).Run(t.Context(), pool, test.how)
			if err == nil || err.Error() != test.want || errors.Is(err, ErrLimit) != strings.Contains(test.want, "limit") {
				t.Errorf("got %v, want %s", err, test.want)
			}
			if _, err := misbehave.Run(t.Context(), pool, "print"); err != nil {
				t.Errorf("the next job: %v", err)
			}
		})
	}
}

func TestWorkersAreFewAndHaveNoEnvironment(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	pool := newPool(t)
	pids := make([]int, 20)
	var all sync.WaitGroup
	for i := range pids {
		all.Go(func() {
			got, err := misbehave.Run(t.Context(), pool, "")
			if err != nil || slices.Contains(got.Environment, "TOKEN=hunter2") {
				t.Errorf("got %v, %v", got, err)
			}
			pids[i] = got.PID
			if got, err := double.Run(t.Context(), pool, i); got != 2*i || err != nil {
				t.Errorf("twice %d is %d, %v", i, got, err)
			}
		})
	}
	all.Wait()
	slices.Sort(pids)
	if pids = slices.Compact(pids); len(pids) > maxBusy || slices.Contains(pids, os.Getpid()) {
		t.Errorf("the jobs of process %d ran in %v", os.Getpid(), pids)
	}
}

func TestCancellingStopsAJob(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := misbehave.Run(ctx, newPool(t), "wait"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestClosingStopsAJob(t *testing.T) {
	pool := NewPool()
	time.AfterFunc(50*time.Millisecond, pool.Close)
	if _, err := misbehave.Run(t.Context(), pool, "wait"); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}

// The system closes the pipes of a parent that dies.
func TestABusyWorkerEndsWithItsInput(t *testing.T) {
	worker, err := start(t.Context(), misbehave.name)
	if err != nil {
		t.Fatal(err)
	}
	if err := worker.requests.Encode(request[string]{DefaultLimits, "loop"}); err != nil {
		t.Fatal(err)
	}
	if err := worker.stdin.Close(); err != nil {
		t.Fatal(err)
	}
	worker.wait()
	if code := worker.command.ProcessState.ExitCode(); code != exitBrokenPipe {
		t.Errorf("exit code %d", code)
	}
}
