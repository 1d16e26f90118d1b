package collect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// installResources are what Flux's own manifests create, directly or through a Deployment.
var installResources = []string{
	"namespaces", "services", "serviceaccounts", "resourcequotas", "pods", "deployments.apps", "replicasets.apps",
	"networkpolicies.networking.k8s.io", "customresourcedefinitions.apiextensions.k8s.io",
	"clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io",
	"kustomizations.kustomize.toolkit.fluxcd.io", "gitrepositories.source.toolkit.fluxcd.io",
}

// webhookConfiguration is of either kind: a mutating webhook has every field of a validating one.
type webhookConfiguration = admissionv1.ValidatingWebhookConfiguration

type webhook struct {
	model.Webhook
	spec admissionv1.ValidatingWebhook
}

// readWebhooks returns the webhooks that fail closed, and whether each can be reached.
func (d *draft) readWebhooks(ctx context.Context) []webhook {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()

	var mutating, validating model.Read[[][]webhook]
	together(
		func() {
			mutating, _ = list(ctx, d.client, kube.Request{Rule: access.ListMutatingWebhooks, Version: "v1"}, failClosed("MutatingWebhookConfiguration"))
		},
		func() {
			validating, _ = list(ctx, d.client, kube.Request{Rule: access.ListValidatingWebhooks}, failClosed("ValidatingWebhookConfiguration"))
		},
	)
	if d.Webhooks = model.ReadOf[[]model.Webhook](nil, cmp.Or(mutating.Err, validating.Err)); !d.Webhooks.OK {
		return nil
	}

	webhooks := slices.Concat(slices.Concat(mutating.Value, validating.Value)...)
	var services []model.Ref
	for _, w := range webhooks {
		if !slices.Contains(services, w.Service) {
			services = append(services, w.Service)
		}
	}
	reachable := waiters.Each(maxAtOnce, services, func(ref model.Ref) model.Read[bool] { return d.hasEndpoint(ctx, ref) })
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
				found = append(found, webhook{spec: spec, Webhook: model.Webhook{
					Name:          spec.Name,
					Configuration: model.ClusterRef{Kind: kind, Name: configuration.Name},
					Service:       model.Ref{Kind: "Service", Namespace: target.Namespace, Name: target.Name},
				}})
			}
		}
		return found
	}
}

func (d *draft) hasEndpoint(ctx context.Context, ref model.Ref) model.Read[bool] {
	endpoints := d.listEndpoints(ctx, kube.Request{
		Rule: access.ListEndpointSlices, Namespace: ref.Namespace, Query: labelled(discoveryv1.LabelServiceName + "=" + ref.Name),
	})
	if !endpoints.OK || len(endpoints.Value) > 0 {
		return model.ReadOf(slices.ContainsFunc(endpoints.Value, func(e model.Endpoint) bool { return e.Ready }), endpoints.Err)
	}
	// A Service that is only a DNS name needs no endpoints.
	services, _ := list(ctx, d.client, kube.Request{
		Rule: access.ListServices, Namespace: ref.Namespace, Query: named(ref.Name),
	}, service)
	return model.ReadOf(slices.ContainsFunc(services.Value, func(s model.Service) bool { return s.External }), services.Err)
}

// keepWebhooks runs once the inventories have been read, as they say what Flux applies.
func (d *draft) keepWebhooks(ctx context.Context, webhooks []webhook) {
	fluxLabels := labels.Set{install.LabelPartOf: "flux", "app.kubernetes.io/instance": d.Want.Namespace}
	namespaceLabels := labels.Merge(fluxLabels, labels.Set{corev1.LabelMetadataName: d.Want.Namespace})
	applied := sync.OnceValue(func() map[string][]string { return d.appliedResources(ctx) })
	for _, w := range webhooks {
		covers := func(resources []string, namespace, object labels.Set) bool {
			return selects(w.spec.NamespaceSelector, namespace) && selects(w.spec.ObjectSelector, object) &&
				slices.ContainsFunc(w.spec.Rules, func(rule admissionv1.RuleWithOperations) bool { return coversAny(rule, resources) })
		}
		// What a working webhook covers is not worth a request.
		if !w.Reachable.Value {
			w.CoversFlux = covers(slices.Concat(installResources, applied()[d.Want.Namespace], applied()[""]), namespaceLabels, fluxLabels)
			for namespace, resources := range applied() {
				// The labels of other namespaces are not read, so a webhook that they must opt in to is not counted.
				w.CoversFlux = w.CoversFlux || covers(resources, labels.Set{corev1.LabelMetadataName: namespace}, nil)
			}
		}
		d.Webhooks.Value = append(d.Webhooks.Value, w.Webhook)
	}
}

// appliedResources returns the resources in the inventories, by namespace.
func (d *draft) appliedResources(ctx context.Context) map[string][]string {
	kinds, groups := sets.New[model.Ref](), sets.New[string]()
	for _, object := range append(slices.Clip(d.Objects.Flux), ptr.Deref(d.Root.Value, model.FluxObject{})) {
		for _, entry := range object.Entries() {
			kinds.Insert(model.Ref{Group: entry.Group, Kind: entry.Kind, Namespace: entry.Namespace})
			groups.Insert(entry.Group)
		}
	}
	if d.discovery == nil {
		d.discovery, _ = d.client.Discover(ctx)
	}
	if d.discovery == nil {
		return nil
	}
	served, resources := d.discovery.Kinds(ctx, groups.Has), map[string][]string{}
	for kind := range kinds {
		if mapping := served.Mapping(schema.GroupKind{Group: kind.Group, Kind: kind.Kind}); mapping != nil {
			resources[kind.Namespace] = append(resources[kind.Namespace], mapping.Resource.GroupResource().String())
		}
		if model.KindOf(kind).Family == model.FamilyWorkloads {
			resources[kind.Namespace] = append(resources[kind.Namespace], model.KindPod.Resource)
		}
	}
	return resources
}

func coversAny(rule admissionv1.RuleWithOperations, resources []string) bool {
	return containsAny(rule.Operations, admissionv1.OperationAll, admissionv1.Create, admissionv1.Update) &&
		slices.ContainsFunc(resources, func(name string) bool {
			resource := schema.ParseGroupResource(name)
			return containsAny(rule.APIGroups, "*", resource.Group) && containsAny(rule.Resources, "*", "*/*", resource.Resource)
		})
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

func containsAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}
