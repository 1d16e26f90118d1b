package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

var errNoSchema = errors.New("there is none")

// outline is a CRD less its schemas, which are slow to decode.
type outline struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []outlineVersion `json:"versions"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

type outlineVersion struct {
	Name    string `json:"name"`
	Storage bool   `json:"storage"`
}

func outlineOf(crd *unstructured.Unstructured) (o outline, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Object, &o)
	return o, err
}

func (o outline) index(version string) int {
	return slices.IndexFunc(o.Spec.Versions, func(v outlineVersion) bool { return v.Name == version })
}

func (o outline) storageVersions() (names []string) {
	for _, version := range o.Spec.Versions {
		if version.Storage {
			names = append(names, version.Name)
		}
	}
	return names
}

func schemaPath(version int) field.Path {
	return field.NewPath("spec", "versions").Index(version).Child("schema").Child("openAPIV3Schema")
}

func schemaOf(crd *unstructured.Unstructured, version string) (*apiextensions.JSONSchemaProps, error) {
	o, err := outlineOf(crd)
	if err != nil {
		return nil, err
	} else if o.index(version) < 0 {
		return nil, errNoSchema
	}
	found, _ := schemaPath(o.index(version)).Get(crd.Object)
	written, isObject := found.(map[string]any)
	if !isObject {
		return nil, errNoSchema
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(written, &external); err != nil {
		return nil, err
	}
	internal := new(apiextensions.JSONSchemaProps)
	return internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, internal, nil)
}

// ValidateCRD finds the faults of a CRD that OfBuiltIn does not: in its name, its versions and the structure of its schemas.
// That is a part of what the API server checks, whose own validator would bring gRPC and much of a server with it. old may be nil.
func ValidateCRD(_ context.Context, crd, old *unstructured.Unstructured) []Violation {
	o, err := outlineOf(crd)
	if err != nil || len(o.Spec.Versions) == 0 {
		return nil // OfBuiltIn names a wrong type, and a manifest may set only a few fields of a CRD that something else made.
	}
	var c Conformance
	if name := o.Spec.Names.Plural + "." + o.Spec.Group; crd.GetName() != name {
		c.Invalid = append(c.Invalid, Violation{"metadata.name", "must be " + name + ", after its plural and its group"})
	}
	if len(o.storageVersions()) != 1 {
		c.Invalid = append(c.Invalid, Violation{"spec.versions", "must have exactly one version marked as storage version"})
	}
	if old != nil {
		// The API server has stored an earlier manifest's version, whether or not there was an object.
		before, _ := outlineOf(old)
		for _, stored := range slices.Concat(before.Status.StoredVersions, before.storageVersions()) {
			if o.index(stored) < 0 {
				c.Invalid = append(c.Invalid, Violation{"spec.versions", fmt.Sprintf("must keep %s while that is in status.storedVersions", stored)})
			}
		}
	}
	for i, version := range o.Spec.Versions {
		c.checkStructure(crd, version.Name, schemaPath(i))
	}
	return c.sorted().Invalid
}

func (c *Conformance) checkStructure(crd *unstructured.Unstructured, version string, at field.Path) {
	properties, err := schemaOf(crd, version)
	if errors.Is(err, errNoSchema) {
		c.Invalid = append(c.Invalid, Violation{at.String(), "Required value"})
	}
	if err != nil {
		return
	}
	structural, err := structuralschema.NewStructural(properties)
	if err != nil {
		c.Invalid = append(c.Invalid, Violation{at.String(), err.Error()})
		return
	}
	for _, err := range structuralschema.ValidateStructural(nil, structural) {
		c.refuse(locate(crd.Object, at.String()+"."+err.Field), err)
	}
}
