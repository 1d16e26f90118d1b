package schema

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	validationfield "k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// maxDefaults is for the values that defaults add to one object. Defaults within defaults multiply.
const maxDefaults = 1_000_000

// Validator judges the objects of one version of a CRD. It is safe for concurrent use.
type Validator struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	// rules returns nil if there are none.
	rules func() *cel.Validator
}

// NewValidator returns the validator of a version. Its rules are compiled on the first use.
func NewValidator(crd *unstructured.Unstructured, version string) (*Validator, error) {
	v, err := newValidator(crd, version)
	if err != nil {
		return nil, fmt.Errorf("cannot use the schema of %s in the CRD %s: %w", version, crd.GetName(), err)
	}
	return v, nil
}

func newValidator(crd *unstructured.Unstructured, version string) (*Validator, error) {
	properties, err := schemaOf(crd, version)
	if err != nil {
		return nil, err
	}
	// The status is not the manifest's to give.
	properties.Required = slices.DeleteFunc(properties.Required, func(name string) bool { return name == "status" })
	structural, err := structuralschema.NewStructural(properties)
	if err != nil {
		return nil, err
	}
	// The libraries take this for granted.
	if errs := structuralschema.ValidateStructural(nil, structural); len(errs) > 0 {
		return nil, errs[0]
	}
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(properties)
	if err != nil {
		return nil, err
	}
	return &Validator{structural, openAPI, sync.OnceValue(func() *cel.Validator { return cel.NewValidator(structural, true, celconfig.PerCallLimit) })}, nil
}

// Validate does what the API server does with a custom resource. With an old one it is an update: rules on transitions
// hold, and an invalid value that did not change passes. Both are manifests, without what others add to a live object.
func (v *Validator) Validate(ctx context.Context, object, old *unstructured.Unstructured) (c Conformance) {
	content, unknown, err := v.decode(object)
	if err != nil {
		return Conformance{Err: err}
	}
	var before map[string]any
	if old != nil && old.GetAPIVersion() == object.GetAPIVersion() {
		if before, _, err = v.decode(old); err != nil {
			return Conformance{Err: err}
		}
	}
	c.checkType(map[string]any{"metadata": object.Object["metadata"]}, reflect.TypeFor[metav1.PartialObjectMetadata](), false)
	c.checkMetadata(object, false)
	for key, value := range object.Object {
		if at := field.NewPath(key); key != "status" && key != "metadata" {
			c.findNulls(at, value, below(v.structural, at[0]))
		}
	}
	for _, written := range unknown {
		// Server-side apply takes anything for an object with no fields, and the API server then prunes it.
		if at := locate(object.Object, written); len(at) > 1 && !declaresFields(v.structural, at[:len(at)-1]) {
			c.Dropped = append(c.Dropped, at.String())
		} else {
			c.Undeclared = append(c.Undeclared, at.String())
		}
	}
	c.refuseIn(content, v.validate(ctx, content, before))
	if ctx.Err() != nil {
		return Conformance{Err: ctx.Err()} // A rule that is interrupted reads as one that failed.
	}
	return c.sorted()
}

// decode returns a copy that is pruned and defaulted, and the paths of its unknown fields.
func (v *Validator) decode(object *unstructured.Unstructured) (content map[string]any, unknown []string, err error) {
	content = runtime.DeepCopyJSON(object.Object)
	delete(content, "status")
	unknown = pruning.PruneWithOptions(content, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(content, v.structural)
	if spendOnDefaults(maxDefaults, content, v.structural, false) < 0 {
		return nil, nil, fmt.Errorf("the defaults of its CRD are over the limit of %d values", maxDefaults)
	}
	defaulting.Default(content, v.structural)
	return content, unknown, nil
}

// validate follows the API server's strategy for custom resources, whose own package would bring all of a server with it.
func (v *Validator) validate(ctx context.Context, content, before map[string]any) (errs validationfield.ErrorList) {
	var old any
	var options []cel.Option
	if before == nil {
		errs = validation.ValidateCustomResource(nil, content, v.openAPI)
	} else {
		pair := common.NewCorrelatedObject(content, before, &model.Structural{Structural: v.structural})
		old, options = before, []cel.Option{cel.WithRatcheting(pair)}
		errs = validation.ValidateCustomResourceUpdate(nil, content, before, v.openAPI, validation.WithRatcheting(pair))
	}
	errs = append(errs, objectmeta.Validate(ctx, nil, content, v.structural, false)...)
	if len(listtype.ValidateListSetsAndMaps(nil, v.structural, before)) == 0 {
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.structural, content)...)
	}
	if slices.ContainsFunc(errs, blocksRules) || v.rules() == nil {
		return errs
	}
	broken, _ := v.rules().Validate(ctx, nil, v.structural, content, old, celconfig.RuntimeCELCostBudget, options...)
	return append(errs, broken...)
}

// blocksRules is for an error that breaks what rules take for granted.
func blocksRules(err *validationfield.Error) bool {
	return slices.Contains([]validationfield.ErrorType{
		validationfield.ErrorTypeNotSupported, validationfield.ErrorTypeRequired, validationfield.ErrorTypeTooLong,
		validationfield.ErrorTypeTooMany, validationfield.ErrorTypeTypeInvalid,
	}, err.Type)
}
