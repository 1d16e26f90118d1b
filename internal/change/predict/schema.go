package predict

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// conform judges the known fields of an object: by the Go type of a built-in kind, and by the CRD that is in force when any other is applied.
func (c *checker) conform(ctx context.Context, s *subject) schema.Conformance {
	manifest := state.WithoutGuesses(s.Object.Object).DeepCopy()
	manifest.SetNamespace(s.Namespace)
	all, builtIn := schema.OfBuiltIn(manifest)
	var old *unstructured.Unstructured
	if s.before != nil && s.before.Manifest != nil {
		old = state.WithoutGuesses(s.before.Object)
	}
	if s.Is(state.KindCRD) && len(all.Invalid) == 0 {
		all.Invalid = schema.ValidateCRD(ctx, manifest, s.live)
	} else if validator := c.validator(ctx, s.Object); validator != nil {
		all = validator.Validate(ctx, manifest, old)
	} else if model.KindOf(s.Ref).IsFlux() {
		if o, err := state.NewFluxObject(s.Object.Object); err != nil {
			all.Invalid = append(all.Invalid, schema.Violation{Path: "spec", Message: err.Error()})
		} else if typed, whole := o.Typed.(runtime.Object); whole {
			// These only warn, as the cluster's Flux may be of another version than the type.
			all.Dropped = schema.UnknownFields(manifest, typed)
		}
	}
	if all.Err != nil {
		c.unverified(s.Ref, all.Err, "it could not be checked against its schema")
	}
	serverSide := s.applier.Write(nil, manifest, s.live).PatchType == types.ApplyPatchType
	switch {
	case !serverSide:
		all.Dropped, all.Undeclared, all.Nulls = append(all.Dropped, all.Undeclared...), nil, nil
	case builtIn && s.applier.Release != nil:
		// Helm passes no object through its type, so the API server sees the unknown fields.
		all.Dropped, all.Undeclared = nil, append(all.Undeclared, all.Dropped...)
	}
	if serverSide {
		all.Invalid = append(all.Invalid, all.Duplicates...)
	}
	guessed := state.Guessed(s.Object.Object)
	all.Invalid = slices.DeleteFunc(all.Invalid, func(v schema.Violation) bool { return restsOn(v.Path, guessed, guessed) })
	all.Nulls = slices.DeleteFunc(all.Nulls, func(path string) bool { return restsOn(path, guessed, nil) })
	return all
}

type versionOfCRD struct {
	crd     *unstructured.Unstructured
	version string
}

// validator returns nil if the CRD is not known.
func (c *checker) validator(ctx context.Context, o *state.Object) *schema.Validator {
	if !state.IsCustom(o.Group) {
		return nil
	}
	api, _ := c.To.API(ctx, state.GroupKind(o.Ref))
	if api == nil {
		return nil
	}
	ref, in := state.KindCRD.Ref("", api.Resource.String()), c.To
	if late := c.changedCRD(o); late != nil && !c.ArrivesBefore(late.Object, o) && late.Before != nil {
		in = c.From
	}
	crd, err := in.Find(ctx, ref)
	if !c.optional("the schemas of custom resources", err) || crd == nil {
		return nil
	}
	version := o.Manifest.GroupVersionKind().Version
	validator, _ := c.schemas.Get(versionOfCRD{crd.Manifest, version}, func() (*schema.Validator, error) {
		validator, err := schema.NewValidator(crd.Manifest, version)
		if err != nil {
			c.unverified(ref, err, "its objects could not be checked against it")
		}
		return validator, err
	})
	return validator
}

// checkSchema is for an unchanged object whose CRD changes. Values that stay as they are pass even a stricter schema.
func (c *checker) checkSchema(ctx context.Context, s *subject) {
	c.refuseBySchema(s, schema.Conformance{Undeclared: c.conform(ctx, s).Undeclared})
}

func (c *checker) refuseBySchema(s *subject, found schema.Conformance) (refused bool) {
	var reasons []string
	for _, violation := range found.Invalid {
		reasons = append(reasons, reason{violation.Path, violation.Message}.String())
	}
	for _, path := range found.Undeclared {
		reasons = append(reasons, path+": field not declared in schema")
	}
	for _, path := range found.Nulls {
		reasons = append(reasons, path+": it is null, and may not be")
	}
	for _, why := range reasons {
		f := c.refused(s.Object, "%s", why)
		if late := c.changedCRD(s.Object); late != nil && !c.ArrivesBefore(late.Object, s.Object) {
			f = tooLate(f, late, s.Object)
		}
		c.predict(f)
	}
	return len(reasons) > 0
}

func (c *checker) warnOfDropped(s *subject, found schema.Conformance) {
	for _, path := range found.Dropped {
		f := c.fault(cause.FieldIgnored, s.Ref, "%s sets %s, which a %s does not have", s.Ref, path, s.Kind)
		f.Origin = s.File
		c.predict(f)
	}
}
