package change

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Object is what a Kustomization applies. Its Ref has a namespace only if its kind does.
type Object struct {
	model.Ref
	*build.Object
	By *build.Kustomization
	// Change is nil if the change leaves the object as it was.
	Change *build.Change
}

// Owner names the Kustomization that applies the object.
func (o *Object) Owner() model.Ref { return model.Ref(o.By.ID) }

// Before returns the object as it was built before the change, or nil.
func (o *Object) Before() *build.Object {
	if o.Change == nil {
		return o.Object
	}
	return o.Change.Before
}

// Describe returns the object's entry in the Summary. It must have changed.
func (o *Object) Describe(action model.Action) model.ObjectChange {
	entry := model.ObjectChange{Action: action, Subject: o.Ref, By: o.Owner(), Origin: o.File}
	if action != model.Create {
		entry.Fields = o.Change.Fields
	}
	if !o.By.Remote() {
		entry.Version = o.Manifest.GroupVersionKind().Version
	}
	return entry
}

// HasUnknownName reports whether a variable of unknown value was left in a name.
func HasUnknownName(ref model.Ref) bool { return strings.Contains(ref.Namespace+ref.Name, "${") }

// index compares the builds, and names their objects as the cluster will.
func (c *Comparison) index(ctx context.Context) {
	c.Difference = build.Diff(c.Before, c.After)
	type key struct{ by, id build.ID }
	changes := map[key]*build.Change{}
	for i, change := range c.Difference.Changes {
		changes[key{change.By.ID, change.ID}] = &c.Difference.Changes[i]
	}
	name := c.namer(ctx)
	c.Objects, c.Applied, c.former = nil, map[model.Ref]*Object{}, map[model.Ref]*Object{}
	for _, k := range c.After.Kustomizations {
		for _, built := range k.Objects {
			o := &Object{Ref: name(built.ID), Object: built, By: k, Change: changes[key{k.ID, built.ID}]}
			if c.Objects = append(c.Objects, o); !k.Remote() && (c.Applied[o.Ref] == nil || o.Change != nil) {
				c.Applied[o.Ref] = o
			}
		}
	}
	c.removed = nil
	for _, k := range c.Before.Kustomizations {
		for _, built := range k.Objects {
			o := &Object{Ref: name(built.ID), Object: built, By: k, Change: changes[key{k.ID, built.ID}]}
			if !k.Remote() {
				c.former[o.Ref] = o
			}
			if o.Change != nil && o.Change.Action == build.Delete && (k.Remote() || c.Applied[o.Ref] == nil) {
				c.removed = append(c.removed, o)
			}
		}
	}
}

// namer drops the namespace that kustomize gives even to a custom resource which is cluster-scoped.
func (c *Comparison) namer(ctx context.Context) func(build.ID) model.Ref {
	clusterScoped := map[schema.GroupKind]bool{}
	for _, k := range slices.Concat(c.Before.Kustomizations, c.After.Kustomizations) {
		for _, o := range k.Objects {
			if model.Ref(o.ID).Is(KindCRD) {
				clusterScoped[DefinedKind(o.Manifest)] = String(o.Manifest, "spec", "scope") == "Cluster"
			}
		}
	}
	return func(id build.ID) model.Ref {
		ref := model.Ref(id)
		kind := GroupKind(ref)
		if _, known := clusterScoped[kind]; !known {
			// If this fails and matters, the check of the object's API says so.
			api, _ := c.cluster.API(ctx, kind)
			clusterScoped[kind] = api != nil && !api.Namespaced
		}
		if clusterScoped[kind] {
			ref.Namespace = ""
		}
		return ref
	}
}

// noteGaps names what the builds could not know, as far as the change bears on it.
func (c *Comparison) noteGaps() {
	for _, o := range c.Objects {
		switch {
		case o.Change == nil || c.Head != "":
		case o.By.Remote():
			c.Skip("what %s applies, as that goes to another cluster", o.Owner())
		case o.Encrypted:
			c.Skip("%s, which is encrypted", o.Ref)
		case !o.Exact():
			c.Skip("%s, as %s may come from a Secret", o.Ref, strings.Join(o.UnknownVariables, ", "))
		}
	}
	for _, k := range c.After.Kustomizations {
		if k.Built {
			c.Summary.Built = append(c.Summary.Built, model.Ref(k.ID))
		} else if len(k.NotChecked) > 0 && !slices.Contains(c.Summary.Untouched, model.Ref(k.ID)) {
			c.Skip("what %s applies: %v", k.ID, k.NotChecked[0])
		}
	}
}
