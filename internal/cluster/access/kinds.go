package access

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The rules that follow from the table of kinds.
var (
	// ListPodsAndOwners find a Deployment's pods.
	ListPodsAndOwners = []Rule{ListDeployments, ListReplicaSets, ListPods}
	// GetInstance reads the Flux Operator's FluxInstance.
	GetInstance = rule("get", "fluxcd.controlplane.io", "fluxinstances", Basic)
	// ListRoots finds a root that nothing names.
	ListRoots = rule("list", model.KindKustomization.Group, model.KindKustomization.Resource, Basic)
	// GetSync read a root sync, and PatchSync ask it to reconcile.
	GetSync   = each(model.SyncKinds, Get)
	PatchSync = each(slices.DeleteFunc(slices.Clone(model.SyncKinds), func(k *model.Kind) bool { return k.Controller == "" }), Patch)
	// ListFlux read all of Flux's objects, and ListApplied the other kinds that --managed judges.
	ListFlux    = each(model.KindsWhere((*model.Kind).IsFlux), List)
	ListApplied = each(model.KindsWhere(func(k *model.Kind) bool { return k.Family != "" && !k.IsFlux() }), List)
	// PatchFlux ask any of Flux's objects to reconcile.
	PatchFlux = each(model.KindsWhere(func(k *model.Kind) bool { return k.Controller != "" }), func(k *model.Kind) Rule {
		return rule("patch", k.Group, k.Resource, ReconcileAll)
	})
	// ListAny and GetAny stand for every kind but Secrets.
	ListAny = OfAnyKind("list", schema.GroupResource{Group: "*", Resource: "*"})
	GetAny  = OfAnyKind("get", schema.GroupResource{Group: "*", Resource: "*"})
)

// Get reads one object of a root sync.
func Get(k *model.Kind) Rule { return rule("get", k.Group, k.Resource, Basic) }

// Patch asks an object to reconcile.
func Patch(k *model.Kind) Rule { return rule("patch", k.Group, k.Resource, Reconcile) }

// List reads all objects of a kind. A preflight needs that of Flux's kinds too.
func List(k *model.Kind) Rule {
	if k.IsFlux() {
		return rule("list", k.Group, k.Resource, Managed|ClusterReads)
	}
	return rule("list", k.Group, k.Resource, Managed)
}

// OfAnyKind is an instance of ListAny or GetAny.
func OfAnyKind(verb string, resource schema.GroupResource) Rule {
	return rule(verb, resource.Group, resource.Resource, Discovered)
}

func each(kinds []*model.Kind, rule func(*model.Kind) Rule) (rules []Rule) {
	for _, kind := range kinds {
		rules = append(rules, rule(kind))
	}
	return rules
}
