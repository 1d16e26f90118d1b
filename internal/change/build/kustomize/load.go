package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// tree is an artifact, or a folder on disk.
type tree interface {
	Stat(name string) (source.Entry, error)
	ReadFile(name string) ([]byte, error)
	list(folder string) ([]string, error)
}

type packed struct{ *source.Tree }

func (p packed) list(folder string) ([]string, error) { return p.List(folder), nil }

// place is a name in a tree, which has a folder of its own in the bundle.
type place struct {
	tree        tree
	mount, name string
	// via is set in a remote tree, to the local file that leads there.
	via string
}

func (p place) at(name string) place { p.name = name; return p }
func (p place) bundled() string      { return path.Join(p.mount, p.name) }

// loader follows references from a kustomization, and fills a bundle.
type loader struct {
	*bundle
	builder *Builder
	input   Input
	// open is the chain of folders that led here.
	open []string
	// pluginUser is the folder at which the paths in a plugin's configuration start.
	pluginUser     place
	folders, files int
	// fault and unfetched are the first errors of their kinds.
	fault, unfetched error
}

// load bundles a folder as a Flux Kustomization would have it built. After an error, there is
// a bundle only if it has all the files of the tree that the outcome rests on.
func (b *Builder) load(ctx context.Context, from tree, in Input, s settings) (*bundle, error) {
	l := loader{builder: b, input: in, bundle: &bundle{
		Files: map[string]*file{}, Downloads: map[string]string{}, Bases: map[string]string{}, Decrypts: s.Decrypts,
	}}
	e, err := from.Stat(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return l.bundle, build.Fault{Reason: build.PathNotFound, Message: fmt.Sprintf("the path %s is not in the source", s.Path)}
	case err != nil:
		return nil, err
	case !e.Folder:
		return l.bundle, build.Failure(e.Origin, "the path is a file, and not a folder")
	}
	spec := s.Overlay
	if s.IgnoreMissingComponents {
		spec.Components = slices.DeleteFunc(slices.Clone(spec.Components), func(component string) bool {
			name := path.Join(s.Path, component)
			_, err := from.Stat(source.Clean(name))
			return isLocal(component) && (isOutside(name) || errors.Is(err, fs.ErrNotExist))
		})
	}
	if err := l.carryOn(l.folder(ctx, place{tree: from, mount: sourceMount, name: s.Path}, e.Origin, asResource, &spec)); err != nil {
		return nil, err
	}
	// With a fault, Flux fails whatever is in a remote file.
	return l.bundle, cmp.Or(l.fault, l.unfetched)
}

