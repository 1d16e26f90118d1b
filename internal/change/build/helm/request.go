package helm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/chart/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// newRequest makes the choices that helm-controller makes before it calls Helm. The faults are of values that it would not find.
func newRequest(in Input, now time.Time) (request, []build.Fault) {
	hr, upgrade := in.Release, in.Revision > 0
	in.Definition = cmp.Or(in.Definition, &build.Object{})
	r := request{
		File: in.Definition.File, Now: now,
		Release: common.ReleaseOptions{
			Name: ReleaseName(hr), Namespace: hr.GetReleaseNamespace(), Revision: in.Revision + 1, IsInstall: !upgrade, IsUpgrade: upgrade,
		},
		KubeVersion: in.KubeVersion, AnyKubeVersion: in.AnyKubeVersion, APIVersions: slices.Sorted(slices.Values(in.APIVersions)), Helm: in.sdk(),
		PostRender: postRender{
			Renderers: hr.Spec.PostRenderers, Strategy: in.postRenderStrategy(),
			Unknown:        slices.ContainsFunc(in.Definition.Unknown, field.NewPath("spec", "postRenderers").Overlaps),
			CommonMetadata: *cmp.Or(hr.Spec.CommonMetadata, &helmv2.CommonMetadata{}),
			OriginLabels:   map[string]string{helmv2.GroupVersion.Group + "/name": hr.Name, helmv2.GroupVersion.Group + "/namespace": hr.Namespace},
		},
	}
	if in.Chart != nil {
		r.Chart, r.ChartVersion = in.Chart.Digest, in.Chart.Version
	}
	if spec := hr.GetUpgrade(); upgrade {
		r.SkipSchema, r.SkipCRDs = spec.DisableSchemaValidation, spec.CRDs == helmv2.Skip
		if !spec.DisableHooks {
			r.Events = []release.HookEvent{release.HookPreUpgrade, release.HookPostUpgrade}
		}
	} else {
		// The deprecated skipCRDs is read by no helm-controller that serves this API.
		spec := hr.GetInstall()
		r.SkipSchema, r.SkipCRDs = spec.DisableSchemaValidation, spec.CRDs == helmv2.Skip
		if !spec.DisableHooks {
			r.Events = []release.HookEvent{release.HookPreInstall, release.HookPostInstall}
		}
	}
	if hr.GetTest().Enable {
		r.Events = append(r.Events, release.HookTest)
	}
	var faults []build.Fault
	r.Values, faults = in.valueSources()
	return r, faults
}

// valueSources gathers the text of each source of values. No value of a Secret is among it.
func (in Input) valueSources() (v valueSources, faults []build.Fault) {
	spec := in.Release.Spec
	v.Variables = slices.Clone(in.Definition.UnknownVariables)
	if spec.Values != nil {
		v.Inline = spec.Values.Raw
	}
	inline := field.NewPath("spec", "values")
	for _, path := range in.Definition.Unknown {
		if path.Within(inline) && len(path) > len(inline) {
			v.Unknown = append(v.Unknown, path[len(inline):])
		}
	}
	if in.Revision > 0 && in.Release.GetUpgrade().PreserveValues {
		v.Hidden = append(v.Hidden, "the stored release")
	}
	for _, ref := range spec.ValuesFrom {
		ref.Literal = ref.Literal && in.since(6, 0)
		if fault := v.add(in, ref); fault != nil && !ref.Optional {
			faults = append(faults, *fault)
		}
	}
	slices.Sort(v.Variables)
	v.Variables = slices.Compact(v.Variables)
	return v, faults
}

func (v *valueSources) add(in Input, ref meta.ValuesReference) *build.Fault {
	from, key := model.Ref{Kind: ref.Kind, Namespace: in.Release.Namespace, Name: ref.Name}, ref.GetValuesKey()
	missing := func(format string) *build.Fault {
		return &build.Fault{Reason: build.InputMissing, Object: from, File: in.Definition.File, Message: fmt.Sprintf(format, key, from)}
	}
	source := valueSource{Ref: ref, Name: fmt.Sprintf("the key %s of %s", key, from)}
	object, known := in.Values[from]
	if known && len(build.VariablesIn(ref.Name+key, in.Definition.UnknownVariables)) == 0 {
		if object == nil {
			return missing("valuesFrom names the key %s of %s, which does not exist")
		}
		if !mayHaveKey(object, key) {
			return missing("valuesFrom names the key %s, which %s does not have")
		}
		text, found, _ := unstructured.NestedString(object.Manifest.Object, "data", key)
		// Where no stand-in shows which part is unknown, all of it is.
		placed := object.Knows(field.NewPath("data", key)) || !object.Encrypted && len(build.VariablesIn(text, object.UnknownVariables)) > 0
		if found && placed && ref.Kind == "ConfigMap" {
			source.Text = text
			v.Variables = append(v.Variables, object.UnknownVariables...)
			v.From = append(v.From, source)
			return nil
		}
	}
	if ref.TargetPath == "" {
		v.Hidden = append(v.Hidden, source.Name)
		return nil
	}
	source.Text, source.Unknown = newStandIn(source.Name), true
	v.From = append(v.From, source)
	return nil
}

func mayHaveKey(object *build.Object, key string) bool {
	data, _ := object.Manifest.Object["data"].(map[string]any)
	stringData, _ := object.Manifest.Object["stringData"].(map[string]any)
	if object.Manifest.GetKind() == "Secret" && len(data)+len(stringData) == 0 {
		return true
	}
	for _, keys := range []map[string]any{data, stringData} {
		for name := range keys {
			if name == key || len(build.VariablesIn(name, object.UnknownVariables)) > 0 {
				return true
			}
		}
	}
	return slices.ContainsFunc(object.Unknown, field.NewPath("data").Within)
}
