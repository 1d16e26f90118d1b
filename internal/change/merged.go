package change

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// listMerged goes by Git alone, as the cluster may already have taken the change.
func (c *Comparison) listMerged() {
	for _, o := range c.Objects {
		if o.Change != nil {
			c.List(o.Describe(model.Action(o.Change.Action)))
		}
	}
	tree, removed := manifestIndex{}, map[build.ID]*Object{}
	for _, o := range c.removed {
		removed[o.ID] = o
	}
	// A manifest that now makes a new object, as under another namespace or prefix, is in use.
	type use struct{ file, kind string }
	reused := map[use]bool{}
	for _, o := range c.Objects {
		if o.Change != nil && o.Change.Action == build.Create {
			reused[use{o.File, o.Kind}] = true
		}
	}
	// Retiring a Kustomization is meant for all that it applied, although its folder may stay.
	overlooked := func(o *Object) bool {
		for k := o.By; k != nil && removed[k.ID] != nil && removed[k.ID] != o; k = k.Parent {
			o = removed[k.ID]
		}
		source := model.Ref(o.By.Source)
		return !reused[use{o.File, o.Kind}] && tree.holds(c.checkouts.of(source, c.Definition(source)), o)
	}
	for _, o := range c.removed {
		c.List(model.ObjectChange{Action: model.Delete, Subject: o.Ref, By: o.Owner(), Origin: o.File, StillInTree: c.isPrunedByGit(o) && overlooked(o)})
	}
	c.findAffected()
	for _, fault := range c.Difference.NewFaults {
		if fault.Reason == build.LimitExceeded {
			c.Predict(OverLimit(fault, c.Root))
		}
	}
}

// isPrunedByGit reports whether the manifests let Flux delete an object that is no longer built.
func (c *Comparison) isPrunedByGit(o *Object) bool {
	return !o.By.Remote() && !isKept(o.Manifest) && Field[bool](o.Change.By.Definition.Manifest, "spec", "prune")
}

// manifestIndex has the objects that each file holds, as they are written.
type manifestIndex map[string][]metav1.PartialObjectMetadata

// holds reports whether an object's manifest is still in its file, or has moved to a new one.
func (x manifestIndex) holds(source *checkout, o *Object) bool {
	if source == nil || source.before == nil {
		return false
	}
	in := func(folder, file string) bool {
		return slices.ContainsFunc(x.read(filepath.Join(folder, filepath.FromSlash(file))), func(written metav1.PartialObjectMetadata) bool {
			return written.Kind == o.Kind && written.Name == o.Name && (written.Namespace == "" || written.Namespace == o.ID.Namespace)
		})
	}
	return in(source.after.Dir(), o.File) || slices.ContainsFunc(source.changed, func(file string) bool {
		return in(source.after.Dir(), file) && !in(source.before.Dir(), file)
	})
}

func (x manifestIndex) read(path string) []metav1.PartialObjectMetadata {
	objects, known := x[path]
	if known {
		return objects
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		for document, err := range new(safeyaml.Budget).Documents(file) {
			var object metav1.PartialObjectMetadata
			if err == nil && json.Unmarshal(document, &object) == nil {
				objects = append(objects, object)
			}
		}
	}
	x[path] = objects
	return objects
}
