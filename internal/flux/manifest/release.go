package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

const (
	// instanceChart renders a FluxInstance whose spec is the value named instance.
	instanceChart       = "flux-instance"
	instanceVersionPath = "instance.distribution.version"
	// defaultInstanceVersion is the chart's.
	defaultInstanceVersion = "2.x"
)

type instanceValues struct {
	Instance instance `json:"instance"`
}

type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
}

// addRelease adds the FluxInstance that a HelmRelease renders, if it renders one.
func (f *File) addRelease(release *unstructured.Unstructured, objects []*unstructured.Unstructured, registry *profile.Registry) error {
	if chartName(release, objects) != instanceChart {
		return nil
	}
	in, err := f.releasedInstance(release, objects)
	if err != nil {
		return err
	}
	return f.addInstance(in, "spec.values.instance", registry)
}

// chartName goes by the name of a chartRef whose source is not among the objects.
func chartName(release *unstructured.Unstructured, objects []*unstructured.Unstructured) string {
	ref := func(field string) string { return stringAt(release, "spec", "chartRef", field) }
	chart := cmp.Or(stringAt(release, "spec", "chart", "spec", "chart"), ref("name"))
	if ref("name") != "" {
		if source := find(objects, ref("kind"), cmp.Or(ref("namespace"), release.GetNamespace()), ref("name")); source != nil {
			chart = cmp.Or(stringAt(source, "spec", "url"), stringAt(source, "spec", "chart"))
		}
	}
	return path.Base(chart)
}

// releasedInstance merges values in helm-controller's order: whole references,
// then inline values, then references to one path.
func (f *File) releasedInstance(release *unstructured.Unstructured, objects []*unstructured.Unstructured) (instance, error) {
	var typed struct {
		Spec struct {
			Values     instanceValues    `json:"values"`
			ValuesFrom []valuesReference `json:"valuesFrom"`
		} `json:"spec"`
	}
	if err := toTyped(release, &typed); err != nil {
		return instance{}, err
	}
	var merged instance
	var version string
	fallback := defaultInstanceVersion
	for _, ref := range typed.Spec.ValuesFrom {
		if ref.TargetPath != "" && ref.TargetPath != instanceVersionPath {
			continue
		}
		switch configMap := find(objects, "ConfigMap", release.GetNamespace(), ref.Name); {
		case ref.Kind == "Secret" && ref.TargetPath != "":
			return instance{}, errVersionInSecret
		case ref.Kind == "Secret":
			fallback = ""
		case configMap == nil && ref.Optional:
		case configMap == nil:
			return instance{}, fmt.Errorf("it takes values from the ConfigMap %s; pass that too", ref.Name)
		case ref.TargetPath != "":
			version = strings.Trim(ref.valueIn(configMap), "\"' \n")
		default:
			if err := f.mergeValues(&merged, ref.valueIn(configMap)); err != nil {
				return instance{}, fmt.Errorf("the values in the ConfigMap %s: %w", ref.Name, err)
			}
		}
	}
	merged.merge(typed.Spec.Values.Instance)
	if merged.Distribution.Version = cmp.Or(version, merged.Distribution.Version, fallback); merged.Distribution.Version == "" {
		return instance{}, errVersionInSecret
	}
	return merged, nil
}

var errVersionInSecret = errors.New(instanceVersionPath + " may come from a Secret, which is never read; set it in spec.values")

func (r valuesReference) valueIn(configMap *unstructured.Unstructured) string {
	return stringAt(configMap, "data", cmp.Or(r.ValuesKey, "values.yaml"))
}

func (f *File) mergeValues(into *instance, content string) error {
	for document, err := range f.budget.Documents(strings.NewReader(content)) {
		var values instanceValues
		if err == nil {
			err = json.Unmarshal(document, &values)
		}
		if err != nil {
			return err
		}
		into.merge(values.Instance)
	}
	return nil
}

// merge takes the fields that later sets. As in Helm, a list is replaced whole.
func (in *instance) merge(later instance) {
	in.Distribution.Version = cmp.Or(later.Distribution.Version, in.Distribution.Version)
	in.Cluster.Multitenant = cmp.Or(later.Cluster.Multitenant, in.Cluster.Multitenant)
	if later.Components != nil {
		in.Components = later.Components
	}
	if later.Kustomize.Patches != nil {
		in.Kustomize.Patches = later.Kustomize.Patches
	}
}

// find lets a missing namespace match any, since a Kustomization may set it later.
func find(objects []*unstructured.Unstructured, kind, namespace, name string) *unstructured.Unstructured {
	for _, object := range slices.Backward(objects) {
		if object.GetKind() == kind && object.GetName() == name && (namespace == "" || cmp.Or(object.GetNamespace(), namespace) == namespace) {
			return object
		}
	}
	return nil
}

func stringAt(object *unstructured.Unstructured, fields ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, fields...)
	return value
}
