package kustomize

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// The folders of a bundle.
const (
	sourceMount = "source"
	remoteMount = "remote"
)

// bundle is every file that one run of kustomize will ask for.
type bundle struct {
	// Root is the kustomization at which the run starts.
	Root  string
	Files map[string]*file
	// Downloads and Bases have the names, in the bundle, of what remote addresses stand for.
	Downloads, Bases map[string]string
	// CustomSchema is set if a kustomization changes kustomize's global OpenAPI schema.
	CustomSchema bool
	// Relates is set if a kustomization may give one object a bearing on another.
	Relates bool
	// Decrypts is set if Flux would decrypt the files of patches and generators first.
	Decrypts bool
	BadKeys  []badKey

	// bytes counts a file each time that it is used.
	bytes int
	// sharded is set, in a worker, if kustomize is to run on a few documents at a time.
	sharded bool
}

// use is a set of what kustomize does with a file.
type use uint8

const (
	asData     use = 1 << iota // a generator's input, in any format
	asEnv                      // a generator's lines of KEY=VALUE
	asConfig                   // a patch, a schema or other YAML
	asPlugin                   // a plugin's configuration, or a folder of them
	asResource                 // manifests, a base or a component
	asKustomization
	forSecret // all of it goes into a Secret
)

// has reports whether two sets have a use in common.
func (u use) has(other use) bool { return u&other != 0 }

type file struct {
	// Origin is where a user finds it. For a remote file, that is the local one that leads to it.
	Origin  string
	Content []byte
	Use     use
	// Times is how often its manifests are in the build.
	Times int

	digest string
	// load is nil if Content is set. Files are not read until it is known that they were not built before.
	load func() ([]byte, error)
	// generated is set for the kustomization of a folder that has none.
	generated bool
}

func (b *bundle) names() []string { return slices.Sorted(maps.Keys(b.Files)) }

// key is the same for bundles that build the same.
func (b *bundle) key() build.Key {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %t", b.Root, b.Decrypts)
	for _, name := range b.names() {
		fmt.Fprintf(hash, "%q %q %q", name, b.Files[name].Origin, b.Files[name].digest)
	}
	return build.Key(hash.Sum(nil))
}

// read returns the origins of the files that came from the source.
func (b *bundle) read() (origins []string) {
	for name, f := range b.Files {
		if strings.HasPrefix(name, sourceMount+"/") && !f.generated {
			origins = append(origins, f.Origin)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

func (b *bundle) loadContents() (err error) {
	for _, f := range b.Files {
		if f.load == nil {
			continue
		}
		if f.Content, err = f.load(); err != nil {
			return fmt.Errorf("cannot read %s: %w", f.Origin, err)
		}
	}
	return nil
}
