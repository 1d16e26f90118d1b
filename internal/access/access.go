// Package access lists every right that a run uses. Requests are built from
// these rules, and so are the roles that the rbac command prints.
package access

import "strings"

// Grant is a set of rules that a user grants or withholds as one.
type Grant int

// The grants.
const (
	// Basic is enough for a pass and for most diagnosis, within Flux's namespace.
	Basic Grant = 1 << iota
	// LiveProbes lets the caller reach any port of the pods, artifacts included.
	LiveProbes
	// ClusterReads covers nodes, CRDs, webhooks and add-ons.
	ClusterReads
	// Reconcile is the one write.
	Reconcile
)

// Rule is one verb on one resource.
type Rule struct {
	Verb  string
	Group string
	// Resource may carry a subresource, as in pods/log.
	Resource string
	// Grants are the grants that include the rule.
	Grants Grant
}

const (
	sourceGroup    = "source.toolkit.fluxcd.io"
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// The rules.
var (
	ListDeployments     = rule("list", "apps", "deployments", Basic|ClusterReads)
	ListReplicaSets     = rule("list", "apps", "replicasets", Basic|ClusterReads)
	ListPods            = rule("list", "", "pods", Basic|ClusterReads)
	ListServices        = rule("list", "", "services", Basic|ClusterReads)
	ListEvents          = rule("list", "", "events", Basic|ClusterReads)
	ListEndpointSlices  = rule("list", "discovery.k8s.io", "endpointslices", Basic|ClusterReads)
	ListLeases          = rule("list", "coordination.k8s.io", "leases", Basic)
	ListNetworkPolicies = rule("list", "networking.k8s.io", "networkpolicies", Basic)
	GetLog              = rule("get", "", "pods/log", Basic)
	GetFluxInstance     = rule("get", "fluxcd.controlplane.io", "fluxinstances", Basic)

	GetProxy = rule("get", "", "pods/proxy", LiveProbes)
	// A WebSocket starts with a GET, and SPDY with a POST.
	GetPortForward    = rule("get", "", "pods/portforward", LiveProbes)
	CreatePortForward = rule("create", "", "pods/portforward", LiveProbes)

	GetNode                = rule("get", "", "nodes", ClusterReads)
	GetLease               = rule("get", "coordination.k8s.io", "leases", ClusterReads)
	GetConfigMapLock       = rule("get", "", "configmaps", ClusterReads)
	GetCRD                 = rule("get", "apiextensions.k8s.io", "customresourcedefinitions", ClusterReads)
	ListMutatingWebhooks   = rule("list", admissionGroup, "mutatingwebhookconfigurations", ClusterReads)
	ListValidatingWebhooks = rule("list", admissionGroup, "validatingwebhookconfigurations", ClusterReads)

	// SyncKinds holds the rules for each kind that a root sync can be made of.
	SyncKinds = map[string]SyncKind{
		"Kustomization":    syncKind(kustomizeGroup, "kustomizations"),
		"GitRepository":    syncKind(sourceGroup, "gitrepositories"),
		"OCIRepository":    syncKind(sourceGroup, "ocirepositories"),
		"Bucket":           syncKind(sourceGroup, "buckets"),
		"ExternalArtifact": {Get: rule("get", sourceGroup, "externalartifacts", Basic)},
	}
)

// SyncKind is how a kind is read, and how it is asked to reconcile if it can be.
type SyncKind struct{ Get, Patch Rule }

var all []Rule

func rule(verb, group, resource string, grants Grant) Rule {
	r := Rule{Verb: verb, Group: group, Resource: resource, Grants: grants}
	all = append(all, r)
	return r
}

func syncKind(group, resource string) SyncKind {
	return SyncKind{Get: rule("get", group, resource, Basic), Patch: rule("patch", group, resource, Reconcile)}
}

// Qualified returns the resource as kubectl names it, such as deployments.apps.
func (r Rule) Qualified() string { return strings.TrimSuffix(r.Resource+"."+r.Group, ".") }

// In describes the rule's use in a namespace, or cluster-wide if that is empty.
func (r Rule) In(namespace string) string {
	if namespace == "" {
		return r.Verb + " " + r.Qualified() + " cluster-wide"
	}
	return r.Verb + " " + r.Qualified() + " in " + namespace
}
