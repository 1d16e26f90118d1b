package predict

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const admission = "what admission and full validation say"

var (
	// notTheObject matches refusals that are about the caller, the dry run or the state of a webhook.
	notTheObject = regexp.MustCompile(`attempting to grant RBAC permissions|must have cluster-admin privileges|does not support dry run|failed calling webhook|conversion webhook for`)
	immutable    = regexp.MustCompile(`immutable|cannot change roleRef|may not change once set|updates to .* are forbidden`)
)

// refusal is the API server's, less what rests on a stand-in.
type refusal struct {
	err     error
	reasons []reason
	// late is the part of the change that would have mended it, had it come first.
	late *state.Change
}

// reason has no field if the refusal is of the whole object.
type reason struct{ field, message string }

func (r reason) String() string { return text.Clean(strings.TrimPrefix(r.field+": "+r.message, ": ")) }

// isValidation reports whether a refusal is the API server's own, and no policy's.
func isValidation(err error) bool {
	return apierrors.IsInvalid(err) && !model.DeniedByAdmission(err.Error())
}

// reasonsOf prefers the causes of a refusal, which do not repeat the object's name.
func reasonsOf(err error) (reasons []reason) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && status.Status().Details != nil {
		for _, c := range status.Status().Details.Causes {
			reasons = append(reasons, reason{strings.TrimSuffix(c.Field, "<nil>"), c.Message})
		}
	}
	if len(reasons) == 0 {
		return []reason{{message: err.Error()}}
	}
	return reasons
}

// send makes a dry run if the caller wants and may. answered is false if it says nothing of the object.
func (c *checker) send(ctx context.Context, write model.Write) (answered bool, refusal error) {
	if c.DryRun == expect.DryRunClient {
		c.skip("%s, as --dry-run is client", admission)
		return false, nil
	} else if state.RefOf(write.Object).Is(state.KindSecret) {
		return false, nil
	}
	refusal, err := c.Cluster.DryRun(ctx, write)
	// No role that is safe for a pull request has these, so a run cannot require them.
	if c.DryRun == expect.DryRunServer && !model.IsUnguarded(state.RefOf(write.Object).Group) {
		answered = c.require(err)
	} else {
		answered = c.optional(admission, err)
	}
	if refusal != nil && notTheObject.MatchString(refusal.Error()) {
		c.skip("%s of %s: %s", admission, state.RefOf(write.Object), notTheObject.FindString(refusal.Error()))
		return false, nil
	}
	return answered, refusal
}

// try sends an object with its stand-ins and, if one of those may not even be of the right type, again without them.
func (c *checker) try(ctx context.Context, s *subject, write func(*unstructured.Unstructured) model.Write) (answered bool, _ *refusal) {
	desired, invented, borrowed := withStandIns(s)
	answered, err := c.send(ctx, write(desired))
	if err != nil && len(invented) > 0 && !isValidation(err) {
		for _, path := range invented {
			path.Set(desired.Object, nil)
		}
		answered, err = c.send(ctx, write(desired))
	}
	if err == nil {
		return answered, nil
	}
	// No fault rests on chance either.
	invented = append(invented, s.Random...)
	reasons := slices.DeleteFunc(reasonsOf(err), func(r reason) bool {
		if r.field == "" && !isValidation(err) {
			return slices.ContainsFunc(invented, func(path field.Path) bool { return mentions(r.message, path) })
		}
		return restsOn(r.field, s.Unknown, invented)
	})
	if len(reasons) == 0 {
		c.skip("%s of %s, as that rests on a field that is not known", admission, s.Ref)
		return false, nil
	}
	for i := range reasons {
		reasons[i].message = borrowed.hide(reasons[i].message)
	}
	return true, &refusal{err: err, reasons: reasons}
}

// mentions reports whether a policy's refusal may be about a field.
func mentions(message string, path field.Path) bool {
	for _, step := range slices.Backward(path) {
		if !step.InList {
			return strings.Contains(strings.ToLower(message), strings.ToLower(step.Key))
		}
	}
	return true
}

// tryApply asks today's API server, so it leaves unanswered what hangs on a part of the change that comes first.
func (c *checker) tryApply(ctx context.Context, s *subject) (answered bool, _ *refusal) {
	crd := c.changedCRD(s.Object)
	if crd != nil && c.ArrivesBefore(crd.Object, s.Object) && c.altersSchema(ctx, crd) {
		c.skip("%s of each %s, as its CRD changes too", admission, s.Kind)
		return false, nil
	}
	var before *unstructured.Unstructured
	if s.before != nil && s.before.Manifest != nil {
		before = s.applier.AsApplied(s.Object, s.before.Manifest)
	}
	answered, refused := c.try(ctx, s, func(desired *unstructured.Unstructured) model.Write { return s.applier.Write(before, desired, s.live) })
	if refused == nil {
		return answered, nil
	}
	if apierrors.IsNotFound(refused.err) || apierrors.IsAlreadyExists(refused.err) {
		c.skip("what admission says of objects that need one that does not exist yet, such as their namespace")
		return false, nil
	}
	if crd != nil && !c.ArrivesBefore(crd.Object, s.Object) {
		refused.late = crd
	}
	if other, mends := c.mendedByChange(ctx, s, refused); mends {
		c.skip("%s of %s, as %s changes too", admission, s.Ref, other)
		return false, nil
	}
	return true, refused
}

// altersSchema reports whether a CRD asks for anything that the cluster's lacks.
func (c *checker) altersSchema(ctx context.Context, crd *state.Change) bool {
	if crd.Before != nil && crd.Before.Manifest != nil {
		return len(field.Compare(crd.Before.Manifest.Object["spec"], crd.Manifest.Object["spec"])) > 0
	}
	live, _ := c.Cluster.Get(ctx, crd.Ref)
	return live == nil || !covers(live.Object["spec"], crd.Manifest.Object["spec"])
}

// checkCreate validates an object that cannot be tried in its own place, because that is taken or does not exist yet.
// The API server validates a create before it looks for another object of that name.
func (c *checker) checkCreate(ctx context.Context, s *subject) {
	if c.changedCRD(s.Object) != nil {
		return
	}
	place := s.Namespace
	if place != "" {
		if namespace, err := c.Cluster.Get(ctx, state.KindNamespace.Ref("", place)); namespace == nil && err == nil {
			place = metav1.NamespaceDefault
		}
	}
	_, refused := c.try(ctx, s, func(desired *unstructured.Unstructured) model.Write {
		desired.SetNamespace(place)
		return model.Write{Object: desired, Manager: model.KindOf(s.By).Controller}
	})
	// An object that is made anew gives up its own address first.
	if refused == nil || !isValidation(refused.err) || (isTaken(refused.err) && (s.live != nil || !s.liveKnown)) {
		return
	}
	if _, mends := c.mendedByChange(ctx, s, refused); !mends {
		c.refuse(s, refused)
	}
}

// refuse predicts what a dry run has shown, with a fault for each reason, as some may be old.
func (c *checker) refuse(s *subject, refused *refusal) {
	for _, why := range refused.reasons {
		f := c.refused(s.Object, "%s", why)
		if refused.late != nil {
			f = tooLate(f, refused.late, s.Object)
		} else if immutable.MatchString(f.Message) {
			f.Advice = adviceOnImmutable(s)
		}
		c.predict(f)
	}
}
