// Package change works out what some commits do to a cluster: it builds the clones
// as they were and as they are, and compares the two. It reads the cluster only through Cluster.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Request says what to compare.
type Request struct {
	Clones []Clone
	// Head is the commit that ends a change which has been merged. If it is empty,
	// the change is yet to come: it leads from what is applied to the working tree.
	Head string
	// Since is the commit before a merged change. Without it, Baseline tells.
	Since    string
	Baseline *model.Baseline

	// Root is the root Kustomization, if there is one, and Namespace is Flux's.
	Root      model.Ref
	Namespace string
	// Controllers run today. Target is the release that replaces them, or nil.
	Controllers []*install.Controller
	Target      *semver.Version
	Registry    *profile.Registry
}

// Comparison is a change, with the manifests that must not be recorded.
type Comparison struct {
	Request
	// Summary is what may be recorded. It is complete once Finish has been called.
	Summary *model.Change

	// Live holds Flux's objects as they are in the cluster.
	Live map[model.Ref]*FluxObject
	// Before has no Kustomizations where the clones lack the earlier commit. After is nil if nothing could be compared.
	Before, After *build.Result
	Difference    *build.Difference
	// Objects are all that are applied afterwards, and Applied those of this cluster by name.
	Objects []*Object
	Applied map[model.Ref]*Object
	// Pruned is what Flux will delete. It is nil for a merged change.
	Pruned map[model.Ref]*Removal

	// Tomorrow are the controllers after the change, and Manifests what Git says of them if it changes them.
	Tomorrow  []*install.Controller
	Manifests *expect.Manifests

	cluster   Cluster
	checkouts checkouts
	builder   build.Builder
	// former holds the objects of Before by name.
	former map[model.Ref]*Object
	// removed are those of them that nothing applies afterwards.
	removed []*Object
	mu      sync.Mutex
}

// Compare returns an error for bad input. What goes wrong with the cluster or a build is in the Summary.
func Compare(ctx context.Context, cluster Cluster, request Request) (*Comparison, error) {
	c := &Comparison{Request: request, Summary: &model.Change{}, cluster: cluster}
	if c.Live, c.Summary.Errors = listFlux(ctx, cluster); len(c.Summary.Errors) > 0 {
		return c, nil
	}
	defer func() { c.checkouts.close() }()
	for _, clone := range request.Clones {
		if err := c.checkOut(ctx, clone); err != nil {
			return nil, err
		}
	}
	err := c.buildBothSides(ctx)
	if limit, exceeded := errors.AsType[build.Fault](err); exceeded {
		c.After = nil
		c.Predict(OverLimit(limit, cmp.Or(c.Root, KindNamespace.Ref("", c.Namespace))))
		return c, nil
	} else if err != nil {
		return nil, err
	}
	for _, out := range c.checkouts {
		if !out.used && out.source == nil {
			return nil, fmt.Errorf("neither the cluster nor the change has a source named %s", out.Source)
		}
		c.Summary.Base = cmp.Or(c.Summary.Base, out.base)
	}
	c.findTouched()
	c.noteGaps()
	if c.Head != "" {
		c.listMerged()
	}
	return c, nil
}

// OverLimit is inconclusive: the limit is this program's, and Flux might get through.
func OverLimit(fault build.Fault, root model.Ref) model.Prediction {
	return model.Prediction{
		Code: cause.ExpectationUnverifiable.Name, Subject: cmp.Or(model.Ref(fault.Kustomization), root), Message: fault.Error(), Origin: fault.File,
		Title: "it is over a limit on what is built", Advice: "Make it smaller, or check it with flux build.",
	}
}

// Predict adds a fault to the Summary. Like Skip, Require and List, it is safe for concurrent use.
func (c *Comparison) Predict(p model.Prediction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Summary.Predictions = append(c.Summary.Predictions, p)
}

// List adds an object's change to the Summary.
func (c *Comparison) List(change model.ObjectChange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Summary.Objects = append(c.Summary.Objects, change)
}

// Skip names something that was not checked.
func (c *Comparison) Skip(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Summary.NotChecked = append(c.Summary.NotChecked, fmt.Sprintf(format, args...))
}

// Require reports whether a read that a verdict needs succeeded.
func (c *Comparison) Require(err *model.Error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.Summary.Errors = append(c.Summary.Errors, err)
	}
	return err == nil
}

// Optional is Require, except that what the caller may not do is only named as not checked.
func (c *Comparison) Optional(what string, err *model.Error) bool {
	if err.Has(model.Forbidden) {
		c.Skip("%s: may not %s", what, err.Request)
		return false
	}
	return c.Require(err)
}

// Finish puts the Summary in an order that does not depend on timing, and returns it.
func (c *Comparison) Finish() *model.Change {
	s := c.Summary
	slices.SortFunc(s.Objects, func(a, b model.ObjectChange) int { return cmp.Or(a.Subject.Compare(b.Subject), a.By.Compare(b.By)) })
	slices.SortFunc(s.Predictions, func(a, b model.Prediction) int {
		return cmp.Or(a.Subject.Compare(b.Subject), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	slices.SortFunc(s.Errors, func(a, b *model.Error) int { return cmp.Compare(a.Request.String(), b.Request.String()) })
	s.Errors = slices.CompactFunc(s.Errors, func(a, b *model.Error) bool { return a.Request == b.Request })
	s.NotChecked = slices.Compact(slices.Sorted(slices.Values(s.NotChecked)))
	return s
}

// Sorted returns the values of a map in the order of their names.
func Sorted[T any](objects map[model.Ref]T) (sorted []T) {
	for _, ref := range slices.SortedFunc(maps.Keys(objects), model.Ref.Compare) {
		sorted = append(sorted, objects[ref])
	}
	return sorted
}
