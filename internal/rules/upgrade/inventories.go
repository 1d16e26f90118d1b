package upgrade

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// FluxAPIs requires that nothing is applied at a version of a Flux API that the target drops.
var FluxAPIs = verdict.Rule[*managed.Set]{
	ID: "upgrade-flux-apis", Check: cause.CRDs,
	Reads: access.ListFlux,
	Judge: check(checker.checkFluxAPIs),
}

// KubernetesAPIs requires that nothing is applied at an API version that the next Kubernetes drops.
var KubernetesAPIs = verdict.Rule[*managed.Set]{
	ID: "upgrade-kubernetes-apis", Check: cause.CRDs,
	Reads: access.ListFlux,
	Judge: check(checker.checkKubernetesAPIs),
}

func (e checker) checkFluxAPIs() {
	dropsAny, crds := false, map[schema.GroupKind]string{}
	for _, api := range e.Registry.FluxAPIs() {
		crds[schema.GroupKind{Group: api.Group(), Kind: api.Kind}] = api.CRD
		dropsAny = dropsAny || slices.ContainsFunc(e.APIs.Value[api.CRD], func(version string) bool { return e.whyGone(api.CRD, version) != "" })
	}
	e.checkInventories(dropsAny, func(api schema.GroupVersionKind) string {
		if crd := crds[api.GroupKind()]; crd != "" {
			return e.whyGone(crd, api.Version)
		}
		return ""
	})
}

func (e checker) checkKubernetesAPIs() {
	if e.kubernetes == nil {
		return
	}
	gone := func(api schema.GroupVersionKind) (profile.Removal, bool) {
		removal, removed := profile.KubernetesRemoval(api)
		return removal, removed && !e.kubernetes.LessThan(removal.In)
	}
	e.checkInventories(true, func(api schema.GroupVersionKind) string {
		removal, removed := gone(api)
		if !removed {
			return ""
		}
		why := "Kubernetes " + profile.Minor(removal.In) + " removes"
		// A replacement may have gone in its turn.
		if _, alsoGone := gone(schema.FromAPIVersionAndKind(removal.Replacement, api.Kind)); removal.Replacement != "" && !alsoGone {
			why += " in favour of " + removal.Replacement
		}
		return why
	})
}

// checkInventories goes by what was applied. The stored objects say nothing of
// that, as the API server converts them.
func (e checker) checkInventories(dropsAny bool, whyGone func(schema.GroupVersionKind) string) {
	var blind []string
	changed := sets.New[model.Ref]()
	for _, c := range ptr.Deref(e.Set.Change, model.Change{}).Objects {
		changed.Insert(c.Subject)
		if api := (model.Entry{Ref: c.Subject, Version: c.Version}).GroupVersionKind(); c.Version != "" && whyGone(api) != "" {
			f := e.About(c.Subject).WithCode(cause.APIRemoved, "%s would apply %s as %s, which %s", c.By, c.Subject, api.GroupVersion(), whyGone(api))
			f.Origin = c.Origin
			e.Add(f)
		}
	}
	for _, o := range e.FluxObjects {
		if o.Remote {
			continue
		}
		if o.Is(model.KindHelmRelease) && o.Inventory == nil && o.Revision != "" {
			blind = append(blind, o.String())
		}
		for _, entry := range o.Entries() {
			api := entry.GroupVersionKind()
			if why := whyGone(api); why != "" && !changed.Has(entry.Ref) {
				f := e.About(entry.Ref).WithCode(cause.APIRemoved, "%s applies %s as %s, which %s", o.Ref, entry.Ref, api.GroupVersion(), why)
				f.Origin = e.Origin(o.Ref)
				e.Add(f)
			}
		}
	}
	f := e.About(e.RunSubject)
	if dropsAny && len(blind) > 0 {
		e.Add(f.WithCode(cause.NotChecked, "%d releases keep no inventory, so the API versions in their charts were not checked", len(blind)).
			WithEvidence(blind...).WithAdvice("A release gets one at its first upgrade under Flux 2.8 or later."))
	}
}
