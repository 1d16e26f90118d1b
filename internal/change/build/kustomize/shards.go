package kustomize

import (
	"bytes"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// shardSize is the number of documents for one run. kustomize compares each object with each, so that ten times as many take it a hundred times as long.
const shardSize = 50

// isPlain reports whether no object has a bearing on another, other than by having its name.
func (b *bundle) isPlain() bool {
	for _, f := range b.Files {
		// These annotations drop an object, or tell of a name that it had.
		if bytes.Contains(f.Content, []byte("config.kubernetes.io/")) && kustomizeAnnotation().Match(f.Content) {
			return false
		}
	}
	return !b.Transforms
}

var kustomizeAnnotation = pattern(`config\.kubernetes\.io/local-config|internal\.config\.kubernetes\.io/`)

// runInShards gives what run would for a plain bundle.
func (b *bundle) runInShards() ([]manifest, error) {
	// A run on empty files checks the kustomizations, and tells the order of the files.
	var pieces []*file
	v := b.newView()
	v.onResource = func(f *file) {
		// kustomize reads a List in one way if it is alone in its file, and in another if it is not.
		if mayHoldList(f.Content) {
			pieces = append(pieces, f)
			return
		}
		for _, d := range splitDocuments(f.Content) {
			pieces = append(pieces, &file{Origin: f.Origin, Content: d.content})
		}
	}
	if _, err := b.runOn(v); err != nil {
		return nil, err
	}

	var all []manifest
	seen := map[resid.ResId]string{}
	for some := range slices.Chunk(pieces, shardSize) {
		manifests, err := runPieces(some)
		if err != nil {
			// The error would name a file of the shard. A run on each piece by itself finds whose it is.
			manifests, err = runEach(some)
		}
		if err != nil {
			return nil, err
		}
		for _, m := range manifests {
			if first, repeated := seen[identity(m.id)]; repeated {
				return nil, build.Failure(m.File, "may not add resource with an already registered id: %s, which is in %s too", m.id, first)
			}
			seen[identity(m.id)] = m.File
		}
		all = append(all, manifests...)
	}
	return all, nil
}

func runPieces(pieces []*file) ([]manifest, error) {
	root := &file{Origin: pieces[0].Origin, Content: []byte("resources:\n")}
	shard := bundle{Root: "kustomization.yaml", Files: map[string]*file{"kustomization.yaml": root}}
	for i, piece := range pieces {
		name := fmt.Sprintf("%d.yaml", i)
		shard.Files[name], root.Content = piece, fmt.Appendf(root.Content, "- %s\n", name)
	}
	return shard.run()
}

func runEach(pieces []*file) (all []manifest, _ error) {
	for _, piece := range pieces {
		manifests, err := runPieces([]*file{piece})
		if err != nil {
			return nil, fileError{piece.Origin, err}
		}
		all = append(all, manifests...)
	}
	return all, nil
}

// identity is equal for two objects that kustomize takes for one.
func identity(id resid.ResId) resid.ResId {
	id.Namespace = id.EffectiveNamespace()
	return id
}
