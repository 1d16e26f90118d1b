package build

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Input is what to build. Its functions are called one at a time.
type Input struct {
	// Roots are the Flux Kustomizations to start from. If the build redefines
	// one, as flux-system does itself, the new definition holds.
	Roots []*unstructured.Unstructured
	// Tree returns the folder that holds a source's files, or "" if there is
	// none. The object is nil if neither the build nor Lookup has it.
	Tree func(source ID, object *unstructured.Unstructured) string
	// Lookup returns a ConfigMap, source or ArtifactGenerator that the build does
	// not create, or nil if there is none. It is never asked for a Secret. After
	// an error, or with no Lookup, the object is unknown, which fails nothing.
	Lookup func(context.Context, ID) (*unstructured.Unstructured, error)
	// Strict makes an unset variable a fault, as it is from Flux 2.9.
	Strict bool
}

// Builder builds a Kustomization only once for the same spec, variables and
// files, so use one for both sides of a change. The zero value is ready.
type Builder struct {
	outcomes sync.Map // of inputs to *outcome
}

// Build builds the roots, and the Kustomizations that they create. What is
// wrong with one of those is in the Result. The error is the context's, or a
// Fault for a limit on the whole build.
//
// One Kustomization may provide the source, variables or definition of any
// other, so Build goes in rounds, as the controller does, until nothing changes.
func (b *Builder) Build(ctx context.Context, input Input) (*Result, error) {
	state := newState(input)
	var pending []*job
	var objects atomic.Int64
	for range maxRounds {
		jobs, err := state.plan(ctx)
		if err != nil {
			return nil, err
		}
		if pending = state.changed(jobs); len(pending) == 0 {
			return resultOf(jobs), nil
		}
		if err := b.run(ctx, pending, &objects); err != nil {
			return nil, err
		}
		state.record(pending)
	}
	fault := overLimit(pending[0].definition.File,
		"%s still changes after the limit of %d rounds: Kustomizations redefine each other, or are nested that deep", pending[0].id, maxRounds)
	fault.Kustomization = pending[0].id
	return nil, fault
}

func (b *Builder) run(ctx context.Context, jobs []*job, objects *atomic.Int64) error {
	// More at once would save little time, and each holds its parsed files in memory.
	const maxParallel = 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallel))
	for _, j := range jobs {
		group.Go(func() error {
			if j.outcome == nil && ctx.Err() == nil {
				j.outcome = j.run(ctx, b)
				if objects.Add(int64(len(j.outcome.objects))) > maxTotalObjects {
					return overLimit("", "the build is over the limit of %d objects", maxTotalObjects)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func resultOf(jobs []*job) *Result {
	result, byJob := &Result{}, map[*job]*Kustomization{}
	for _, j := range jobs {
		byJob[j] = j.result(byJob[j.parent])
		result.Kustomizations = append(result.Kustomizations, byJob[j])
	}
	return result
}
