package sandbox

import (
	"encoding/gob"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// marker is the variable that makes a process a worker. It holds the name of the job.
const marker = "FLUXVERIFY_SANDBOX_JOB"

// The exit codes of a worker. Go's runtime uses 2.
const (
	exitMemory = 70 + iota
	exitCPU
	exitBrokenPipe
)

const (
	watchInterval = 5 * time.Millisecond
	// idleMemory is what a worker may keep between jobs.
	idleMemory = 96 << 20
)

// serve answers requests until its input ends, which it does when the parent closes it or dies.
func serve[In, Out any](do func(In) (Out, error)) {
	requests, responses := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	// What a library prints must not get among the responses.
	os.Stdout = os.Stderr
	// One is for the job, and one for its watchdog and the garbage collector.
	runtime.GOMAXPROCS(2)
	// A job keeps little of what it allocates, so the default spends a quarter of its time collecting.
	debug.SetGCPercent(300)

	pending := make(chan request[In])
	go func() {
		for r := range pending {
			stop := watch(r.Limits)
			out, err := do(r.In)
			answer := response[Out]{Out: out}
			if err != nil {
				answer.Err = err.Error()
			}
			if responses.Encode(answer) != nil {
				os.Exit(exitBrokenPipe)
			}
			stop()
			if memoryInUse() > idleMemory {
				debug.FreeOSMemory()
			}
		}
	}()
	for {
		var r request[In]
		if requests.Decode(&r) != nil {
			os.Exit(exitBrokenPipe)
		}
		pending <- r
	}
}

// watch ends the process if it goes over a limit before stop is called.
func watch(limits Limits) (stop func()) {
	// Garbage is collected well before it would count.
	debug.SetMemoryLimit(limits.Memory / 4 * 3)
	deadline, ticker, stopped := cpuTime()+limits.CPU, time.NewTicker(watchInterval), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if memoryInUse() > limits.Memory {
				os.Exit(exitMemory)
			}
			if cpuTime() > deadline {
				os.Exit(exitCPU)
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// memoryInUse counts an allocation as soon as it is made, which is before its pages are filled.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
