package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
)

// bundle is every file that one run of kustomize will ask for. kustomize has no
// limits and no switch for remote bases, so it sees nothing but a checked bundle.
type bundle struct {
	// root is the kustomization at which the run starts.
	root  string
	files map[string]file
	// customSchema is set if a kustomization changes kustomize's global OpenAPI schema.
	customSchema bool
}

type file struct {
	origin  string
	content []byte
	role    role
}

// digest is the same for bundles that build the same.
func (b *bundle) digest() [sha256.Size]byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", b.root)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		f := b.files[name]
		fmt.Fprintf(hash, "%q %q %d ", name, f.origin, len(f.content))
		hash.Write(f.content)
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// loader follows references from a kustomization, and fills a bundle.
type loader struct {
	bundle
	source files
	// costs has what is loaded already, so that a shared base is followed once.
	costs map[target]cost
	// open is the chain of kustomizations that led here.
	open []string
	// pluginUser is the folder at which the paths in a plugin's configuration start.
	pluginUser string
	// held is the size of the bundle, which the chain's costs learn only on the way back.
	held cost
}

// load bundles a folder as a Flux Kustomization would have it built.
func load(ctx context.Context, source files, folder string, definition *unstructured.Unstructured) (*bundle, error) {
	e, err := source.stat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Fault{Reason: PathNotFound, Message: fmt.Sprintf("the path %s is not in the source", folder)}
	case err != nil:
		return nil, err
	case !e.folder:
		return nil, failure(e.origin, "the path is a file, and not a folder")
	}
	name, root, err := ownKustomization(source, e, folder)
	if err != nil {
		return nil, err
	}
	if root.content, err = applySpec(root, definition); err != nil {
		return nil, err
	}
	l := loader{bundle: bundle{root: name, files: map[string]file{}}, source: source, costs: map[target]cost{}}
	_, err = l.kustomization(ctx, name, root, roleResource)
	return &l.bundle, err
}

func (l *loader) kustomization(ctx context.Context, name string, f file, use role) (cost, error) {
	total := cost{folders: 1}
	switch {
	case slices.Contains(l.open, name):
		return total, failure(f.origin, "the kustomization is its own base")
	case len(l.open) >= maxDepth:
		return total, overLimit(f.origin, "bases are nested deeper than the limit of %d", maxDepth)
	case len(kustomizationFiles(l.source, path.Dir(name))) > 1:
		return total, failure(f.origin, "the folder has more than one kustomization file")
	}
	l.open = append(l.open, name)
	defer func(user string) { l.open, l.pluginUser = l.open[:len(l.open)-1], user }(l.pluginUser)
	if use != rolePlugin {
		l.pluginUser = path.Dir(name)
	}

	if err := total.addYAML(f.origin, f.content); err != nil {
		return total, err
	}
	var k types.Kustomization
	if err := k.Unmarshal(f.content); err != nil {
		return total, parseFailure(f, err)
	}
	k.FixKustomization()
	f.role = roleKustomization
	l.files[name] = f
	l.customSchema = l.customSchema || len(k.OpenAPI) > 0
	targets, err := targetsOf(f.origin, k, use, &total)
	if err != nil {
		return total, err
	}
	return total, l.follow(ctx, path.Dir(name), f.origin, targets, &total)
}

// follow loads what a file refers to, and adds it to a total.
func (l *loader) follow(ctx context.Context, folder, from string, targets []target, total *cost) error {
	for _, t := range targets {
		if err := ctx.Err(); err != nil {
			return err
		}
		if isRemote(t) {
			return Gap{File: from, Message: withoutCredentials(t.path) + " is remote, and only local files are read"}
		}
		name := path.Join(folder, t.path)
		if path.IsAbs(t.path) || !fs.ValidPath(name) {
			return failure(from, "%s is outside the tree", t.path)
		}
		key := target{name, t.role}
		size, loaded := l.costs[key]
		// A plugin's configuration means other files to each kustomization that uses it.
		if !loaded || t.role == rolePlugin {
			e, err := l.source.stat(name)
			if errors.Is(err, fs.ErrNotExist) {
				return failure(from, "%s is not in the source: it is missing, ignored or a symbolic link", t.path)
			} else if err != nil {
				return err
			}
			if size, err = l.entry(ctx, from, key, e); err != nil {
				return err
			}
			l.costs[key] = size
		}
		if err := total.add(from, size); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) entry(ctx context.Context, from string, t target, e entry) (size cost, err error) {
	if e.folder {
		if t.role != roleResource && t.role != rolePlugin {
			return size, failure(from, "%s is a folder, and not a file", e.origin)
		}
		if len(kustomizationFiles(l.source, t.path)) == 0 {
			return size, failure(from, "the folder %s has no kustomization.yaml", e.origin)
		}
		name, own, err := ownKustomization(l.source, e, t.path)
		if err != nil {
			return size, err
		}
		return l.kustomization(ctx, name, own, t.role)
	}
	f, loaded := l.files[t.path]
	if !loaded {
		f = file{origin: e.origin, role: t.role}
		if f.content, err = e.read(); err != nil {
			return size, err
		}
		if err := l.held.add(from, cost{bytes: len(f.content)}); err != nil {
			return size, err
		}
	}
	f.role = max(f.role, t.role)
	l.files[t.path] = f
	if t.role == roleData || t.role == roleSecretData {
		return cost{bytes: len(f.content)}, nil
	}
	if bytes.HasPrefix(f.content, []byte{0xff, 0xfe}) || bytes.HasPrefix(f.content, []byte{0xfe, 0xff}) {
		return size, Gap{File: f.origin, Message: "the file is in UTF-16, of which kustomize reads only a part; save it as UTF-8"}
	}
	size.documents = 1 + bytes.Count(f.content, []byte("\n---"))
	if err := size.addYAML(f.origin, f.content); err != nil || t.role != rolePlugin {
		return size, err
	}
	targets, err := pluginTargets(f, &size)
	if err != nil {
		return size, err
	}
	return size, l.follow(ctx, l.pluginUser, f.origin, targets, &size)
}
