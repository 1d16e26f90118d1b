// Package access names the kinds of request that a run can make. Rules declare
// which they need, and both the reads and the rbac command go by that.
package access

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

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
	// Reconcile asks the root and its source to reconcile.
	Reconcile
	// Managed covers Flux's objects and the workloads of all namespaces.
	Managed

	// Discovered is for the kinds that only the cluster or the user can name.
	Discovered

	// ReconcileAll is that write on any of Flux's objects.
	ReconcileAll

	// Notify hands verdicts to notification-controller.
	Notify

	// Artifacts fetches the files of every source through the API server.
	Artifacts

	clusterWide = ClusterReads | Managed | Discovered | ReconcileAll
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

const admissionGroup = "admissionregistration.k8s.io"

// The rules.
var (
	ListDeployments     = rule("list", "apps", "deployments", Basic|ClusterReads|Managed)
	ListReplicaSets     = rule("list", "apps", "replicasets", Basic|ClusterReads|Managed)
	ListStatefulSets    = rule("list", "apps", "statefulsets", ClusterReads|Managed)
	ListDaemonSets      = rule("list", "apps", "daemonsets", ClusterReads|Managed)
	ListPods            = rule("list", "", "pods", Basic|ClusterReads|Managed)
	ListServices        = rule("list", "", "services", Basic|ClusterReads|Managed)
	ListServiceAccounts = rule("list", "", "serviceaccounts", Basic)
	ListEvents          = rule("list", "", "events", Basic|ClusterReads|Managed)
	ListEndpointSlices  = rule("list", "discovery.k8s.io", "endpointslices", Basic|ClusterReads|Managed)
	ListLeases          = rule("list", "coordination.k8s.io", "leases", Basic|ClusterReads)
	ListNetworkPolicies = rule("list", "networking.k8s.io", "networkpolicies", Basic)
	GetLog              = rule("get", "", "pods/log", Basic)

	GetProxy = rule("get", "", "pods/proxy", LiveProbes)
	// A WebSocket starts with a GET, and SPDY with a POST.
	GetPortForward    = rule("get", "", "pods/portforward", LiveProbes)
	CreatePortForward = rule("create", "", "pods/portforward", LiveProbes)

	// CreateServiceProxy posts an event to notification-controller.
	CreateServiceProxy = rule("create", "", "services/proxy", Notify)
	// GetServiceProxy fetches an artifact.
	GetServiceProxy = rule("get", "", "services/proxy", Artifacts)

	// GetNamespace tells one cluster from another, by the UID of kube-system.
	GetNamespace     = rule("get", "", "namespaces", Managed)
	GetNode          = rule("get", "", "nodes", ClusterReads|Managed)
	GetLease         = rule("get", "coordination.k8s.io", "leases", ClusterReads)
	GetConfigMapLock = rule("get", "", "configmaps", ClusterReads)
	// GetValues dates the ConfigMaps that hold values. Only their metadata is asked for.
	GetValues               = rule("get", "", "configmaps", Managed)
	ListStorageClasses      = rule("list", "storage.k8s.io", "storageclasses", Managed)
	GetCRD                  = rule("get", "apiextensions.k8s.io", "customresourcedefinitions", ClusterReads)
	ListClusterRoles        = rule("list", rbacv1.GroupName, "clusterroles", ClusterReads)
	ListClusterRoleBindings = rule("list", rbacv1.GroupName, "clusterrolebindings", ClusterReads)
	// A review is a question to the authorizer, and stores nothing.
	CreateReview           = rule("create", "authorization.k8s.io", "subjectaccessreviews", ClusterReads)
	ListAPIServices        = rule("list", "apiregistration.k8s.io", "apiservices", ClusterReads)
	ListMutatingWebhooks   = rule("list", admissionGroup, "mutatingwebhookconfigurations", ClusterReads)
	ListValidatingWebhooks = rule("list", admissionGroup, "validatingwebhookconfigurations", ClusterReads)
)

func rule(verb, group, resource string, grants Grant) Rule {
	return Rule{Verb: verb, Group: group, Resource: resource, Grants: grants}
}

// GroupResource is the rule's resource.
func (r Rule) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// In is the rule's use in a namespace, or cluster-wide if that is empty.
func (r Rule) In(namespace string) model.Request {
	return model.Request{Verb: r.Verb, Resource: r.GroupResource(), Namespace: namespace}
}

// Plan is the requests that a run may make.
type Plan = sets.Set[Rule]

// Allows reports whether a plan has a rule, or the wildcard that it is an instance of. None allows a Secret.
func Allows(plan Plan, r Rule) bool {
	for declared := range plan {
		if declared.Verb == r.Verb && (declared.GroupResource() == r.GroupResource() || (declared.Resource == "*" && r.Grants == Discovered)) {
			return r.GroupResource() != corev1.Resource("secrets")
		}
	}
	return false
}
