package predict

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

func (p *predictor) findCRDs() {
	for _, r := range p.Pruned {
		if r.Is(change.KindCRD) && r.Live != nil {
			p.crds[change.DefinedKind(r.Live)] = r.Ref
		}
	}
	for _, o := range p.changed {
		if o.Is(change.KindCRD) {
			p.crds[change.DefinedKind(o.Manifest)] = o.Ref
		}
	}
}

// apiAfter returns how a kind will be served, or nil. It is checkAPI that reports a failed discovery.
func (p *predictor) apiAfter(ctx context.Context, kind schema.GroupKind) *change.API {
	crd, changes := p.crds[kind]
	if !changes {
		today, _ := p.cluster.API(ctx, kind)
		return today
	} else if p.Applied[crd] == nil {
		return nil
	}
	manifest := p.Applied[crd].Manifest
	api := &change.API{Resource: schema.ParseGroupResource(crd.Name), Namespaced: change.String(manifest, "spec", "scope") != string(apiextensionsv1.ClusterScoped)}
	type version struct {
		Name   string
		Served bool
	}
	for _, v := range change.Field[[]version](manifest, "spec", "versions") {
		if v.Served {
			api.Versions = append(api.Versions, v.Name)
		}
	}
	return api
}

func serves(api *change.API, object *unstructured.Unstructured) bool {
	return api != nil && slices.Contains(api.Versions, object.GroupVersionKind().Version)
}

// checkAPI reports whether the object's API will be served, and takes it as it is addressed.
func (p *predictor) checkAPI(ctx context.Context, o *change.Object) bool {
	kind := o.Manifest.GroupVersionKind()
	today, err := p.cluster.API(ctx, kind.GroupKind())
	if !p.Require(err) {
		return false
	}
	api := p.apiAfter(ctx, kind.GroupKind())
	if serves(api, o.Manifest) {
		if api.Namespaced && o.Namespace == "" {
			f := p.refused(o, "it has no namespace")
			f.Advice, f.Old = "Give it one, or set the Kustomization's targetNamespace.", o.Before() != nil
			p.Predict(f)
			return false
		}
		return true
	}

	f := p.fault(cause.APINotServed, o.Ref, "%s is written as %s, which would not be served", o.Ref, kind.GroupVersion())
	f.Origin, f.Evidence = o.File, p.wouldStop(o.Owner())
	f.Title, f.Advice = "its API would not be served", "Correct its apiVersion and kind, or add the CRD."
	f.Old = !serves(today, o.Manifest) && o.Before() != nil && o.Before().Manifest.GroupVersionKind() == kind
	if api != nil && len(api.Versions) > 0 {
		f.Advice = "Move it to a version that is served: " + strings.Join(api.Versions, ", ") + "."
	}
	removal, removed := profile.KubernetesRemoval(kind)
	switch crd, changes := p.crds[kind.GroupKind()]; {
	case changes:
		if f.Missing = crd; serves(today, o.Manifest) {
			f.Code, f.Evidence = cause.APIRemoved.Name, append(f.Evidence, crd.String()+" would stop serving it")
		}
	case removed:
		f.Code, f.Evidence = cause.APIRemoved.Name, append(f.Evidence, "Kubernetes "+profile.Minor(removal.In)+" removed it")
	case isCustom(o.Ref):
		// Only the group of the missing CRD is known.
		f = p.unlessProvided(f, change.KindCRD.Ref("", o.Group), o.Owner())
	}
	p.Predict(f)
	return false
}
