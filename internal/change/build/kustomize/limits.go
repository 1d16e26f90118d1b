package kustomize

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Limits of one Kustomization, which refuse at once what the sandbox would stop in the end. A base counts each time that it is used.
const (
	// maxDepth is for bases of bases.
	maxDepth     = 64
	maxFolders   = 2_000
	maxFiles     = 50_000
	maxDocuments = 10_000
	maxBytes     = 64 << 20
)

// Limits of all that a Builder builds, which it holds in memory. A Kustomization counts again for each state in which it differs.
const (
	maxTotalBytes = 128 << 20
	// A small value takes far more memory than text, so bytes alone do not bound it.
	maxTotalValues = 8_000_000
)

// workerLimits has time for maxDocuments, of which kustomize compares each with each.
var workerLimits = sandbox.Limits{Memory: sandbox.DefaultLimits.Memory, CPU: 3 * time.Minute, Wall: 20 * time.Minute}

func overLimit(limit int, unit string) error {
	return fmt.Errorf("the build is %w of %d %s", sandbox.ErrLimit, limit, unit)
}

// checkAliases is for YAML that is about to be parsed. An error of syntax is for that parser to word.
func checkAliases(origin string, content []byte) error {
	if _, err := safeyaml.MeasureAliases(content); err != nil && !errors.Is(err, safeyaml.ErrSyntax) {
		return fmt.Errorf("%s is %w: %w", origin, sandbox.ErrLimit, err)
	}
	return nil
}

type size struct{ bytes, values int }

func sizeOf(manifests []manifest) (s size) {
	for _, m := range manifests {
		s.bytes += len(m.JSON)
		s.values += safeyaml.CountValues(m.JSON)
	}
	return s
}

// total is what a Builder has taken on.
type total struct {
	// within ends once a limit is passed, which stops the builds that are under way.
	within context.Context
	exceed context.CancelCauseFunc

	mutex   sync.Mutex
	sum     size
	counted map[build.Key]bool
}

// overTotal says nothing of the build that it stops, which a fork may yet make.
type overTotal struct {
	limit int
	unit  string
}

func (o overTotal) Error() string {
	return fmt.Sprintf("the builds of all Kustomizations together are %v of %d %s", sandbox.ErrLimit, o.limit, o.unit)
}

func (overTotal) Unwrap() []error { return []error{sandbox.ErrLimit, once.ErrAskAgain} }

func newTotal() *total {
	within, exceed := context.WithCancelCause(context.Background())
	return &total{within: within, exceed: exceed, counted: map[build.Key]bool{}}
}

// addOnce counts a size the first time that it is given its key.
func (t *total) addOnce(id build.Key, more size) error {
	t.mutex.Lock()
	if t.counted[id] {
		more = size{}
	}
	t.counted[id] = true
	t.mutex.Unlock()
	return t.add(more)
}

func (t *total) add(more size) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch t.sum = (size{t.sum.bytes + more.bytes, t.sum.values + more.values}); {
	case t.sum.bytes > maxTotalBytes:
		t.exceed(overTotal{maxTotalBytes >> 20, "MiB"})
	case t.sum.values > maxTotalValues:
		t.exceed(overTotal{maxTotalValues, "values"})
	}
	return context.Cause(t.within)
}
