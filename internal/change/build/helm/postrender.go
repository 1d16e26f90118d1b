package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// postRender is what helm-controller does to the manifests that Helm has rendered.
type postRender struct {
	Renderers []helmv2.PostRenderer
	// Unknown is set if Renderers hold a stand-in.
	Unknown        bool
	Strategy       helmv2.PostRenderStrategy
	CommonMetadata helmv2.CommonMetadata
	OriginLabels   map[string]string
}

func (a *attempt) postRender(documents []document) (objects []*object, err error) {
	plain := false
	if len(a.PostRender.Renderers) == 0 {
		objects, plain = decodePlain(documents)
	}
	if !plain {
		if objects, err = a.throughKustomize(documents); err != nil {
			return nil, err
		}
	}
	for _, o := range objects {
		a.PostRender.label(o)
	}
	return objects, nil
}

func (p postRender) label(o *object) {
	addMetadata(&o.Unstructured, "labels", p.CommonMetadata.Labels)
	addMetadata(&o.Unstructured, "annotations", p.CommonMetadata.Annotations)
	addMetadata(&o.Unstructured, "labels", p.OriginLabels)
	// Helm 4 passes a file's name in an annotation, and takes an empty map away with it.
	if metadata, _ := o.Object["metadata"].(map[string]any); isBlank(metadata["annotations"]) {
		delete(metadata, "annotations")
	}
}

// decodePlain gives what throughKustomize would, at a fraction of the cost, unless there is anything that kustomize treats in a way of its own.
func decodePlain(documents []document) (objects []*object, ok bool) {
	seen := map[[2]string]bool{}
	for _, d := range documents {
		o := &object{}
		if d.node.YNode().Decode(&o.Object) != nil || !isPlain(o.Object) {
			return nil, false
		}
		id := [2]string{o.GetKind(), o.GetName()}
		if seen[id] || id[0] == "" || id[1] == "" || strings.HasSuffix(id[0], "List") || !hasPlainMetadata(o) {
			return nil, false
		}
		seen[id], objects = true, append(objects, o)
	}
	return objects, true
}

// isPlain reports whether decoded YAML has only the types of JSON.
func isPlain(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if !isPlain(item) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return item == nil || !isPlain(item) })
	case float64:
		return !math.IsNaN(value) && !math.IsInf(value, 0)
	case nil, string, bool, int:
	default:
		return false
	}
	return true
}

func hasPlainMetadata(o *object) bool {
	metadata, _ := o.Object["metadata"].(map[string]any)
	for _, name := range []string{"labels", "annotations"} {
		entries, isMap := metadata[name].(map[string]any)
		if !isMap && metadata[name] != nil {
			return false
		}
		for key, value := range entries {
			if _, isString := value.(string); !isString || strings.Contains(key, "config.k") || strings.HasPrefix(key, "kustomize.") {
				return false
			}
		}
	}
	return true
}

// throughKustomize runs the post-renderers. Even without any, helm-controller has kustomize read and write every manifest.
func (a *attempt) throughKustomize(documents []document) (objects []*object, err error) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	var nodes []*kyaml.RNode
	for _, d := range documents {
		// What is wrong with one document is found here, where its file can be named.
		if _, err := factory.ResourcesFromRNodes([]*kyaml.RNode{d.node.Copy()}); err != nil {
			return nil, fmt.Errorf("%s is not valid: %w", d.file, withoutContent(err))
		}
		nodes = append(nodes, d.node)
	}
	stream, err := kio.StringAll(nodes)
	if err != nil {
		return nil, withoutContent(err)
	}
	resources, err := resmap.NewFactory(factory).NewResMapFromBytes([]byte(stream))
	if err != nil {
		return nil, fmt.Errorf("the chart's objects are not valid: %w", withoutContent(err))
	}
	for _, renderer := range a.PostRender.Renderers {
		if renderer.Kustomize == nil {
			continue
		}
		patched, err := kustomize(stream, renderer.Kustomize)
		var written []byte
		if err == nil {
			written, err = patched.AsYaml()
		}
		if err != nil {
			// If the failure rests on something unknown, the objects are still of use.
			a.stop(patchCause(err), withoutContent(err))
			continue
		}
		resources, stream = patched, string(written)
	}
	for _, resource := range resources.Resources() {
		o := &object{}
		encoded, err := resource.MarshalJSON()
		if err == nil {
			err = utiljson.Unmarshal(encoded, &o.Object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s/%s is not valid: %w", resource.GetKind(), resource.GetName(), withoutContent(err))
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func kustomize(stream string, spec *helmv2.Kustomize) (resmap.ResMap, error) {
	const input = "helm-output.yaml"
	k := types.Kustomization{Resources: []string{input}}
	for _, image := range spec.Images {
		k.Images = append(k.Images, types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	for _, patch := range spec.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch})
		if t := patch.Target; t != nil {
			k.Patches[len(k.Patches)-1].Target = &types.Selector{
				ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace},
				LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
			}
		}
	}
	kustomization, err := json.Marshal(k)
	files := filesys.MakeFsInMemory()
	if err := errors.Join(err, files.WriteFile(input, []byte(stream)), files.WriteFile("kustomization.yaml", kustomization)); err != nil {
		return nil, err
	}
	return krusty.MakeKustomizer(&krusty.Options{LoadRestrictions: types.LoadRestrictionsRootOnly, PluginConfig: types.DisabledPluginConfig()}).Run(files, ".")
}

func patchCause(err error) cause {
	if mentions(err.Error(), "doc is missing", "missing value", "nonexistent key", "invalid index", "test failed", "no matches for", "no resource matches") {
		return patchMisfit
	}
	return badPatch
}

// withoutContent cuts from an error of kustomize the object or the patch that it quotes, which may be a Secret.
func withoutContent(err error) error {
	quoted := regexp.MustCompile("(?s)trouble configuring builtin .*\n`: " +
		`| in object \{.*\}|(?: from)? \[patch: .*\]|map\[string\]interface \{\}(?:\{.*\}|\(nil\)): `)
	message := quoted.ReplaceAllString(err.Error(), "")
	return errors.New(strings.Replace(message, "json: unsupported type: map[interface {}]interface {}", "a key is a number or a boolean: put it in quotes", 1))
}