func isOutside(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// kustomizationFiles returns the files in a folder that kustomize would take as its kustomization.
func kustomizationFiles(from tree, folder string) (found []string, _ error) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		switch e, err := from.Stat(path.Join(folder, name)); {
		case err == nil && !e.Folder:
			found = append(found, path.Join(folder, name))
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return found, nil
}

// scan lists the resources of a folder that has no kustomization, as Flux does. Flux's own scan needs the artifact on disk.
func scan(from tree, folder, relative string) (resources []string, _ error) {
	names, err := from.list(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		e, err := from.Stat(name)
		var own []string
		if err == nil && e.Folder {
			own, err = kustomizationFiles(from, name)
		}
		switch resource := relative + "/" + path.Base(name); {
		case err != nil:
			return nil, err
		case e.Folder && len(own) == 0:
			more, err := scan(from, name, resource)
			if err != nil {
				return nil, err
			}
			resources = append(resources, more...)
		case e.Folder || path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

// folder loads a kustomization and all that it refers to. Only the root has a spec.
func (l *loader) folder(ctx context.Context, at place, from string, as use, spec *overlay) error {
	switch l.folders++; {
	case slices.ContainsFunc(l.open, func(open string) bool { return source.Within(at.bundled(), open) }):
		return build.Failure(from, "the base %s is, or holds, a folder that leads to it", at.name)
	case len(l.open) >= maxDepth:
		return overLimit(maxDepth, "bases of bases")
	case l.folders > maxFolders:
		return overLimit(maxFolders, "folders, where a base counts each time that it is used")
	}
	l.open = append(l.open, at.bundled())
	defer func(user place) { l.open, l.pluginUser = l.open[:len(l.open)-1], user }(l.pluginUser)
	if as != asPlugin {
		l.pluginUser = at
	}

	r := referrer{Use: as | asKustomization, Spec: spec}
	own, f, err := l.kustomization(at, from, &r)
	if err != nil {
		return err
	}
	if spec != nil {
		l.Root = own.bundled()
	}
	found, err := l.parse(ctx, f, r)
	if err != nil {
		return err
	}
	if spec != nil {
		f.Content, f.load, f.digest = found.Generated, nil, fmt.Sprintf("%x", build.KeyOf(f.digest, r))
	}
	return l.follow(ctx, at, f.Origin, found)
}

// kustomization adds the kustomization of a folder to the bundle. For a root that has none, it notes what to make one of.
func (l *loader) kustomization(at place, from string, r *referrer) (place, *file, error) {
	found, err := kustomizationFiles(at.tree, at.name)
	switch {
	case err != nil:
		return at, nil, err
	case len(found) == 0 && r.Spec == nil:
		return at, nil, build.Failure(from, "the folder %s has no kustomization.yaml", at.name)
	case len(found) == 0:
		own, f := at.at(path.Join(at.name, konfig.DefaultKustomizationFileName())), &file{Origin: from, Use: asKustomization, generated: true}
		l.Files[own.bundled()], r.Generate = f, true
		r.Resources, err = scan(at.tree, at.name, ".")
		return own, f, err
	}
	own := at.at(found[0])
	e, err := at.tree.Stat(own.name)
	if err != nil {
		return at, nil, err
	}
	f, err := l.add(own, e, asKustomization)
	if err == nil && len(found) > 1 {
		err = build.Failure(f.Origin, "the folder has more than one kustomization file")
	}
	return own, f, err
}

func (l *loader) add(at place, e source.Entry, as use) (*file, error) {
	f := l.Files[at.bundled()]
	if f == nil {
		f = &file{Origin: cmp.Or(at.via, e.Origin), digest: e.Digest, load: func() ([]byte, error) { return at.tree.ReadFile(at.name) }}
		l.Files[at.bundled()] = f
	}
	if f.Use |= as; as.has(asResource) {
		f.Times++
	}
	switch l.files, l.bytes = l.files+1, l.bytes+int(e.Size); {
	case l.files > maxFiles:
		return nil, overLimit(maxFiles, "files, where a base counts each time that it is used")
	case l.bytes > maxBytes:
		return nil, overLimit(maxBytes>>20, "MiB, where a base counts each time that it is used")
	}
	return f, nil
}

// parse finds the references of a file, which it reads only the first time.
func (l *loader) parse(ctx context.Context, f *file, r referrer) (*references, error) {
	r.Origin = f.Origin
	return l.builder.parsed.Get(ctx, build.KeyOf(f.digest, r), func() (_ *references, err error) {
		if r.Content = f.Content; f.load != nil {
			if r.Content, err = f.load(); err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", f.Origin, err)
			}
		}
		answer, err := l.builder.inSandbox(ctx, request{Parse: &r})
		return &answer.References, err
	})
}

// follow loads what a file refers to.
func (l *loader) follow(ctx context.Context, folder place, from string, found *references) error {
	if found.Fault != nil {
		return *found.Fault
	}
	l.CustomSchema, l.Relates = l.CustomSchema || found.CustomSchema, l.Relates || found.Relates
	l.BadKeys = append(l.BadKeys, found.BadKeys...)
	for _, t := range found.Targets {
		at := folder.at(path.Join(folder.name, t.Path))
		var err error
		switch {
		case t.isRemote() && l.fault != nil:
			continue
		case t.isRemote():
			at, err = l.fetch(ctx, from, t)
		case path.IsAbs(t.Path) || isOutside(at.name):
			err = build.Failure(from, "%s is outside the tree", t)
		}
		if err == nil {
			err = l.target(ctx, folder, at, from, t)
		}
		if err := l.carryOn(err); err != nil {
			return err
		}
	}
	return nil
}

// carryOn puts aside an error after which the other files can still be found, and returns any other.
func (l *loader) carryOn(err error) error {
	if _, ok := errors.AsType[fetchError](err); ok {
		l.unfetched = cmp.Or(l.unfetched, err)
	} else if _, ok := errors.AsType[build.Fault](err); ok {
		l.fault = cmp.Or(l.fault, err)
	} else {
		return err
	}
	return nil
}

func (l *loader) target(ctx context.Context, folder, at place, from string, t target) error {
	e, err := at.tree.Stat(at.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return build.Failure(from, "%s is not in the source: it is missing, ignored or a symbolic link", t)
	case err != nil:
		return err
	case e.Folder && !t.Use.has(asResource|asPlugin):
		return build.Failure(from, "%s is a folder, and not a file", t)
	case e.Folder:
		return l.folder(ctx, at, from, t.Use, nil)
	case folder.via != "" && !t.isRemote() && !source.Within(folder.name, at.name):
		return build.Failure(from, "%s is outside its kustomization's folder, which a remote base may not read", t)
	}
	f, err := l.add(at, e, t.Use)
	if err != nil || t.Use != asPlugin {
		return err
	}
	found, err := l.parse(ctx, f, referrer{Use: asPlugin})
	if err != nil {
		return err
	}
	return l.follow(ctx, l.pluginUser, f.Origin, found)
}
