package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// mountPoint is where kustomize finds a bundle.
const mountPoint = "/fluxverify"

var errNotBundled = errors.New("a kustomization edits a plugin's configuration so that it names another file, and that cannot be followed")

// output is what kustomize makes of a bundle.
type output struct {
	// Complete is false if there are no manifests, for one of the faults or gaps.
	Complete  bool
	Manifests []manifest
	Faults    []build.Fault
	Gaps      []build.Gap
	BadKeys   []badKey
}

// manifest is one object of kustomize's output.
type manifest struct {
	JSON              []byte
	File              string
	Secret, Generated bool
	Unknown           []field.Path

	id   resid.ResId
	from *file
}

// build is the work of a worker.
func (b *bundle) build() (output, error) {
	for _, name := range b.names() {
		if f := b.Files[name]; f.Use.has(asResource | asConfig) {
			if err := checkAliases(f.Origin, f.Content); err != nil {
				return output{}, err
			}
		}
	}
	documents := b.countDocuments()
	if documents > maxDocuments {
		return output{}, overLimit(maxDocuments, "YAML documents, where an item of a List counts as one and a base each time that it is used")
	}
	b.sharded = documents > shardSize && b.isPlain()
	manifests, err := b.run()
	switch {
	case errors.Is(err, errNotBundled):
		return output{}, err
	case err != nil && b.encryptedPatch() != "":
		return output{Gaps: []build.Gap{{File: b.encryptedPatch(), Message: "SOPS hides what the patch is for"}}}, nil
	case err != nil:
		return output{Faults: []build.Fault{b.explain(err)}}, nil
	case len(manifests) > maxDocuments:
		return output{}, overLimit(maxDocuments, "objects")
	case sizeOf(manifests).bytes > maxBytes:
		return output{}, overLimit(maxBytes>>20, "MiB of objects")
	case !b.hideCopiedSecrets(manifests):
		return output{Gaps: []build.Gap{{File: b.Files[b.Root].Origin, Message: "a replacement copies a part of a Secret's value"}}}, nil
	}
	return output{Complete: true, Manifests: manifests, Faults: b.misread(), BadKeys: b.badKeys(manifests)}, nil
}

func (b *bundle) run() ([]manifest, error) {
	if b.sharded {
		return b.runInShards()
	}
	return b.runOn(b.newView())
}

// runOn has the options of Flux's kustomize.Build. That parses the Kubernetes schema anew for each run, which costs more than most runs.
func (b *bundle) runOn(v *view) (manifests []manifest, err error) {
	defer recoverAs(&err)
	if b.CustomSchema {
		openapi.ResetOpenAPI()
		openapi.Schema()
		defer openapi.ResetOpenAPI()
	}
	// This is a worker, which does one job at a time. It has no PATH, so kustomize finds no git either.
	http.DefaultTransport = v
	options := krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := krusty.MakeKustomizer(&options).Run(v, path.Join(mountPoint, path.Dir(b.Root)))
	if err != nil && v.missed {
		return nil, errNotBundled
	} else if err != nil {
		return nil, err
	}
	for _, r := range resources.Resources() {
		m, err := b.manifest(r, v.keepOrigins)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

func (b *bundle) manifest(r *resource.Resource, keepOrigin bool) (m manifest, err error) {
	// A patch that replaces all annotations takes the origin with it.
	m = manifest{File: b.Files[b.Root].Origin, Secret: r.GetKind() == "Secret" && r.GetApiVersion() == "v1", id: r.CurId()}
	if origin, err := r.GetOrigin(); err == nil && origin != nil {
		m.Generated = origin.ConfiguredIn != ""
		if f := b.Files[path.Join(path.Dir(b.Root), filepath.ToSlash(cmp.Or(origin.ConfiguredIn, origin.Path)))]; f != nil {
			m.File, m.from = f.Origin, f
		}
	}
	if r.GetName() == "" || r.GetKind() == "" || r.GetApiVersion() == "" {
		return m, build.Failure(m.File, "an object lacks its apiVersion, kind or name")
	}
	if !keepOrigin {
		if err := r.SetOrigin(nil); err != nil {
			return m, err
		}
	}
	if m.JSON, err = r.MarshalJSON(); err != nil {
		return m, fileError{m.File, fmt.Errorf("%s/%s: %w", r.GetKind(), r.GetName(), err)}
	}
	return m, nil
}

// view shows a bundle to kustomize, as both its disk and its network. It has the methods with which kustomize loads. The rest see an empty folder.
type view struct {
	filesys.FileSystem
	bundle *bundle
	// keepOrigins is set if the root asks for origin annotations itself.
	keepOrigins bool
	// missed is set if kustomize asked for a file that it was not expected to.
	missed bool
	// onResource, if set, is told of each file of manifests, which kustomize then finds empty.
	onResource func(*file)
}

func (b *bundle) newView() *view { return &view{FileSystem: filesys.MakeEmptyDirInMemory(), bundle: b} }

func (*view) name(mounted string) string {
	return strings.TrimPrefix(filepath.ToSlash(filepath.Clean(mounted)), mountPoint+"/")
}

func (v *view) CleanedAbs(mounted string) (filesys.ConfirmedDir, string, error) {
	mounted = filepath.Clean(mounted)
	if v.bundle.Files[v.name(mounted)] != nil {
		return filesys.ConfirmedDir(filepath.Dir(mounted)), filepath.Base(mounted), nil
	}
	return filesys.ConfirmedDir(mounted), "", nil
}

func (v *view) ReadFile(mounted string) ([]byte, error) {
	name := v.name(mounted)
	switch f := v.bundle.Files[name]; {
	case f == nil:
		// kustomize tries each name for a kustomization, and a folder as a file.
		isFolder := slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(own string) bool { return v.bundle.Files[path.Join(name, own)] != nil })
		v.missed = v.missed || !isFolder && !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
		return nil, fs.ErrNotExist
	case name == v.bundle.Root || f.Use.has(asKustomization) && len(v.bundle.Bases) > 0:
		return v.kustomization(name, f.Content)
	case f.Use.has(asResource) && v.onResource != nil:
		v.onResource(f)
		return nil, nil
	default:
		return f.Content, nil
	}
}

// kustomization has the root ask for each object's origin, and points remote bases at their copies.
func (v *view) kustomization(name string, content []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		return nil, err
	}
	if name == v.bundle.Root {
		v.keepOrigins = slices.Contains(k.BuildMetadata, types.OriginAnnotations)
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	} else if len(k.Resources) == 0 && k.Resources != nil {
		// An empty list is not written, and kustomize refuses a kustomization with nothing in it.
		k.MetaData = &types.ObjectMeta{}
	}
	for _, paths := range [][]string{k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators} { //nolint:staticcheck // Deprecated, and Flux still builds it.
		for i, address := range paths {
			if base, remote := v.bundle.Bases[address]; remote {
				paths[i] = strings.Repeat("../", strings.Count(name, "/")) + base
			}
		}
	}
	return yaml.Marshal(k)
}

func (v *view) RoundTrip(request *http.Request) (*http.Response, error) {
	for address, name := range v.bundle.Downloads {
		// kustomize escapes the # of a fragment.
		if parsed, err := url.ParseRequestURI(address); err == nil && parsed.String() == request.URL.String() {
			content, err := v.ReadFile(path.Join(mountPoint, name))
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(content))}, err
		}
	}
	v.missed = true
	return nil, fs.ErrNotExist
}
