package predict

import (
	"context"
	"slices"
	"strings"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
)

// checkApply judges a changed object as the API server will, and reports whether Flux will delete and create it.
// A dry run has the last word, and reads stand in for one that cannot be had.
func (p *predictor) checkApply(ctx context.Context, o *change.Object, live *unstructured.Unstructured, liveKnown bool) (replaced bool) {
	now, before := p.conform(ctx, o.Manifest, true), conformance{}
	if o.Before() != nil && len(now.dropped)+len(now.refusals()) > 0 {
		before = p.conform(ctx, o.Before().Manifest, false)
	}
	p.warnOfDropped(o, without(now.dropped, before.dropped))

	desired := asApplied(o, o.Object)
	forced := change.ForceEnabled.On(o.Manifest, live) || change.Field[bool](p.Definition(o.Owner()), "spec", "force")
	// A value that does not fit its Go type is refused for sure, and the schema names the field better.
	if isCustom(o.Ref) || len(now.invalid) == 0 {
		switch answered, refusal := p.tryApply(ctx, o, desired); {
		case !answered:
		case refusal == nil:
			return false
		case forced && (live != nil || !liveKnown) && ssaerrors.IsImmutableError(refusal):
			p.checkCreate(ctx, o, desired)
			return true
		default:
			p.refuseAs(ctx, o, refusal)
			return false
		}
	}

	if refusals := now.refusals(); len(refusals) > 0 {
		fresh := without(refusals, before.refusals())
		if len(fresh) > 0 {
			refusals = fresh
		}
		f := p.refused(o, "%s", strings.Join(refusals, "; "))
		f.Old = len(fresh) == 0
		p.Predict(f)
		return false
	}
	if live == nil && liveKnown {
		p.checkCreate(ctx, o, desired)
		return false
	}
	fixed := changedImmutableFields(o, desired, live)
	if len(fixed) > 0 && !forced {
		f := p.refused(o, "%s is immutable", strings.Join(fixed, ", "))
		f.Advice = immutableAdvice
		f.Old = live != nil && o.Before() != nil && slices.Equal(fixed, changedImmutableFields(o, asApplied(o, o.Before()), live)) && !changesAny(o, fixed)
		p.Predict(f)
	}
	return len(fixed) > 0 && forced
}

var immutableAdvice = "Keep the field as it is, or mark the object with " + change.ForceEnabled.String() + " so that Flux deletes and creates it."

func changesAny(o *change.Object, paths []string) bool {
	return slices.ContainsFunc(o.Change.Fields, func(field string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(field, path) })
	})
}

// checkStillDeclared is for an unchanged object whose CRD changes. Values that stay as they are pass even a stricter schema.
func (p *predictor) checkStillDeclared(ctx context.Context, o *change.Object) {
	if gone := without(p.conform(ctx, o.Manifest, true).undeclared, p.conform(ctx, o.Manifest, false).undeclared); len(gone) > 0 {
		p.Predict(p.refused(o, "%s would no longer declare %s", p.crds[change.GroupKind(o.Ref)], few(gone)))
	}
}

func (p *predictor) warnOfDropped(o *change.Object, paths []string) {
	for _, path := range paths {
		f := p.fault(cause.FieldIgnored, o.Ref, "%s sets %s, which a %s does not have", o.Ref, path, o.Kind)
		f.Origin = o.File
		p.Predict(f)
	}
}

func without(all, known []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(known, item) })
}
