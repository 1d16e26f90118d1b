package kustomize

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// shardSize is the number of documents for one run. kustomize compares each object with each, so that ten times as many take it a hundred times as long.
const shardSize = 50

// isPlain reports whether no object has a bearing on another, other than by its name or as shardsOf provides for.
func (b *bundle) isPlain() bool {
	for _, f := range b.Files {
		// These annotations drop an object, or tell of a name that it had.
		if bytes.Contains(f.Content, []byte("config.kubernetes.io/")) && kustomizeAnnotation().Match(f.Content) {
			return false
		}
	}
	return !b.Relates
}

var kustomizeAnnotation = pattern(`config\.kubernetes\.io/local-config|internal\.config\.kubernetes\.io/`)

// relatesObjects reports whether a kustomization does more than to list resources. The root may also edit each object by itself.
func relatesObjects(k types.Kustomization, isRoot bool) bool {
	plain := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	if isRoot {
		plain.Namespace, plain.Images, plain.Labels, plain.CommonAnnotations = k.Namespace, k.Images, k.Labels, k.CommonAnnotations
		plain.CommonLabels = k.CommonLabels //nolint:staticcheck // Deprecated, and Flux still builds it.
	}
	return !reflect.DeepEqual(k, plain)
}

// runInShards gives what one run would for a plain bundle.
func (b *bundle) runInShards() (all []manifest, _ error) {
	var root types.Kustomization
	if err := root.Unmarshal(b.Files[b.Root].Content); err != nil {
		return nil, err
	}
	pieces, err := b.pieces()
	if err != nil {
		return nil, err
	}
	made := map[*file][]manifest{}
	for _, shard := range shardsOf(pieces, root.Namespace != "") {
		manifests, err := runPieces(root, shard)
		if err != nil {
			// The error names a file of the shard. A run on each piece by itself finds whose it is.
			manifests, err = runEach(root, shard, err)
		}
		if err != nil {
			return nil, err
		}
		for _, m := range manifests {
			if m.from == nil {
				// An edit has overwritten its origin, and with that its place in the order.
				return b.runOn(b.newView())
			}
			made[m.from] = append(made[m.from], m)
		}
	}
	seen := map[resid.ResId]string{}
	for _, piece := range pieces {
		for _, m := range made[piece] {
			if first, repeated := seen[identity(m.id)]; repeated {
				return nil, build.Failure(m.File, "may not add resource with an already registered id: %s, which is in %s too", m.id, first)
			}
			seen[identity(m.id)], all = m.File, append(all, m)
		}
	}
	return all, nil
}

// pieces returns the documents in kustomize's order, which a run on empty files tells. That also checks the kustomizations.
func (b *bundle) pieces() (pieces []*file, err error) {
	v := b.newView()
	v.onResource = func(f *file) {
		documents := splitDocuments(f.Content)
		// kustomize reads a List in one way if it is alone in its file, and in another if it is not.
		if mayHoldList(f.Content) {
			documents = []document{{content: f.Content}}
		}
		for _, d := range documents {
			pieces = append(pieces, &file{Origin: f.Origin, Content: d.content})
		}
	}
	_, err = b.runOn(v)
	return pieces, err
}

// shardsOf keeps together what a new namespace relates: a binding follows its ServiceAccount there, and a webhook its Service.
func shardsOf(pieces []*file, setsNamespace bool) [][]*file {
	var kinds []string
	for referrer, target := range map[string]string{"RoleBinding": "ServiceAccount", "WebhookConfiguration": "Service"} {
		if setsNamespace && slices.ContainsFunc(pieces, func(piece *file) bool { return bytes.Contains(piece.Content, []byte(referrer)) }) {
			kinds = append(kinds, referrer, target)
		}
	}
	var related, others []*file
	for _, piece := range pieces {
		if slices.ContainsFunc(kinds, func(kind string) bool { return bytes.Contains(piece.Content, []byte(kind)) }) {
			related = append(related, piece)
		} else {
			others = append(others, piece)
		}
	}
	shards := slices.Collect(slices.Chunk(others, shardSize))
	if len(related) > 0 {
		shards = append(shards, related)
	}
	return shards
}

func runPieces(k types.Kustomization, pieces []*file) (_ []manifest, err error) {
	root := &file{Origin: pieces[0].Origin}
	shard := bundle{Root: "kustomization.yaml", Files: map[string]*file{"kustomization.yaml": root}}
	k.Resources, k.Bases = nil, nil //nolint:staticcheck // Deprecated, and Flux still builds it.
	for i, piece := range pieces {
		name := fmt.Sprintf("%d.yaml", i)
		shard.Files[name], k.Resources = piece, append(k.Resources, name)
	}
	if root.Content, err = yaml.Marshal(k); err != nil {
		return nil, err
	}
	return shard.run()
}

// runEach is for a shard that has failed. If no piece fails by itself, two have one name, and the caller will find them.
func runEach(k types.Kustomization, pieces []*file, together error) (all []manifest, _ error) {
	seen := map[resid.ResId]bool{}
	for _, piece := range pieces {
		manifests, err := runPieces(k, []*file{piece})
		if err != nil {
			return nil, fileError{piece.Origin, err}
		}
		for _, m := range manifests {
			seen[identity(m.id)], all = true, append(all, m)
		}
	}
	if len(seen) == len(all) {
		return nil, together
	}
	return all, nil
}

// identity is equal for two objects that kustomize takes for one.
func identity(id resid.ResId) resid.ResId {
	id.Namespace = id.EffectiveNamespace()
	return id
}
