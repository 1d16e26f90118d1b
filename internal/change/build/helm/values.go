package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	"helm.sh/helm/v4/pkg/chart/common"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// valueSources are the values of a release, before they are merged.
type valueSources struct {
	Inline []byte
	From   []valueSource
	// Variables are unknown, and stand as ${NAME}.
	Variables []string
	// Unknown are paths in Inline.
	Unknown []field.Path
	// Hidden names the sources that could set any value.
	Hidden []string
}

type valueSource struct {
	Ref        meta.ValuesReference
	Name, Text string
	// Unknown is set if Text is a stand-in.
	Unknown bool
}

// values are what a release sets, without the chart's defaults.
type values struct {
	set map[string]any
	// standIns has the name of what each stand-in is for.
	standIns map[string]string
	// unknown are the scalars that hold a stand-in, or a value that a Secret may replace.
	unknown []field.Path
	hidden  []string
}

func (s valueSources) merge() (*values, error) {
	v := &values{standIns: map[string]string{}, hidden: slices.Clone(s.Hidden)}
	for _, name := range s.Variables {
		v.standIns["${"+name+"}"] = "the variable " + name
	}
	var inline map[string]any
	if err := yaml.Unmarshal(s.Inline, &inline); err != nil {
		if !v.hasStandIn(string(s.Inline)) {
			return nil, renderFailed("values is not a map")
		}
		v.hidden = append(v.hidden, v.namesIn(string(s.Inline))...)
	}
	var guessed []field.Path
	for path, value := range scalars(inline) {
		if text, _ := value.(string); slices.ContainsFunc(s.Unknown, path.Within) && !v.hasStandIn(text+path.String()) {
			if guessed = append(guessed, path); strings.HasPrefix(text, "ENC[") {
				path.Set(inline, v.newStandIn("the encrypted value "+path.String()))
			}
		}
	}

	var refs []meta.ValuesReference
	for i, source := range s.From {
		if source.Unknown {
			v.standIns[source.Text] = source.Name
		} else if source.Ref.TargetPath == "" && v.hasStandIn(source.Text) {
			if _, err := common.ReadValues([]byte(source.Text)); err != nil {
				v.hidden = append(v.hidden, source.Name)
				continue
			}
		}
		refs = append(refs, meta.ValuesReference{Kind: "ConfigMap", Name: strconv.Itoa(i), TargetPath: source.Ref.TargetPath, Literal: source.Ref.Literal})
	}
	var err error
	v.set, err = chartutil.ChartValuesFromReferences(context.Background(), logr.Discard(), configMaps{sources: s.From}, "", inline, refs...)
	if bad, ok := errors.AsType[*chartutil.ErrValuesReference](err); ok {
		i, _ := strconv.Atoi(bad.Name.Name)
		return nil, renderFailed(fmt.Sprintf("%s does not hold valid values: %v", s.From[i].Name, bad.Err))
	}
	for path, value := range scalars(v.set) {
		if text, _ := value.(string); v.hasStandIn(text) || slices.ContainsFunc(guessed, path.Within) {
			v.unknown = append(v.unknown, path)
		}
	}
	return v, err
}

// configMaps serves each source as a ConfigMap that is named by its index. Get is all that chartutil calls.
type configMaps struct {
	client.Client
	sources []valueSource
}

func (c configMaps) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	i, err := strconv.Atoi(key.Name)
	object.(*corev1.ConfigMap).Data = map[string]string{meta.ValuesReference{}.GetValuesKey(): c.sources[i].Text}
	return err
}

// newStandIn returns a word that is valid as a name, a label, a tag or base64, and is long enough for a password.
func newStandIn(name string) string { return fmt.Sprintf("unknown%x", build.KeyOf(name))[:16] }

func (v *values) newStandIn(name string) string {
	standIn := newStandIn(name)
	v.standIns[standIn] = name
	return standIn
}

func (v *values) hasStandIn(text string) bool { return len(v.namesIn(text)) > 0 }

// namesIn returns the sorted names of the stand-ins in a text.
func (v *values) namesIn(text string) (names []string) {
	for standIn, name := range v.standIns {
		if strings.Contains(text, standIn) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func cloneValues(set map[string]any) map[string]any { return runtime.DeepCopyJSON(set) }

type pathsAndValues = func(yield func(field.Path, any) bool)

// scalars yields, in order, all that is neither a map nor a list.
func scalars(root any) pathsAndValues { return descend(root, true) }

// leaves yields, in order, what Helm replaces and does not merge: scalars and whole lists.
func leaves(root any) pathsAndValues { return descend(root, false) }

func descend(root any, intoLists bool) pathsAndValues {
	return func(yield func(field.Path, any) bool) {
		var visit func(field.Path, any) bool
		visit = func(at field.Path, value any) bool {
			if fields, ok := value.(map[string]any); ok {
				return !slices.ContainsFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return !visit(at.Child(key), fields[key]) })
			}
			items, isList := value.([]any)
			if !isList || !intoLists {
				return yield(at, value)
			}
			for i, item := range items {
				if !visit(at.Index(i), item) {
					return false
				}
			}
			return true
		}
		visit(nil, root)
	}
}

// lastKey returns the last step of a path that is not an index.
func lastKey(path field.Path) string {
	for _, step := range slices.Backward(path) {
		if !step.InList {
			return step.Key
		}
	}
	return ""
}

// isBlank reports whether a value says nothing.
func isBlank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}
