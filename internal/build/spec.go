package build

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/fluxcd/pkg/kustomize"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	generatorGroup = "source.extensions.fluxcd.io"
)

// kustomizationSpec has the fields that Flux's generator does not read for itself.
type kustomizationSpec struct {
	Path                    string
	SourceRef               reference
	Components              []string
	IgnoreMissingComponents bool
	KubeConfig              *struct{ SecretRef, ConfigMapRef reference }
	Decryption              *struct{ Provider string }
	CommonMetadata          *struct{ Labels, Annotations map[string]string }
	PostBuild               *postBuild
}

type postBuild struct {
	Substitute         map[string]string
	SubstituteFrom     []kustomize.SubstituteReference
	SubstituteStrategy string
}

type reference struct{ Kind, Namespace, Name string }

// in returns the object of a group that a reference from a namespace means.
func (r reference) in(group, namespace string) ID {
	return ID{group, r.Kind, cmp.Or(r.Namespace, namespace), r.Name}
}

func (s kustomizationSpec) kubeConfig(namespace string) ID {
	switch {
	case s.KubeConfig == nil:
		return ID{}
	case s.KubeConfig.ConfigMapRef.Name != "":
		return ID{Kind: "ConfigMap", Namespace: namespace, Name: s.KubeConfig.ConfigMapRef.Name}
	}
	return ID{Kind: "Secret", Namespace: namespace, Name: s.KubeConfig.SecretRef.Name}
}

// decodeField reads one top-level field of an object.
func decodeField[T any](object *Object, field string) (value T, err error) {
	encoded, err := json.Marshal(object.Manifest.Object[field])
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The fields here are named as in JSON, but for the first letter.
		for name := range strings.FieldsFuncSeq(wrong.Field, func(r rune) bool { return r == '.' }) {
			field += "." + strings.ToLower(name[:1]) + name[1:]
		}
		return value, failure(object.File, "%s of %s has the wrong type", field, object.ID)
	}
	return value, err
}
