package install

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Root names the root Kustomization. It is implied when a flag, the instance or
// the controllers' labels say that there is one, and only a guess otherwise.
func Root(want *expect.Expectations, flux []*Controller, instance *model.Instance) (root model.Ref, implied bool) {
	root = model.KindKustomization.Ref(want.Namespace, want.Namespace)
	switch {
	case want.Sync != "":
		root.Name = want.Sync
		if namespace, name, qualified := strings.Cut(want.Sync, "/"); qualified {
			root.Namespace, root.Name = namespace, name
		}
	case instance != nil && instance.SyncName != "":
		root.Name = instance.SyncName
	case label(flux, labelSyncName) != "":
		root.Namespace, root.Name = cmp.Or(label(flux, labelSyncNamespace), want.Namespace), label(flux, labelSyncName)
		// Labels of any other form than a bootstrap's may be those of a hub, which applies Flux from afar.
		if root.Namespace != want.Namespace || root.Name != want.Namespace {
			return root, want.Revision != "" || want.Reconcile
		}
	default:
		return root, want.Revision != "" || want.Reconcile
	}
	return root, true
}

// SeeksRoot reports whether another Kustomization may be the root, if the one that Root names is not there.
func SeeksRoot(want *expect.Expectations, flux []*Controller, instance *model.Instance) bool {
	_, named := Root(&expect.Expectations{Namespace: want.Namespace, Sync: want.Sync}, flux, instance)
	return !named
}

// RootCandidates returns, the likeliest first, the Kustomizations that no other of them has applied.
func RootCandidates(all []model.FluxObject) []model.FluxObject {
	present := sets.New[model.Ref]()
	for _, k := range all {
		present.Insert(k.Ref)
	}
	candidates := slices.DeleteFunc(all, func(k model.FluxObject) bool {
		return AppliedBy(k.Labels) != k.Ref && present.Has(AppliedBy(k.Labels))
	})
	rank := func(k model.FluxObject) int {
		signs := []bool{AppliedBy(k.Labels) == k.Ref, strings.HasPrefix(k.Labels[labelChart], "flux2-sync-"), k.Ready.Status != model.False && !k.Suspended, true}
		return slices.Index(signs, true)
	}
	slices.SortFunc(candidates, func(a, b model.FluxObject) int { return cmp.Or(rank(a)-rank(b), a.Compare(b.Ref)) })
	return candidates
}

// AppliedBy names the Kustomization or HelmRelease that an object's labels say applied it, or nothing.
func AppliedBy(labels map[string]string) model.Ref {
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		return model.KindHelmRelease.Ref(labels["helm.toolkit.fluxcd.io/namespace"], name)
	}
	if labels[labelSyncName] == "" {
		return model.Ref{}
	}
	return model.KindKustomization.Ref(labels[labelSyncNamespace], labels[labelSyncName])
}
