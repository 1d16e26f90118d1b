package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// decodedOutput is shared by the builds that differ only in what follows kustomize.
type decodedOutput struct {
	output
	// objects has those of each manifest, which may be a list. Only a manifest with variables keeps its JSON.
	objects [][]*unstructured.Unstructured
	// size is what it takes beyond its files.
	size size
}

func (b *Builder) run(ctx context.Context, files *bundle) (output, error) {
	if err := files.loadContents(); err != nil {
		return output{}, err
	}
	answer, err := b.inSandbox(ctx, request{Kustomize: files})
	return answer.Output, err
}

func (b *Builder) kustomize(ctx context.Context, id build.Key, files *bundle) (*decodedOutput, error) {
	out, err := b.run(ctx, files)
	if err != nil {
		return nil, err
	}
	// The files have been counted, and stand for as many bytes of the objects.
	made := sizeOf(out.Manifests)
	decoded := &decodedOutput{output: out, size: size{max(0, made.bytes-files.bytes), made.values}}
	if err := b.total.addOnce(id, decoded.size); err != nil {
		return nil, err
	}
	for i, m := range out.Manifests {
		objects, err := ssautils.ReadObjects(bytes.NewReader(m.JSON))
		switch hidden := bytes.HasPrefix(m.JSON, []byte(`{"apiVersion":"ENC[`)); {
		case hidden && files.Decrypts:
			return &decodedOutput{output: output{Gaps: []build.Gap{{File: m.File, Message: "SOPS hides the kind of an object"}}}}, nil
		case hidden:
			fault := build.Fault{Reason: build.DecryptionMissing, File: m.File, Message: "it is encrypted with SOPS, and the Kustomization has no spec.decryption"}
			return &decodedOutput{output: output{Faults: []build.Fault{fault}}}, nil
		case err != nil:
			return &decodedOutput{output: output{Faults: []build.Fault{build.Failure(m.File, "it holds something that is not a Kubernetes object")}}}, nil
		}
		decoded.objects = append(decoded.objects, objects)
		if !hasVariables(m.JSON) {
			decoded.Manifests[i].JSON = nil
		}
	}
	return decoded, nil
}

// finish does what kustomize-controller does between kustomize and the apply.
func (b *Builder) finish(ctx context.Context, out *decodedOutput, s settings) (*build.Result, error) {
	f := finisher{settings: s, badKeys: out.BadKeys, Result: &build.Result{Complete: out.Complete, Faults: slices.Clone(out.Faults), Gaps: slices.Clone(out.Gaps)}}
	// Flux loads the variables when it comes to an object that takes them.
	if len(s.Variables.Faults) > 0 && slices.ContainsFunc(out.objects, takesVariables) {
		return &build.Result{Faults: slices.Concat(out.Faults, s.Variables.Faults)}, nil
	}
	substitutions, err := b.substitute(ctx, out, s.Variables)
	if err != nil {
		return nil, err
	}
	for i, m := range out.Manifests {
		if replaced, has := substitutions[i]; has {
			f.addSubstituted(build.RefOf(out.objects[i][0]), m, replaced)
		} else {
			f.add(out.objects[i], substitution{Manifest: m})
		}
	}
	if len(substitutions) > 0 {
		f.refuseDuplicates()
	}
	if !f.Complete {
		f.Objects = nil
	}
	f.settleUnknown()
	return f.Result, nil
}

func takesVariables(objects []*unstructured.Unstructured) bool {
	key := kustomizev1.GroupVersion.Group + "/substitute"
	return slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
		return object.GetLabels()[key] != kustomizev1.DisabledValue && object.GetAnnotations()[key] != kustomizev1.DisabledValue
	})
}

// substitute returns the manifests that had variables, by their index.
func (b *Builder) substitute(ctx context.Context, out *decodedOutput, v variables) (map[int]substitution, error) {
	work, indexes := templates{Variables: v}, []int{}
	for i, m := range out.Manifests {
		if v.Enabled && m.JSON != nil && takesVariables(out.objects[i]) {
			work.Manifests, indexes = append(work.Manifests, m), append(indexes, i)
		}
	}
	substitutions := map[int]substitution{}
	if len(indexes) == 0 {
		return substitutions, nil
	}
	answer, err := b.inSandbox(ctx, request{Substitute: &work})
	if err != nil {
		return nil, err
	}
	for i, replaced := range answer.Substitutions {
		substitutions[indexes[i]], work.Manifests[i] = replaced, replaced.Manifest
	}
	return substitutions, b.total.add(sizeOf(work.Manifests))
}

// finisher gathers a result.
type finisher struct {
	*build.Result
	settings settings
	badKeys  []badKey
	// hashedNames end in a hash of ciphertext, where Flux would have one of what it has decrypted.
	hashedNames []string
}

func (f *finisher) fault(reason build.Reason, ref model.Ref, file, predicate string) {
	f.Faults = append(f.Faults, build.Fault{Reason: reason, Object: ref, File: file, Message: ref.String() + " " + predicate})
}

