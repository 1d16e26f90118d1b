package build

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/kustomize"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"
)

// mountPoint is where kustomize finds a bundle.
const mountPoint = "/fluxverify-source"

// schemaLock guards kustomize's global OpenAPI schema. Runs that only read it share it.
var schemaLock sync.RWMutex

// manifest is one object of kustomize's output, as JSON.
type manifest struct {
	json []byte
	file string
}

// build runs kustomize. A run cannot be interrupted, so one that takes too long is left behind.
func (b *bundle) build(ctx context.Context) ([]manifest, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxBuildTime,
		overLimit(b.files[b.root].origin, "the build takes longer than the limit of %s", maxBuildTime))
	defer cancel()
	var manifests []manifest
	done := make(chan error, 1)
	go func() {
		var err error
		if manifests, err = b.manifests(); err != nil {
			err = b.explain(err)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return manifests, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *bundle) manifests() (manifests []manifest, err error) {
	defer recoverAs(&err)
	var root types.Kustomization
	if err := root.Unmarshal(b.files[b.root].content); err != nil {
		return nil, err
	}
	keepOrigins := slices.Contains(root.BuildMetadata, types.OriginAnnotations)
	root.BuildMetadata = append(root.BuildMetadata, types.OriginAnnotations)
	view := bundleFS{FileSystem: filesys.MakeEmptyDirInMemory(), bundle: b}
	if view.rootContent, err = yaml.Marshal(root); err != nil {
		return nil, err
	}
	resources, err := b.run(view, path.Join(mountPoint, path.Dir(b.root)))
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		// A patch that replaces all annotations takes the origin with it.
		m := manifest{file: b.files[b.root].origin}
		if origin, err := resource.GetOrigin(); err == nil && origin != nil {
			name := path.Join(path.Dir(b.root), filepath.ToSlash(cmp.Or(origin.ConfiguredIn, origin.Path)))
			m.file = cmp.Or(b.files[name].origin, m.file)
		}
		if resource.GetName() == "" || resource.GetKind() == "" || resource.GetApiVersion() == "" {
			return nil, failure(m.file, "an object lacks its apiVersion, kind or name")
		}
		if !keepOrigins {
			if err := resource.SetOrigin(nil); err != nil {
				return nil, err
			}
		}
		if m.json, err = resource.MarshalJSON(); err != nil {
			return nil, parseFailure(file{origin: m.file, content: []byte(resource.GetKind())}, err)
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

// run has the options of Flux's kustomize.Build. That parses the Kubernetes
// schema anew for each run, which costs more than most runs, and allows only one
// at a time. So it is kept for the few that bring their own schema.
func (b *bundle) run(view filesys.FileSystem, folder string) (resmap.ResMap, error) {
	if b.customSchema {
		schemaLock.Lock()
		defer schemaLock.Unlock()
		return kustomize.Build(view, folder)
	}
	schemaLock.RLock()
	defer schemaLock.RUnlock()
	// Once the schema is parsed, nothing writes to it.
	openapi.Schema()
	options := krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	return krusty.MakeKustomizer(&options).Run(view, folder)
}

// bundleFS has the two methods with which kustomize loads. The rest see an empty folder.
type bundleFS struct {
	filesys.FileSystem
	bundle      *bundle
	rootContent []byte
}

func (bundleFS) name(mounted string) string {
	return strings.TrimPrefix(filepath.ToSlash(filepath.Clean(mounted)), mountPoint+"/")
}

func (v bundleFS) ReadFile(mounted string) ([]byte, error) {
	name := v.name(mounted)
	if name == v.bundle.root {
		return v.rootContent, nil
	} else if f, exists := v.bundle.files[name]; exists {
		return f.content, nil
	}
	return nil, fs.ErrNotExist
}

func (v bundleFS) CleanedAbs(mounted string) (filesys.ConfirmedDir, string, error) {
	mounted = filepath.Clean(mounted)
	if _, isFile := v.bundle.files[v.name(mounted)]; isFile {
		return filesys.ConfirmedDir(filepath.Dir(mounted)), filepath.Base(mounted), nil
	}
	return filesys.ConfirmedDir(mounted), "", nil
}
