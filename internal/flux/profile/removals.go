package profile

import (
	"sync"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Removal is the end of one API version of a built-in kind.
type Removal struct {
	// In is the first Kubernetes minor that does not serve it. Past
	// NewestKubernetes it is upstream's schedule, which can still move.
	In *semver.Version
	// Replacement is a group/version, or empty. It may have been removed in turn.
	Replacement string
}

// removals is read from the columns apiVersion, kind, removedIn and replacement.
var removals = sync.OnceValue(func() map[schema.GroupVersionKind]Removal {
	byKind := map[schema.GroupVersionKind]Removal{}
	for _, row := range table("data/removals.csv")[1:] {
		byKind[schema.FromAPIVersionAndKind(row[0], row[1])] = Removal{In: must(semver.NewVersion(row[2])), Replacement: row[3]}
	}
	return byKind
})

// KubernetesRemoval reports when Kubernetes stops serving a kind at an API version.
func KubernetesRemoval(gvk schema.GroupVersionKind) (Removal, bool) {
	removal, found := removals()[gvk]
	return removal, found
}

// NewestKubernetes returns the last minor whose removals are all known.
func NewestKubernetes() *semver.Version { return semver.New(1, 37, 0, "", "") }
