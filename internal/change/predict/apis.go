package predict

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func serves(api *schema.API, object *unstructured.Unstructured) bool {
	return api != nil && slices.Contains(api.Versions, object.GroupVersionKind().Version)
}

// changedCRD returns the change to an object's CRD, or nil.
func (c *checker) changedCRD(o *state.Object) *state.Change {
	if crd := c.To.CRDs[state.GroupKind(o.Ref)]; crd != nil {
		return c.Change(crd.Ref)
	}
	return nil
}

// checkAPI reports whether the object's API will be served when it is applied, and takes it as it is addressed.
func (c *checker) checkAPI(ctx context.Context, o *state.Object) bool {
	kind := o.Manifest.GroupVersionKind()
	today, unknown := c.Cluster.API(ctx, kind.GroupKind())
	api, err := c.To.API(ctx, kind.GroupKind())
	if !c.require(err) {
		return err == state.ErrNotAsked
	}
	f := c.stopping(c.fault(cause.APINotServed, o.Ref, "%s is written as %s, which would not be served", o.Ref, kind.GroupVersion()), o.By)
	f.Origin, f.Title, f.Advice = o.File, "its API would not be served", "Correct its apiVersion and kind, or add the CRD."
	crd := c.changedCRD(o)
	if serves(api, o.Manifest) {
		// Helm looks up every kind of a release before it applies any of its templates.
		withOwnCRD := crd != nil && crd.By == o.By && o.By.Is(model.KindHelmRelease) && !crd.FromCRDs && !crd.Hook && !o.Hook && unknown == nil
		switch {
		case crd != nil && !serves(today, o.Manifest) && (withOwnCRD || !c.ArrivesBefore(crd.Object, o)):
			f = tooLate(f, crd, o)
		case api.Namespaced && o.Namespace == "":
			f = c.refused(o, "it has no namespace")
			f.Advice = "Give it one, or set the Kustomization's targetNamespace."
		default:
			return true
		}
		c.predict(f)
		return false
	}
	if api != nil && len(api.Versions) > 0 {
		f.Advice = "Move it to a version that is served: " + strings.Join(api.Versions, ", ") + "."
	}
	switch removal, removed := profile.KubernetesRemoval(kind); {
	case serves(today, o.Manifest):
		f.Missing = state.KindCRD.Ref("", today.Resource.String())
		f.Code, f.Evidence = cause.APIRemoved.Name, append(f.Evidence, f.Missing.String()+" would stop serving it")
	case removed:
		f.Code, f.Evidence = cause.APIRemoved.Name, append(f.Evidence, "Kubernetes "+profile.Minor(removal.In)+" removed it")
	case crd == nil && state.IsCustom(o.Group):
		// Only the group of the missing CRD is known.
		f = c.unlessProvided(f, state.KindCRD.Ref("", o.Group), o.By)
	}
	c.predict(f)
	return false
}
