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

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const admission = "what admission and full validation say"

var (
	// notTheObject matches refusals that are about the caller, the dry run or the state of a webhook.
	notTheObject = regexp.MustCompile(`attempting to grant RBAC permissions|must have cluster-admin privileges|does not support dry run|failed calling webhook|conversion webhook for`)
	immutable    = regexp.MustCompile(`immutable|cannot change roleRef|may not change once set|updates to .* are forbidden`)
	quotedName   = regexp.MustCompile(`["']([a-z0-9][a-z0-9.:-]*)["']|(?:exceeded|failed) quota: ([a-z0-9.-]+)`)
)

// send makes a dry run if the caller wants and may. answered is false if it says nothing of the object.
func (p *predictor) send(ctx context.Context, verb string, object *unstructured.Unstructured) (answered bool, refusal error) {
	if p.dryRun == expect.DryRunClient {
		p.Skip("%s, as --dry-run is client", admission)
		return false, nil
	} else if change.RefOf(object).Is(change.KindSecret) {
		return false, nil
	}
	refusal, err := p.cluster.DryRun(ctx, verb, object)
	if p.dryRun == expect.DryRunServer {
		answered = p.Require(err)
	} else {
		answered = p.Optional(admission, err)
	}
	if refusal != nil && notTheObject.MatchString(refusal.Error()) {
		p.Skip("%s of %s: %s", admission, change.RefOf(object), notTheObject.FindString(refusal.Error()))
		return false, nil
	}
	return answered, refusal
}

// tryApply asks today's API server, so it leaves unanswered what hangs on another part of the change.
func (p *predictor) tryApply(ctx context.Context, o *change.Object, desired *unstructured.Unstructured) (answered bool, refusal error) {
	if crd, changes := p.crds[change.GroupKind(o.Ref)]; changes && !p.isAsApplied(ctx, crd) {
		p.Skip("%s of each %s, as its CRD changes too", admission, o.Kind)
		return false, nil
	}
	if answered, refusal = p.send(ctx, "patch", desired); refusal == nil {
		return answered, nil
	}
	if apierrors.IsNotFound(refusal) {
		p.Skip("what admission says of objects that need one that does not exist yet, such as their namespace")
		return false, nil
	}
	if other, blamed := p.blamedOnChange(o, refusal); blamed {
		p.Skip("%s of %s, as %s changes too", admission, o.Ref, other)
		return false, nil
	}
	return true, refusal
}

// isAsApplied reports whether a CRD counts as changed only because the clone lacks the applied commit.
func (p *predictor) isAsApplied(ctx context.Context, crd model.Ref) bool {
	o := p.Applied[crd]
	if o == nil || !o.Change.BeforeUnknown {
		return false
	}
	live, _ := p.cluster.Get(ctx, crd)
	return live != nil && covers(live.Object["spec"], o.Manifest.Object["spec"])
}

// blamedOnChange finds a policy, a quota or another object that a refusal names, and that the change alters.
func (p *predictor) blamedOnChange(o *change.Object, refusal error) (model.Ref, bool) {
	message := refusal.Error()
	if apierrors.IsInvalid(refusal) && !model.DeniedByAdmission(message) {
		return model.Ref{}, false
	}
	var names []string
	for _, match := range quotedName.FindAllStringSubmatch(message, -1) {
		names = append(names, match[1]+match[2])
	}
	named := func(ref model.Ref) bool {
		// Policy engines name their policies in words of their own.
		isPolicy := strings.Contains(ref.Kind, "Policy") || strings.HasSuffix(ref.Group, "gatekeeper.sh")
		return ref.Name != o.Name && (slices.Contains(names, ref.Name) || (isPolicy && strings.Contains(message, ref.Name)))
	}
	for _, other := range p.changed {
		if named(other.Ref) && !other.Change.BeforeUnknown {
			return other.Ref, true
		}
	}
	for _, r := range change.Sorted(p.Pruned) {
		if named(r.Ref) {
			return r.Ref, true
		}
	}
	return model.Ref{}, false
}

// checkCreate validates an object that cannot be tried in its own place, because that is taken or does not exist yet.
// The API server validates a create before it looks for another object of that name.
func (p *predictor) checkCreate(ctx context.Context, o *change.Object, desired *unstructured.Unstructured) {
	if _, changes := p.crds[change.GroupKind(o.Ref)]; changes {
		return
	}
	if o.Namespace != "" {
		if namespace, err := p.cluster.Get(ctx, change.KindNamespace.Ref("", o.Namespace)); namespace == nil && err == nil {
			desired = desired.DeepCopy()
			desired.SetNamespace(metav1.NamespaceDefault)
		}
	}
	_, refusal := p.send(ctx, "create", desired)
	if apierrors.IsInvalid(refusal) && !model.DeniedByAdmission(refusal.Error()) && !strings.Contains(refusal.Error(), "already allocated") {
		p.Predict(p.refused(o, "%s", reasonOf(refusal)))
	}
}

// refuseAs predicts what a dry run has shown.
func (p *predictor) refuseAs(ctx context.Context, o *change.Object, refusal error) {
	f := p.refused(o, "%s", reasonOf(refusal))
	if immutable.MatchString(f.Message) {
		f.Advice = immutableAdvice
	}
	if before := o.Before(); before != nil && before.Exact() {
		_, earlier := p.send(ctx, "patch", asApplied(o, before))
		f.Old = earlier != nil && reasonOf(earlier) == reasonOf(refusal)
	}
	p.Predict(f)
}

// reasonOf prefers the causes of a refusal, which do not repeat the object's name.
func reasonOf(refusal error) string {
	status, ok := errors.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || status.Status().Details == nil || len(status.Status().Details.Causes) == 0 {
		return text.Clean(refusal.Error())
	}
	var reasons []string
	for _, c := range status.Status().Details.Causes {
		reasons = append(reasons, text.Clean(strings.TrimPrefix(c.Field+": "+c.Message, ": ")))
	}
	return strings.Join(reasons, "; ")
}
