package predict

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/json"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
)

// conformance is how a manifest stands against the schema of its kind.
type conformance struct {
	// dropped are the paths of fields that would be left out without a word, and undeclared those that would be refused.
	dropped, undeclared []string
	// invalid says what else would be refused.
	invalid []string
}

func (c conformance) refusals() []string {
	all := slices.Clone(c.invalid)
	for _, path := range c.undeclared {
		all = append(all, path+": field not declared in schema")
	}
	return all
}

// conform goes by the Go type of a built-in kind, as Flux does, and by the CRD of any other: as it will be, or as it is.
func (p *predictor) conform(ctx context.Context, object *unstructured.Unstructured, after bool) conformance {
	kind := object.GroupVersionKind()
	if typed, err := scheme.Scheme.New(kind); err == nil {
		// Flux does not pass roles through their type, so the API server sees their unknown fields.
		return conformToType(object, typed, kind.Group != rbacv1.GroupName || !strings.HasSuffix(kind.Kind, "Role"))
	} else if change.RefOf(object).Is(change.KindCRD) {
		return conformToType(object, &apiextensionsv1.CustomResourceDefinition{}, false)
	}
	var crd *unstructured.Unstructured
	if ref, changes := p.crds[kind.GroupKind()]; changes && after {
		crd, _ = p.find(ctx, ref)
	} else if api, _ := p.cluster.API(ctx, kind.GroupKind()); api != nil {
		live, err := p.cluster.Get(ctx, change.KindCRD.Ref("", api.Resource.String()))
		crd, _ = live, p.Optional("the schemas of custom resources", err)
	}
	type version struct {
		Name   string
		Schema struct{ OpenAPIV3Schema *spec.Schema }
	}
	for _, v := range change.Field[[]version](crd, "spec", "versions") {
		if v.Name == kind.Version && v.Schema.OpenAPIV3Schema != nil {
			return conformToSchema(object, v.Schema.OpenAPIV3Schema)
		}
	}
	return conformance{}
}

func conformToType(object *unstructured.Unstructured, typed any, dropsUnknown bool) (c conformance) {
	content, err := object.MarshalJSON()
	var unknown []error
	if err == nil {
		unknown, err = json.UnmarshalStrict(content, typed, json.DisallowUnknownFields)
	}
	if err != nil {
		return conformance{invalid: []string{strings.TrimPrefix(err.Error(), "json: ")}}
	}
	for _, err := range unknown {
		if field, ok := errors.AsType[json.FieldError](err); ok {
			c.undeclared = append(c.undeclared, field.FieldPath())
		}
	}
	if dropsUnknown {
		c.dropped, c.undeclared = c.undeclared, nil
	}
	return c
}

// conformToSchema leaves out the rules in CEL, for which there is the dry run.
func conformToSchema(object *unstructured.Unstructured, schema *spec.Schema) conformance {
	c := conformToType(&unstructured.Unstructured{Object: map[string]any{"metadata": object.Object["metadata"]}}, &metav1.PartialObjectMetadata{}, false)
	content := runtime.DeepCopyJSON(object.Object)
	// Flux drops the status.
	delete(content, "status")
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "status" })
	c.prune("", content, schema)
	for _, err := range validate.NewSchemaValidator(schema, nil, "", strfmt.NewFormats()).Validate(content).Errors {
		c.invalid = append(c.invalid, strings.Replace(err.Error(), " in body ", " ", 1))
	}
	slices.Sort(c.invalid)
	return c
}

// prune does what the API server does before it validates: it finds unknown fields, drops nulls, and lets a default stand for a required field.
func (c *conformance) prune(path string, value any, schema *spec.Schema) {
	// Which formats count differs between versions of Kubernetes.
	schema.Format = ""
	switch value := value.(type) {
	case []any:
		if schema.Items != nil && schema.Items.Schema != nil {
			for i, item := range value {
				c.prune(fmt.Sprintf("%s[%d]", path, i), item, schema.Items.Schema)
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			c.pruneField(path, name, value, schema)
		}
		schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return schema.Properties[name].Default != nil })
	}
}

func (c *conformance) pruneField(parent, name string, object map[string]any, schema *spec.Schema) {
	path := strings.TrimPrefix(parent+"."+name, ".")
	preserves, _ := schema.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	embedded, _ := schema.Extensions.GetBool("x-kubernetes-embedded-resource")
	field, declared := schema.Properties[name]
	switch additional := schema.AdditionalProperties; {
	case (parent == "" || embedded) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
	case declared && object[name] == nil && !field.Nullable:
		delete(object, name)
	case declared:
		c.prune(path, object[name], &field)
		schema.Properties[name] = field
	case additional != nil && additional.Schema != nil && object[name] == nil:
		delete(object, name)
	case additional != nil && additional.Schema != nil:
		c.prune(path, object[name], additional.Schema)
	case preserves, additional != nil:
	case len(schema.Properties) == 0 && parent != "":
		// Server-side apply takes anything for an object with no fields, and the API server then prunes it.
		c.dropped = append(c.dropped, path)
	default:
		c.undeclared = append(c.undeclared, path)
	}
}
