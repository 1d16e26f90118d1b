// Package live answers the questions about a cluster that come up while a change is
// worked out. Unlike a snapshot, its answers hold whole objects, and are never recorded.
package live

import (
	"context"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/predict"
)

// Cluster is a predict.Cluster.
type Cluster struct {
	client    *kube.Client
	discovery *kube.Discovery

	groups  memo[string, *kube.Kinds]
	objects memo[model.Ref, *unstructured.Unstructured]
	lists   memo[model.Ref, []*unstructured.Unstructured]
	reviews memo[predict.Action, bool]
}

// New makes no request.
func New(client *kube.Client, discovery *kube.Discovery) *Cluster {
	return &Cluster{client: client, discovery: discovery}
}

// memo makes each read once, however many ask for it at the same time.
type memo[K comparable, V any] struct{ reads sync.Map }

func (m *memo[K, V]) get(key K, read func() (V, *model.Error)) (V, *model.Error) {
	once, _ := m.reads.LoadOrStore(key, sync.OnceValue(func() model.Read[V] { return model.ReadOf(read()) }))
	answer := once.(func() model.Read[V])()
	return answer.Value, answer.Err
}

// API reads only the kind's own group, so that another which is down costs nothing.
func (c *Cluster) API(ctx context.Context, kind schema.GroupKind) (api *change.API, _ *model.Error) {
	kinds, err := c.groups.get(kind.Group, func() (*kube.Kinds, *model.Error) {
		kinds := c.discovery.Kinds(ctx, func(group string) bool { return group == kind.Group })
		return kinds, kinds.WhyUnknown("")
	})
	if err != nil {
		return nil, err
	}
	for _, group := range kinds.Groups {
		for _, v := range group.Group.Versions {
			for _, r := range group.VersionedResources[v.Version] {
				if r.Kind != kind.Kind || strings.Contains(r.Name, "/") {
					continue
				}
				if api == nil {
					api = &change.API{Resource: schema.GroupResource{Group: kind.Group, Resource: r.Name}, Namespaced: r.Namespaced}
				}
				api.Versions = append(api.Versions, v.Version)
			}
		}
	}
	return api, nil
}

func request(verb string, api *change.API, namespace string) kube.Request {
	return kube.Request{Rule: access.OfAnyKind(verb, api.Resource), Version: api.Versions[0], Namespace: namespace}
}

// Get reads an object at its preferred version.
func (c *Cluster) Get(ctx context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	return c.objects.get(ref, func() (*unstructured.Unstructured, *model.Error) {
		api, err := c.API(ctx, change.GroupKind(ref))
		if api == nil || api.Namespaced == (ref.Namespace == "") {
			return nil, err
		}
		r := request("get", api, ref.Namespace)
		r.Name = ref.Name
		object, _, err := kube.Get[unstructured.Unstructured](ctx, c.client, r)
		if err.Has(model.NotFound) {
			return nil, nil
		} else if err == nil {
			object.SetManagedFields(nil)
		}
		return object, err
	})
}

// List reads objects at their preferred version.
func (c *Cluster) List(ctx context.Context, kind schema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error) {
	return c.lists.get(model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, func() (all []*unstructured.Unstructured, _ *model.Error) {
		api, err := c.API(ctx, kind)
		if api == nil {
			return nil, err
		}
		_, err = c.client.ListObjects(ctx, request("list", api, namespace), func(item runtime.Object) error {
			object, err := kube.As[unstructured.Unstructured](item)
			if err == nil {
				object.SetManagedFields(nil)
				all = append(all, object)
			}
			return err
		})
		return slices.Clip(all), err
	})
}

// DryRun sends an object at its own version, under the name by which Flux owns its fields.
func (c *Cluster) DryRun(ctx context.Context, verb string, object *unstructured.Unstructured) (model.Refusal, *model.Error) {
	kind := object.GroupVersionKind()
	api, err := c.API(ctx, kind.GroupKind())
	if api == nil {
		return nil, err
	}
	r := request(verb, api, object.GetNamespace())
	r.Version = kind.Version
	return c.client.DryRun(ctx, r, object, profile.KustomizeController)
}

// Allows asks with an access review.
func (c *Cluster) Allows(ctx context.Context, a predict.Action) (bool, *model.Error) {
	return c.reviews.get(a, func() (bool, *model.Error) {
		return c.client.Review(ctx, authorizationv1.SubjectAccessReviewSpec{
			User: model.AccountUser(a.Account.Namespace, a.Account.Name), Groups: model.AccountGroups(a.Account.Namespace),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: a.Namespace, Verb: a.Verb, Group: a.Resource.Group, Resource: a.Resource.Resource, Name: a.Name,
			},
		})
	})
}
