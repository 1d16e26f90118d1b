package build

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// cluster answers for the objects that Kustomizations refer to: from the build
// itself, or else from the caller.
type cluster struct {
	lookup func(context.Context, ID) (*unstructured.Unstructured, error)
	built  map[ID]*Object
	live   map[ID]answer
}

type answer struct {
	object *Object
	err    error
}

// get returns nil for an object that does not exist, and an error if it cannot tell.
func (c *cluster) get(ctx context.Context, id ID) (*Object, error) {
	if object := c.built[id]; object != nil {
		return object, nil
	}
	if c.lookup == nil || id.Kind == "Secret" {
		return nil, errors.New("it is not read")
	}
	found, asked := c.live[id]
	if !asked {
		var manifest *unstructured.Unstructured
		if manifest, found.err = c.lookup(ctx, id); manifest != nil && found.err == nil {
			found.object = &Object{ID: id, Manifest: manifest}
		}
		c.live[id] = found
	}
	return found.object, found.err
}

// isReferable reports whether an object can bear on the build of a Kustomization.
func isReferable(id ID) bool {
	return id.Group == sourceGroup || id.Group == generatorGroup || isKustomization(id) ||
		id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret")
}

func isKustomization(id ID) bool { return id.Group == kustomizeGroup && id.Kind == "Kustomization" }
