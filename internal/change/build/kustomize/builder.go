// Package kustomize builds one Flux Kustomization, as kustomize-controller does.
//
// This process only follows references from file to file. All that parses or runs them is done by a
// worker of the sandbox, which sees nothing but a bundle of those files.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/Masterminds/semver/v3"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Input is all that a build depends on.
type Input struct {
	Kustomization *kustomizev1.Kustomization
	// Definition is the Kustomization as its parent built it, or nil. It tells its file, and what is unknown of its spec.
	Definition *build.Object
	Tree       *source.Tree
	// Variables has what substituteFrom names.
	Variables build.Inputs
	// Strict makes an unset variable a fault.
	Strict bool
	// Version is that of kustomize-controller, or nil for the newest.
	Version       *semver.Version
	NoRemoteBases bool
	// Download returns a remote file, and Clone the repository of a remote base. Nil stands for source.ErrFetchDisabled.
	Download func(ctx context.Context, url string) ([]byte, error)
	Clone    func(ctx context.Context, url, ref string) (*source.Tree, error)
}

// Builder remembers each step of its builds, and bounds their total. It is safe for concurrent use. It also bounds
// how many run at once, so start all that are wanted together: a total that is too large is then refused before the work.
type Builder struct {
	pool  *sandbox.Pool
	total *total

	downloads build.Memo[download]
	clones    build.Memo[*source.Tree]
	results   build.Memo[*build.Result]
	*runs
}

// runs holds what kustomize has made of some files, which is most of the work and rests on nothing else.
type runs struct {
	parsed  build.Memo[*references]
	outputs build.Memo[*decodedOutput]
}

// NewBuilder returns a Builder that works in a pool.
func NewBuilder(pool *sandbox.Pool) *Builder {
	return &Builder{pool: pool, total: newTotal(), runs: &runs{}}
}

// Fork returns a Builder with a total of its own. Neither repeats a run of kustomize that the other has made.
func (b *Builder) Fork() *Builder { return &Builder{pool: b.pool, total: newTotal(), runs: b.runs} }

// Build returns what a Kustomization would apply. It returns the same pointer for as long as the
// variables, the files that it reads and the fields of the spec that bear on a build are the same.
// An error is a build.Unfinished if those files are known.
func (b *Builder) Build(ctx context.Context, in Input) (*build.Result, error) {
	if in.Definition == nil {
		in.Definition = &build.Object{}
	}
	s := newSettings(in)
	result, id, err := b.build(ctx, in, s)
	if err != nil || len(result.Faults)+len(result.Gaps)+len(s.StandIns) == 0 {
		return result, err
	}
	return b.results.Get(ctx, build.KeyOf(id, in.Definition.File), func() (*build.Result, error) {
		excused, err := b.excuse(ctx, in, s, *result)
		return inFile(excused, in.Definition.File), err
	})
}

// build also returns what identifies its result.
func (b *Builder) build(ctx context.Context, in Input, s settings) (*build.Result, build.Key, error) {
	files, err := b.load(ctx, packed{in.Tree}, in, s)
	fault, failed := errors.AsType[build.Fault](err)
	if files == nil {
		return nil, build.Key{}, err
	} else if err != nil && !failed {
		return nil, build.Key{}, build.Unfinished{Err: err, Files: files.read()}
	}
	filesID := files.key()
	id := build.KeyOf(filesID, s, fault)
	result, err := b.results.Get(ctx, id, func() (*build.Result, error) {
		if failed {
			return &build.Result{Faults: []build.Fault{fault}, Files: files.read()}, nil
		}
		if err := b.total.addOnce(build.KeyOf(filesID, s.Name), size{bytes: files.bytes}); err != nil {
			return nil, err
		}
		output, err := b.outputs.Get(ctx, filesID, func() (*decodedOutput, error) { return b.kustomize(ctx, filesID, files) })
		if err == nil {
			err = b.total.addOnce(filesID, output.size) // A fork may have made it.
		}
		if err != nil {
			return nil, err
		}
		result, err := b.finish(ctx, output, s)
		if err != nil {
			return nil, err
		}
		result.Files = files.read()
		return result, nil
	})
	if err != nil {
		return nil, id, build.Unfinished{Err: err, Files: files.read()}
	}
	return result, id, nil
}

// excuse turns the faults that rest on a stand-in in the spec into a gap. With the real value, a path or a patch may well be right.
func (b *Builder) excuse(ctx context.Context, in Input, s settings, result build.Result) (build.Result, error) {
	if len(s.StandIns) == 0 || result.Complete && !s.mayLackComponents() {
		return result, nil
	}
	known, _, err := b.build(ctx, in, s.withoutStandIns())
	if err != nil {
		return result, err
	}
	faults := slices.DeleteFunc(slices.Clone(result.Faults), func(fault build.Fault) bool {
		return !slices.Contains(known.Faults, fault) ||
			fault.Reason == build.PathNotFound && s.isStandIn("path") ||
			fault.Reason == build.InputMissing && s.isStandIn("postBuild")
	})
	if len(faults) < len(result.Faults) || result.Complete {
		result.Faults, result.Gaps = faults, append(slices.Clip(result.Gaps), s.gap())
	}
	return result, nil
}

// inFile gives a file to the faults and gaps that have none.
func inFile(result build.Result, file string) *build.Result {
	result.Faults, result.Gaps = slices.Clone(result.Faults), slices.Clone(result.Gaps)
	for i, fault := range result.Faults {
		result.Faults[i].File = cmp.Or(fault.File, file)
	}
	for i, gap := range result.Gaps {
		result.Gaps[i].File = cmp.Or(gap.File, file)
	}
	return &result
}
