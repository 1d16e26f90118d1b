package helm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// document is one of the YAML documents that a template rendered.
type document struct {
	file, text string
	// node is nil if there are only comments.
	node *kyaml.RNode
}

type object struct {
	unstructured.Unstructured
	isHook          bool
	unknown, random []field.Path
}

// parse takes the steps from the text of the manifests to objects.
func (a *attempt) parse() {
	var manifests, hooks []document
	for _, file := range slices.Sorted(maps.Keys(a.files)) {
		if strings.HasSuffix(file, "NOTES.txt") || strings.HasPrefix(path.Base(file), "_") {
			continue
		}
		for _, text := range a.Helm.split(a.files[file]) {
			d, err := parseDocument(file, text)
			switch {
			case err != nil:
				a.stop(badManifest, fmt.Errorf("%s is not valid YAML: %w", file, err))
				return
			case d.node == nil:
			case a.PostRender.Strategy != helmv2.PostRenderStrategyCombined && d.isHook():
				hooks = append(hooks, d)
			default:
				manifests = append(manifests, d)
			}
		}
	}
	a.files = nil

	objects, err := a.postRender(manifests)
	if err == nil && len(hooks) > 0 {
		var more []*object
		if a.PostRender.Strategy == helmv2.PostRenderStrategySeparate {
			more, err = a.postRender(hooks)
		} else {
			more, err = decodeAsKubernetes(hooks)
		}
		objects = append(objects, more...)
	}
	if err == nil {
		a.objects, err = a.keep(objects)
	}
	if err != nil {
		a.stop(badManifest, err)
		return
	}
	a.stage = done
}

func parseDocument(file, text string) (document, error) {
	var root kyaml.Node
	if err := kyaml.Unmarshal([]byte(text), &root); err != nil || len(root.Content) == 0 || root.Content[0].Tag == kyaml.NodeTagNull {
		return document{}, err
	}
	if root.Content[0].Kind != kyaml.MappingNode {
		return document{}, errors.New("a document is not an object")
	}
	return document{file, text, kyaml.NewRNode(root.Content[0])}, nil
}

func (d document) isHook() bool {
	hook, _ := d.node.Pipe(kyaml.Lookup(kyaml.MetadataField, kyaml.AnnotationsField, release.HookAnnotation))
	return hook != nil
}

// decodeAsKubernetes reads documents as a client of Kubernetes does, by YAML 1.1.
func decodeAsKubernetes(documents []document) (objects []*object, err error) {
	for _, d := range documents {
		o := &object{}
		if err := utilyaml.Unmarshal([]byte(d.text), &o.Object); err != nil {
			return nil, fmt.Errorf("%s is not valid YAML: %w", d.file, err)
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// keep returns the objects that are stored and the hooks that are run, in the order in which Helm applies their kinds.
func (a *attempt) keep(objects []*object) (kept []*object, err error) {
	for _, o := range objects {
		events, isHook, _ := unstructured.NestedString(o.Object, "metadata", "annotations", release.HookAnnotation)
		if o.isHook = isHook; isHook && !a.runs(events) {
			continue
		}
		if o.GetName() == "" && o.GetGenerateName() != "" {
			o.SetName(o.GetGenerateName() + "xxxxx")
			o.random = []field.Path{field.NewPath("metadata", "name")}
		}
		if o.GetAPIVersion() == "" || o.GetKind() == "" || o.GetName() == "" {
			return nil, fmt.Errorf("the chart renders an object without apiVersion, kind or name: %s/%s", o.GetKind(), o.GetName())
		}
		for _, name := range []string{"labels", "annotations"} {
			if _, _, err := unstructured.NestedNullCoercingStringMap(o.Object, "metadata", name); err != nil {
				return nil, fmt.Errorf("the %s of %s/%s are not all strings: put numbers and booleans in quotes", name, o.GetKind(), o.GetName())
			}
		}
		o.SetNamespace(cmp.Or(o.GetNamespace(), a.Release.Namespace))
		kept = append(kept, o)
	}
	rank := func(o *object) uint { return uint(slices.Index(releaseutil.InstallOrder, o.GetKind())) } // Other kinds come last.
	slices.SortStableFunc(kept, func(a, b *object) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	return lastOfEach(kept, func(o *object) any { return [2]any{build.RefOf(&o.Unstructured), o.isHook} }), nil
}

// runs reports whether a hook is run. Helm skips one that names any event that it does not know.
func (a *attempt) runs(events string) (runs bool) {
	for name := range strings.SplitSeq(events, ",") {
		switch event := release.HookEvent(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "-success")); event {
		case release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade, release.HookTest:
			runs = runs || slices.Contains(a.Events, event)
		case release.HookPreDelete, release.HookPostDelete, release.HookPreRollback, release.HookPostRollback:
		default:
			return false
		}
	}
	return runs
}

// withLabels returns an object with more labels, which shares all but its metadata with the original.
func withLabels(original *unstructured.Unstructured, labels map[string]string) *unstructured.Unstructured {
	copied := &unstructured.Unstructured{Object: maps.Clone(original.Object)}
	copied.Object["metadata"] = runtime.DeepCopyJSONValue(original.Object["metadata"])
	addMetadata(copied, "labels", labels)
	return copied
}

func addMetadata(o *unstructured.Unstructured, name string, entries map[string]string) {
	metadata, _ := o.Object["metadata"].(map[string]any)
	if metadata == nil || len(entries) == 0 {
		return
	}
	all, _ := metadata[name].(map[string]any)
	if all == nil {
		all = map[string]any{}
	}
	for key, value := range entries {
		all[key] = value
	}
	metadata[name] = all
}
