package verify

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
)

// Manifests is a parsed set of Flux manifests. Several runs may share one.
type Manifests struct{ file *manifest.File }

// NewManifests takes Flux's objects from among any others, and changes none.
// There must be a Flux controller or a FluxInstance. profiles may be nil.
func NewManifests(objects []*unstructured.Unstructured, profiles *Profiles) (*Manifests, error) {
	file, err := manifest.Flux(objects, profiles.orEmbedded())
	if err != nil {
		return nil, err
	}
	return &Manifests{file}, nil
}
