// Package sandbox does untrusted work in child processes of this program, under limits on memory and time.
// It bounds the work itself, because there is no end to the ways in which a template or a patch can blow up.
//
// A worker has an empty environment. It is not confined otherwise, so a job must not let its input reach a file or a host.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// Limits bound one run of a job.
type Limits struct {
	// Memory is in bytes.
	Memory int64
	// CPU is processor time, so that a busy machine does not put a job over it.
	CPU time.Duration
	// Wall is for a job that waits without end.
	Wall time.Duration
}

// DefaultLimits are those of a new Job.
var DefaultLimits = Limits{Memory: 512 << 20, CPU: time.Minute, Wall: 10 * time.Minute}

// ErrLimit is in the error of a job that was stopped at one of its Limits.
var ErrLimit = errors.New("over the limit")

// Job is a function that runs in a worker. In and Out travel by encoding/gob.
type Job[In, Out any] struct {
	name   string
	limits Limits
}

// NewJob declares a job. Its name is unique in the program, and is the subject of its errors, such as "the build".
//
// Call it in the declaration of a package-level variable. In a worker for this job it does not return, so that main
// never starts, whatever the program is. By then the imports and the variables that do refers to are initialized.
func NewJob[In, Out any](name string, do func(In) (Out, error)) Job[In, Out] {
	if os.Getenv(marker) == name {
		serve(do)
	}
	return Job[In, Out]{name: name, limits: DefaultLimits}
}

// WithLimits returns the same job under other limits.
func (j Job[In, Out]) WithLimits(limits Limits) Job[In, Out] {
	j.limits = limits
	return j
}

// Run waits for a free worker and does the job there. Of an error that the job returns, only the text arrives.
func (j Job[In, Out]) Run(ctx context.Context, pool *Pool, in In) (Out, error) {
	var answer response[Out]
	if err := pool.exchange(ctx, j.name, j.limits, request[In]{j.limits, in}, &answer); err != nil {
		var none Out
		return none, fmt.Errorf("%s was stopped: %w", j.name, err)
	}
	if answer.Err != "" {
		return answer.Out, errors.New(answer.Err)
	}
	return answer.Out, nil
}

type request[In any] struct {
	Limits Limits
	In     In
}

type response[Out any] struct {
	Out Out
	Err string
}
