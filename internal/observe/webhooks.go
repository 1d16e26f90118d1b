package observe

import (
	"cmp"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// installKinds are what Flux's own manifests create, directly or through a Deployment.
var installKinds = []string{
	"Namespace", "Service", "ServiceAccount", "ResourceQuota", "Pod", "Deployment.apps", "ReplicaSet.apps",
	"NetworkPolicy.networking.k8s.io", "CustomResourceDefinition.apiextensions.k8s.io",
	"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
	"Kustomization.kustomize.toolkit.fluxcd.io", "GitRepository.source.toolkit.fluxcd.io",
}

// webhookConfiguration is of either kind: a mutating webhook has every field of a validating one.
type webhookConfiguration = admissionv1.ValidatingWebhookConfiguration

type webhook struct {
	evidence.Webhook
	spec admissionv1.ValidatingWebhook
}

// readWebhooks returns the webhooks that fail closed, and whether each can be reached.
func (d *draft) readWebhooks(ctx context.Context) []webhook {
	ctx, cancel := d.client.Briefly(ctx)
	defer cancel()

	var mutating, validating evidence.Read[[][]webhook]
	together(
		func() {
			mutating, _ = list(ctx, d.client, kube.Request{Rule: access.ListMutatingWebhooks, Version: "v1"}, failClosed("MutatingWebhookConfiguration"))
		},
		func() {
			validating, _ = list(ctx, d.client, kube.Request{Rule: access.ListValidatingWebhooks}, failClosed("ValidatingWebhookConfiguration"))
		},
	)
	if d.Webhooks = evidence.ReadOf[[]evidence.Webhook](nil, cmp.Or(mutating.Err, validating.Err)); !d.Webhooks.OK {
		return nil
	}

	webhooks := slices.Concat(slices.Concat(mutating.Value, validating.Value)...)
	var services []evidence.Ref
	for _, w := range webhooks {
		if !slices.Contains(services, w.Service) {
			services = append(services, w.Service)
		}
	}
	reachable := waiters.Each(maxAtOnce, services, func(ref evidence.Ref) evidence.Read[bool] { return d.hasEndpoint(ctx, ref) })
	for i := range webhooks {
		webhooks[i].Reachable = reachable[slices.Index(services, webhooks[i].Service)]
	}
	return webhooks
}

func failClosed(kind string) func(*webhookConfiguration) []webhook {
	return func(configuration *webhookConfiguration) []webhook {
		var found []webhook
		for _, spec := range configuration.Webhooks {
			if target := spec.ClientConfig.Service; target != nil && ptr.Deref(spec.FailurePolicy, admissionv1.Fail) == admissionv1.Fail {
				found = append(found, webhook{spec: spec, Webhook: evidence.Webhook{
					Name:          spec.Name,
					Configuration: evidence.ClusterRef{Kind: kind, Name: configuration.Name},
					Service:       evidence.Ref{Kind: "Service", Namespace: target.Namespace, Name: target.Name},
				}})
			}
		}
		return found
	}
}

func (d *draft) hasEndpoint(ctx context.Context, ref evidence.Ref) evidence.Read[bool] {
	endpoints := d.listEndpoints(ctx, kube.Request{
		Rule: access.ListEndpointSlices, Namespace: ref.Namespace, Query: labelled(discoveryv1.LabelServiceName + "=" + ref.Name),
	})
	if !endpoints.OK || len(endpoints.Value) > 0 {
		return evidence.ReadOf(slices.ContainsFunc(endpoints.Value, func(e evidence.Endpoint) bool { return e.Ready }), endpoints.Err)
	}
	// A Service that is only a DNS name needs no endpoints.
	services, _ := list(ctx, d.client, kube.Request{
		Rule: access.ListServices, Namespace: ref.Namespace, Query: named(ref.Name),
	}, service)
	return evidence.ReadOf(slices.ContainsFunc(services.Value, func(s evidence.Service) bool { return s.External }), services.Err)
}

// keepWebhooks runs once the root has been read, as its inventory is part of what Flux applies.
func (d *draft) keepWebhooks(webhooks []webhook) {
	if len(webhooks) == 0 {
		return
	}
	kinds := installKinds
	if root := d.Root.Value; root != nil {
		kinds = slices.Concat(kinds, root.Kinds)
	}
	fluxLabels := labels.Set{install.LabelPartOf: "flux", "app.kubernetes.io/instance": d.Want.Namespace}
	namespaceLabels := labels.Merge(fluxLabels, labels.Set{corev1.LabelMetadataName: d.Want.Namespace})
	covers := func(w webhook, kinds []string, namespace, object labels.Set) bool {
		return selects(w.spec.NamespaceSelector, namespace) && selects(w.spec.ObjectSelector, object) &&
			slices.ContainsFunc(w.spec.Rules, func(rule admissionv1.RuleWithOperations) bool { return coversAny(rule, kinds) })
	}
	applied := d.appliedKinds()
	for _, w := range webhooks {
		w.CoversFlux = covers(w, kinds, namespaceLabels, fluxLabels)
		for namespace, kinds := range applied {
			// The labels of other namespaces are not read, so a webhook that they must opt in to is not counted.
			w.CoversFlux = w.CoversFlux || covers(w, sets.List(kinds), labels.Set{corev1.LabelMetadataName: namespace}, nil)
		}
		d.Webhooks.Value = append(d.Webhooks.Value, w.Webhook)
	}
}

// appliedKinds returns the kinds in the estate's inventories, by namespace.
func (d *draft) appliedKinds() map[string]sets.Set[string] {
	kinds := map[string]sets.Set[string]{}
	for _, object := range d.Estate.Objects {
		for _, entry := range object.Entries() {
			if kinds[entry.Namespace] == nil {
				kinds[entry.Namespace] = sets.New[string]()
			}
			if kinds[entry.Namespace].Insert(entry.GroupVersionKind().GroupKind().String()); entry.IsWorkload() {
				kinds[entry.Namespace].Insert(evidence.KindPod)
			}
		}
	}
	return kinds
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

func coversAny(rule admissionv1.RuleWithOperations, kinds []string) bool {
	return containsAny(rule.Operations, admissionv1.OperationAll, admissionv1.Create, admissionv1.Update) &&
		slices.ContainsFunc(kinds, func(kind string) bool {
			resource, _ := meta.UnsafeGuessKindToResource(schema.ParseGroupKind(kind).WithVersion(""))
			return containsAny(rule.APIGroups, "*", resource.Group) && containsAny(rule.Resources, "*", "*/*", resource.Resource)
		})
}

func containsAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}
