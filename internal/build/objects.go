package build

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// sopsMAC is in every file that SOPS has encrypted, whatever its format.
var sopsMAC = regexp.MustCompile(`mac"?\s*[:=]\s*"?ENC\[`)

// finish does what kustomize-controller does between kustomize and the apply.
func finish(manifests []manifest, spec kustomizationSpec, vars variables) *outcome {
	result := &outcome{built: true}
	var total cost
	for _, m := range manifests {
		objects, unset, err := toObjects(m, vars, &total)
		if err != nil {
			return new(outcome).add(err)
		}
		for _, object := range objects {
			if common := spec.CommonMetadata; common != nil {
				ssautils.SetCommonMetadata([]*unstructured.Unstructured{object.Manifest}, common.Labels, common.Annotations)
			}
			for _, name := range unset {
				result.add(Fault{Reason: VariableUnset, Object: object.ID, File: object.File, Variable: name,
					Message: fmt.Sprintf("%s uses the variable %s, which is not set", object.ID, name)})
			}
			if names := object.UnknownVariables; len(names) > 0 {
				result.add(Gap{object.ID, object.File, "the values of " + strings.Join(names, ", ") + " may come from a Secret, or from a ConfigMap that was not read"})
			}
			if err := checkEncryption(object, spec); err != nil {
				result.add(err)
			}
		}
		result.objects = append(result.objects, objects...)
	}
	return result
}

// toObjects returns the objects of a manifest, which may be a list, and the variables that it lacks.
func toObjects(m manifest, vars variables, total *cost) (objects []*Object, unset []string, err error) {
	decoded, err := ssautils.ReadObjects(bytes.NewReader(m.json))
	replaced := substitution{json: m.json}
	if err == nil && !slices.ContainsFunc(decoded, isSubstitutionDisabled) {
		if replaced, err = vars.substitute(m); err != nil {
			return nil, nil, err
		}
		if !bytes.Equal(replaced.json, m.json) {
			if decoded, err = ssautils.ReadObjects(bytes.NewReader(replaced.json)); len(decoded) == 0 && len(replaced.unset) > 0 {
				return nil, nil, Fault{Reason: VariableUnset, File: m.file, Variable: replaced.unset[0],
					Message: fmt.Sprintf("the variable %s is not set", replaced.unset[0])}
			}
		}
	}
	if err != nil {
		return nil, nil, failure(m.file, "it holds something that is not a Kubernetes object")
	}
	unknown := replaced.unknown
	if len(vars.inherited) > 0 {
		unknown = slices.Compact(slices.Sorted(slices.Values(append(unknown, leftIn(string(replaced.json), vars.inherited)...))))
	}
	for _, object := range decoded {
		objects = append(objects, &Object{ID: IDOf(object), Manifest: object, File: m.file, Encrypted: isEncrypted(object), UnknownVariables: unknown})
	}
	return objects, replaced.unset, total.add(m.file, cost{bytes: len(replaced.json)})
}

func isSubstitutionDisabled(object *unstructured.Unstructured) bool {
	const key = kustomizeGroup + "/substitute"
	return object.GetLabels()[key] == "disabled" || object.GetAnnotations()[key] == "disabled"
}

// isEncrypted finds an encrypted manifest, and a Secret that was generated from an encrypted file.
func isEncrypted(object *unstructured.Unstructured) bool {
	if _, found, _ := unstructured.NestedFieldNoCopy(object.Object, "sops", "mac"); found || !ssautils.IsSecret(object) {
		return found
	}
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	for _, value := range data {
		if plain, _ := base64.StdEncoding.DecodeString(value); sopsMAC.Match(plain) || bytes.HasPrefix(plain, []byte("ENC[")) {
			return true
		}
	}
	return false
}

// checkEncryption follows Flux, which refuses only a Secret that is itself an encrypted manifest.
func checkEncryption(object *Object, spec kustomizationSpec) error {
	_, hasMetadata := object.Manifest.Object["sops"]
	switch {
	case hasMetadata && spec.Decryption == nil && ssautils.IsSecret(object.Manifest) &&
		!strings.EqualFold(object.Manifest.GetAnnotations()[kustomizeGroup+"/decrypt"], "disabled"):
		return Fault{Reason: DecryptionMissing, Object: object.ID, File: object.File,
			Message: fmt.Sprintf("%s is encrypted with SOPS, and the Kustomization has no spec.decryption", object.ID)}
	case object.Encrypted:
		return Gap{object.ID, object.File, "it is encrypted with SOPS"}
	}
	return nil
}