// addSubstituted takes the name that a manifest had with its variables.
func (f *finisher) addSubstituted(ref model.Ref, m manifest, replaced substitution) {
	var objects []*unstructured.Unstructured
	if replaced.Failure == "" {
		var err error
		if objects, err = ssautils.ReadObjects(bytes.NewReader(replaced.Manifest.JSON)); err != nil {
			replaced.Failure = "is not a Kubernetes object once its variables are replaced"
		}
	}
	if len(objects) == 1 {
		ref = build.RefOf(objects[0])
	}
	refused := f.settings.Variables.Strict && len(replaced.Unset) > 0
	switch {
	case refused && m.Secret:
		// In a Secret, what looks like a variable may be a part of a password.
		f.fault(build.VariableUnset, ref, m.File, "uses a variable that is not set; if ${ is a part of a value, write it as $${")
	case refused:
		for _, name := range replaced.Unset {
			f.fault(build.VariableUnset, ref, m.File, fmt.Sprintf("uses the variable %s, which is not set", name))
		}
	case replaced.Failure != "" && replaced.OfStandIn:
		f.Gaps = append(f.Gaps, build.Gap{File: m.File, Message: ref.String() + " cannot be read without a variable that may come from a Secret"})
	case replaced.Failure != "":
		f.fault(build.BuildFailed, ref, m.File, replaced.Failure)
	case len(objects) == 0:
		f.fault(build.Misread, ref, m.File, "has no name once its variables are replaced, and Flux would leave it out")
		return
	}
	if refused || m.Secret {
		replaced.Unset = nil
	}
	f.Complete = f.Complete && len(objects) > 0
	f.add(objects, replaced)
}

func (f *finisher) add(manifests []*unstructured.Unstructured, from substitution) {
	m, inherited := from.Manifest, f.settings.Variables.Inherited
	for _, shared := range manifests {
		// Only what is changed here is copied.
		manifest := &unstructured.Unstructured{Object: maps.Clone(shared.Object)}
		if metadata, ok := manifest.Object["metadata"].(map[string]any); ok {
			manifest.Object["metadata"] = maps.Clone(metadata)
		}
		ssautils.SetCommonMetadata([]*unstructured.Unstructured{manifest}, f.settings.Labels, f.settings.Annotations)
		object := &build.Object{
			Ref: build.RefOf(manifest), Manifest: manifest, File: m.File,
			Unknown: slices.Clone(m.Unknown), UnknownVariables: slices.Clone(from.Unknown), UnsetVariables: from.Unset,
		}
		if names := slices.Concat(from.Unknown, inherited); len(names) > 0 {
			object.Unknown = append(object.Unknown, field.Find(manifest.Object, func(value string) bool {
				left := build.VariablesIn(value, names)
				object.UnknownVariables = append(object.UnknownVariables, left...)
				return len(left) > 0
			})...)
			object.UnknownVariables = slices.Compact(slices.Sorted(slices.Values(object.UnknownVariables)))
		}
		if ssautils.IsSecret(manifest) {
			f.Faults = append(f.Faults, dropBadKeys(object, f.badKeys)...)
		}
		f.Faults = append(f.Faults, markEncrypted(object, f.settings.Decrypts)...)
		if m.Generated && object.Encrypted && f.settings.Decrypts && hashSuffix().MatchString(object.Ref.Name) {
			f.hashedNames = append(f.hashedNames, object.Ref.Name)
		}
		f.Objects = append(f.Objects, object)
	}
}

// refuseDuplicates is for two objects to which variables give one name.
func (f *finisher) refuseDuplicates() {
	seen := map[resid.ResId]*build.Object{}
	isNamed := func(object *build.Object) bool {
		return object.Knows(field.NewPath("metadata", "name")) && object.Knows(field.NewPath("metadata", "namespace"))
	}
	for _, object := range f.Objects {
		kind := object.Manifest.GroupVersionKind()
		id := identity(resid.NewResIdWithNamespace(resid.NewGvk(kind.Group, kind.Version, kind.Kind), object.Ref.Name, object.Ref.Namespace))
		switch first := seen[id]; {
		case first == nil:
			seen[id] = object
			continue
		case isNamed(first) && isNamed(object):
			f.fault(build.BuildFailed, object.Ref, object.File, "is also in "+first.File+" once its variables are replaced")
		default:
			f.Gaps = append(f.Gaps, build.Gap{File: object.File, Message: "only a variable that may come from a Secret tells two of " + object.Ref.String() + " apart"})
		}
		f.Complete = false
	}
}

// settleUnknown leaves each object with a sorted list of fields that it has, of which none lies within another.
func (f *finisher) settleUnknown() {
	for _, object := range f.Objects {
		paths := object.Unknown
		if len(f.hashedNames) > 0 {
			paths = append(paths, field.Find(object.Manifest.Object, func(value string) bool { return slices.Contains(f.hashedNames, value) })...)
		}
		if ssautils.IsSecret(object.Manifest) {
			paths = safeInSecret(paths)
		}
		slices.SortFunc(paths, func(a, b field.Path) int {
			return slices.CompareFunc(a, b, func(a, b field.Step) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index)) })
		})
		object.Unknown = nil
		for _, path := range paths {
			_, exists := path.Get(object.Manifest.Object)
			if n := len(object.Unknown); exists && (n == 0 || !path.Within(object.Unknown[n-1])) {
				object.Unknown = append(object.Unknown, path)
			}
		}
	}
}

// safeInSecret drops the steps that are no field of a Secret, as they may be a value that was taken for YAML.
func safeInSecret(paths []field.Path) (safe []field.Path) {
	for _, path := range paths {
		switch {
		case len(path) == 0 || slices.Contains([]string{"metadata", "type", "immutable"}, path[0].Key):
			safe = append(safe, path)
		case slices.Contains(secretSections, path[0].Key):
			safe = append(safe, path[:min(len(path), 2)])
		}
	}
	return safe
}
