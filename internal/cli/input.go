package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/fluxverify/kubectl-fluxverify/internal/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/parallel"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const standardInput = "-"

func (a *app) readManifests(ctx context.Context, path string) (*verify.Manifests, error) {
	build := func(folder string) string {
		return fmt.Sprintf("build it first: kubectl kustomize %s | %s -f -", text.ShellQuote(folder), a.program)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; %s", path, build(path))
	}
	manifests, err := readInput(ctx, a, path, verify.ReadManifests)
	if errors.Is(err, manifest.ErrKustomization) {
		return nil, fmt.Errorf("%w; %s", err, build(filepath.Dir(path)))
	}
	return manifests, err
}

// readInput parses a file or standard input, and gives way to Ctrl-C.
func readInput[T any](ctx context.Context, a *app, path string, parse func(io.Reader) (*T, error)) (*T, error) {
	input, name := a.In, "standard input"
	if path != standardInput {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input, name = file, path
	}
	var parsed *T
	select {
	case done := <-parallel.Start(func() (err error) {
		parsed, err = parse(input)
		return err
	}):
		if err := done(); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", name, err)
		}
		return parsed, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("interrupted while reading %s", name)
	}
}

// distinctFiles keeps an output from overwriting an input, or another output.
func distinctFiles(paths ...string) error {
	for i, a := range paths {
		for _, b := range paths[:i] {
			if a == "" || b == "" {
				continue
			}
			infoA, errA := os.Stat(a)
			infoB, errB := os.Stat(b)
			if filepath.Clean(a) == filepath.Clean(b) || (errA == nil && errB == nil && os.SameFile(infoA, infoB)) {
				return fmt.Errorf("%s is named for two purposes, and one would overwrite the other", a)
			}
		}
	}
	return nil
}
