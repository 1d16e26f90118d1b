package state

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// CRD is what a CustomResourceDefinition has the API server serve.
type CRD struct {
	Ref  model.Ref
	Kind runtimeschema.GroupKind
	API  schema.API
}

// crdSpec leaves out the schemas, which take long to decode.
type crdSpec struct {
	Group    string                                        `json:"group"`
	Scope    apiextensionsv1.ResourceScope                 `json:"scope"`
	Names    apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
	Versions []struct {
		Name   string `json:"name"`
		Served bool   `json:"served"`
	} `json:"versions"`
}

// NewCRD returns nil for a manifest that the API server would refuse.
func NewCRD(manifest *unstructured.Unstructured) *CRD {
	spec, _ := Decode[crdSpec](manifest, "spec")
	if spec == nil {
		return nil
	}
	crd := &CRD{
		Ref: KindCRD.Ref("", manifest.GetName()), Kind: runtimeschema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind},
		API: schema.API{Resource: runtimeschema.GroupResource{Group: spec.Group, Resource: spec.Names.Plural}, Namespaced: spec.Scope != apiextensionsv1.ClusterScoped},
	}
	for _, version := range spec.Versions {
		if version.Served {
			crd.API.Versions = append(crd.API.Versions, version.Name)
		}
	}
	return crd
}
