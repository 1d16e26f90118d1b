package predict

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var buildAdvice = map[build.Reason]string{
	build.PathNotFound:      "Correct spec.path, or add the folder.",
	build.VariableUnset:     variableAdvice,
	build.InputMissing:      "Add what is missing, correct its name, or mark the reference optional.",
	build.DecryptionMissing: "Give the Kustomization a spec.decryption.",
	build.Misread:           "Commit the manifest itself, in UTF-8.",
	build.RenderFailed:      "Correct the release's values or post-renderers, or keep the chart that it has.",
}

const variableAdvice = "Give the variable a value or a default, as in ${NAME:=value}, or write $${NAME} to keep it as it is."

// failureOf is the code under which an applier's own failures are reported.
func failureOf(applier model.Ref) *verdict.Code {
	if applier.Is(model.KindHelmRelease) {
		return cause.ReleaseFailed
	}
	return cause.BuildFailed
}

func (c *checker) checkBuilds(ctx context.Context) {
	for _, a := range state.Sorted(c.To.Appliers) {
		// A release that is not rendered anew has no new way to fail.
		if a.Release != nil && c.subjects == nil && !c.Rebuilds(a) {
			continue
		}
		switch from := c.From.Appliers[a.Ref]; {
		case from != nil && errors.Is(from.Err, state.ErrDisagrees) && !a.Builds():
			c.disagree(a, from.Err)
		case a.Result != nil:
			c.checkResult(a)
		case c.subjects != nil || c.Rebuilds(a):
			c.explain(a, a.Err)
		}
	}
	for _, from := range state.Sorted(c.From.Appliers) {
		if c.subjects == nil && c.Reached.Has(from.Ref) {
			c.checkEarlierBuild(ctx, from)
		}
	}
}

// disagree is for an applier whose faults say nothing, as it has them where Flux has none.
func (c *checker) disagree(a *state.Applier, err error) {
	f := Unverified(a.Ref, err, "it cannot be built as Flux builds it")
	if a.Release == nil {
		f.Advice = "If its artifact is made from a folder of the clone, name that with --repo " + a.Source.Namespace + "/" + a.Source.Name + "=DIR."
	}
	if c.Reached.Has(a.Ref) {
		c.predict(f)
	}
}

func (c *checker) checkResult(a *state.Applier) {
	for _, fault := range a.Result.Faults {
		f := c.fault(failureOf(a.Ref), a.Ref, "%v", fault)
		// A suspended Kustomization is not built until it is resumed.
		f.Origin, f.Advice, f.Harmless = cmp.Or(fault.File, f.Origin), buildAdvice[fault.Reason], a.Held()
		switch fault.Reason {
		case build.Misread:
			f.Title = "Flux would read a file otherwise than it is meant"
		case build.InputMissing:
			f = c.unlessProvided(c.stopping(f, a.Ref), fault.Object, a.Ref)
		default:
			f = c.stopping(f, a.Ref)
		}
		if a.Release != nil {
			f.Title = "its chart would not render"
		}
		c.predict(f)
	}
	if c.Rebuilds(a) {
		for _, gap := range a.Result.Gaps {
			c.skip("%s: %v", a.Ref, gap)
		}
	}
	for _, o := range a.Result.Objects {
		for _, name := range o.UnsetVariables {
			f := c.fault(cause.BuildFailed, a.Ref, "%s uses the variable %s, which is not set", o.Ref, name)
			f.Origin, f.Title, f.Advice, f.Harmless = o.File, "Flux would put in nothing for a variable, and from 2.9 refuses it", variableAdvice, true
			c.predict(f)
		}
	}
}

// explain sorts the reason for which an applier was not built: Flux would fail too, we rightly cannot know, or we failed to find out.
func (c *checker) explain(a *state.Applier, err error) {
	of, _ := errors.AsType[state.SourceError](err)
	fault, isFault := errors.AsType[source.Fault](err)
	_, isGap := errors.AsType[build.Gap](err)
	switch {
	case isFault && of.Of.Name != "":
		f := c.fault(cause.ObjectFailed, of.Of, "%s: %v", of.Of, fault)
		if of.Of.Is(model.KindHelmRelease) {
			f.Code = cause.ReleaseFailed.Name
		}
		f.Title, f.Advice = "Flux would not get what it asks for", "Correct its address, ref or version, or publish what it names first."
		c.predict(c.stopping(f, a.Ref))
	case errors.Is(err, state.ErrNoSource):
		// Where the source is known to be missing, the check of the graph says so.
		c.skip("what %s applies, as %s is not at hand", a.Ref, a.Upstream())
	case isGap, errors.Is(err, source.ErrFetchDisabled):
		c.skip("what %s applies: %v", a.Ref, err)
	default:
		c.unverified(a.Ref, err, "what it would apply could not be worked out")
	}
}

// checkEarlierBuild makes sure that an applier's part in the change was seen.
func (c *checker) checkEarlierBuild(ctx context.Context, from *state.Applier) {
	a, base := c.To.Appliers[from.Ref], cmp.Or(c.Base.Appliers[from.Ref], from)
	if a != nil && !c.Rebuilds(a) {
		return
	}
	if a != nil && failsAlike(base, a) && (len(c.FilesFor(a)) > 0 || (a.Release != nil && c.Touched.Has(a.Ref))) {
		f := Unverified(a.Ref, errors.New("the changes to it would not be applied, and could not be checked"), "it does not build, with or without the change")
		f.Advice = "Mend its build in this change, or before it."
		c.predict(f)
	}
	if from.Release != nil && from.Live != nil && from.Live.Inventory == nil && !from.Remote {
		c.list(ctx, state.GroupKind(model.KindClaim.Ref("", "")), from.Release.Namespace, c.require)
	}
	for _, err := range []error{from.Err, base.Err} {
		_, ofSource := errors.AsType[state.SourceError](err)
		_, isGap := errors.AsType[build.Gap](err)
		switch {
		case err == nil || from.Suspended || from.Remote || (a != nil && !a.Builds()) || isAny(err, state.ErrNotBuilt, state.ErrDisagrees):
		// The cluster stands in for what a source has lost, and all objects are checked as new.
		case from.Live != nil && (ofSource || isGap || isAny(err, state.ErrNoSource, source.ErrFetchDisabled)):
		case isGap || isAny(err, state.ErrNoSource, source.ErrFetchDisabled):
			c.skip("what %s applies today: %v", from.Ref, err)
		default:
			c.unverified(from.Ref, err, "what it applies today could not be worked out")
		}
	}
}

func failsAlike(base, a *state.Applier) bool {
	if _, isFault := errors.AsType[source.Fault](a.Err); isFault && base.Err != nil {
		return a.Err.Error() == base.Err.Error()
	}
	return a.Result != nil && base.Result != nil && !a.Builds() && len(a.Result.Faults) > 0 && slices.Equal(a.Result.Faults, base.Result.Faults)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func (c *checker) unverified(subject model.Ref, err error, title string) {
	f := Unverified(subject, err, title)
	f.Origin = c.fault(cause.ExpectationUnverifiable, subject, "").Origin
	c.predict(f)
}

// Unverified is for what could have been known, and was not. It is inconclusive: Flux might get through.
func Unverified(subject model.Ref, err error, title string) model.Prediction {
	return model.Prediction{
		Code: cause.ExpectationUnverifiable.Name, Subject: subject, Message: err.Error(),
		Title: title, Advice: "Mend what the message names, and run this again.",
	}
}
