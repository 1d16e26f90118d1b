package install

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// Root names the root Kustomization. It is implied when a flag, the instance or
// the controllers' labels say that there is one, and only a guess otherwise.
func Root(want *snapshot.Expectations, flux []*Controller, instance *snapshot.Instance) (root evidence.Ref, implied bool) {
	root = evidence.Ref{Kind: "Kustomization", Namespace: want.Namespace, Name: want.Namespace}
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
func SeeksRoot(want *snapshot.Expectations, flux []*Controller, instance *snapshot.Instance) bool {
	_, named := Root(&snapshot.Expectations{Namespace: want.Namespace, Sync: want.Sync}, flux, instance)
	return !named
}

// RootCandidates returns, the likeliest first, the Kustomizations that no other of them has applied.
func RootCandidates(all []snapshot.SyncObject) []snapshot.SyncObject {
	present := sets.New[evidence.Ref]()
	for _, k := range all {
		present.Insert(k.Ref)
	}
	candidates := slices.DeleteFunc(all, func(k snapshot.SyncObject) bool {
		return AppliedBy(k.Labels) != k.Ref && present.Has(AppliedBy(k.Labels))
	})
	rank := func(k snapshot.SyncObject) int {
		signs := []bool{AppliedBy(k.Labels) == k.Ref, strings.HasPrefix(k.Labels[labelChart], "flux2-sync-"), k.Ready.Status != snapshot.False && !k.Suspended, true}
		return slices.Index(signs, true)
	}
	slices.SortFunc(candidates, func(a, b snapshot.SyncObject) int { return cmp.Or(rank(a)-rank(b), a.Compare(b.Ref)) })
	return candidates
}

// AppliedBy names the Kustomization or HelmRelease that an object's labels say applied it, or nothing.
func AppliedBy(labels map[string]string) evidence.Ref {
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		return evidence.Ref{Kind: fluxapi.HelmRelease, Namespace: labels["helm.toolkit.fluxcd.io/namespace"], Name: name}
	}
	if labels[labelSyncName] == "" {
		return evidence.Ref{}
	}
	return evidence.Ref{Kind: fluxapi.Kustomization, Namespace: labels[labelSyncNamespace], Name: labels[labelSyncName]}
}
