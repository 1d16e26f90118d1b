// Package live answers the questions about a cluster that come up while a change is
// worked out. Unlike a snapshot, its answers hold whole objects, and are never recorded.
package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Cluster is a state.Cluster.
type Cluster struct {
	client    *kube.Client
	discovery *kube.Discovery

	groups       memo[string, *kube.Kinds]
	capabilities memo[struct{}, state.Capabilities]
	objects      memo[model.Ref, *unstructured.Unstructured]
	lists        memo[model.Ref, []*unstructured.Unstructured]
	reviews      memo[state.Action, bool]
}

// New makes no request.
func New(client *kube.Client, discovery *kube.Discovery) *Cluster {
	return &Cluster{client: client, discovery: discovery}
}

// memo makes each read once, however many ask for it at the same time.
type memo[K comparable, V any] struct{ reads once.Map[K, model.Read[V]] }

func (m *memo[K, V]) get(key K, read func() (V, *model.Error)) (V, *model.Error) {
	answer, _ := m.reads.Get(key, func() (model.Read[V], error) { return model.ReadOf(read()), nil })
	return answer.Value, answer.Err
}

// served calls visit for each version of each kind of a group.
func (c *Cluster) served(ctx context.Context, group string, visit func(runtimeschema.GroupVersionKind, schema.API)) *model.Error {
	kinds, err := c.groups.get(group, func() (*kube.Kinds, *model.Error) {
		kinds := c.discovery.Kinds(ctx, func(name string) bool { return name == group })
		return kinds, kinds.WhyUnknown("")
	})
	if err != nil {
		return err
	}
	for _, found := range kinds.Groups {
		for _, v := range found.Group.Versions {
			for _, r := range found.VersionedResources[v.Version] {
				if !strings.Contains(r.Name, "/") {
					visit(runtimeschema.GroupVersionKind{Group: group, Version: v.Version, Kind: r.Kind},
						schema.API{Resource: runtimeschema.GroupResource{Group: group, Resource: r.Name}, Namespaced: r.Namespaced})
				}
			}
		}
	}
	return nil
}

// API reads only the kind's own group, so that another which is down costs nothing.
func (c *Cluster) API(ctx context.Context, kind runtimeschema.GroupKind) (api *schema.API, _ *model.Error) {
	err := c.served(ctx, kind.Group, func(found runtimeschema.GroupVersionKind, first schema.API) {
		if found.Kind != kind.Kind {
			return
		} else if api == nil {
			api = &first
		}
		api.Versions = append(api.Versions, found.Version)
	})
	return api, err
}

// Capabilities leaves out a group that is down, as Helm does.
func (c *Cluster) Capabilities(ctx context.Context) (state.Capabilities, *model.Error) {
	return c.capabilities.get(struct{}{}, func() (all state.Capabilities, _ *model.Error) {
		info, _, err := kube.Get[version.Info](ctx, c.client, kube.Request{Path: "/version"})
		if err != nil {
			return all, err
		}
		all.KubeVersion = info.GitVersion
		for _, group := range c.discovery.Available() {
			if err := c.served(ctx, group, func(kind runtimeschema.GroupVersionKind, _ schema.API) { all.Kinds = append(all.Kinds, kind) }); err != nil && !state.IsCustom(group) {
				return all, err
			}
		}
		return all, nil
	})
}

func request(verb string, api *schema.API, namespace string) kube.Request {
	return kube.Request{Rule: access.OfAnyKind(verb, api.Resource), Version: api.Versions[0], Namespace: namespace}
}

// trim drops the lists of owned fields, which are most of an object's size, and keeps who owns them.
func trim(object *unstructured.Unstructured) {
	entries, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "managedFields")
	list, _ := entries.([]any)
	for _, entry := range list {
		if fields, isMap := entry.(map[string]any); isMap {
			delete(fields, "fieldsV1")
		}
	}
}

// Get reads an object at its preferred version.
func (c *Cluster) Get(ctx context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	return c.objects.get(ref, func() (*unstructured.Unstructured, *model.Error) {
		api, err := c.API(ctx, state.GroupKind(ref))
		if api == nil || api.Namespaced == (ref.Namespace == "") || !kube.IsAddressable(ref) {
			return nil, err
		}
		r := request("get", api, ref.Namespace)
		r.Name = ref.Name
		object, _, err := kube.Get[unstructured.Unstructured](ctx, c.client, r)
		if err.Has(model.NotFound) {
			return nil, nil
		} else if err == nil {
			trim(object)
		}
		return object, err
	})
}

// List reads objects at their preferred version.
func (c *Cluster) List(ctx context.Context, kind runtimeschema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error) {
	return c.lists.get(model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, func() (all []*unstructured.Unstructured, _ *model.Error) {
		api, err := c.API(ctx, kind)
		if api == nil {
			return nil, err
		}
		_, err = c.client.ListObjects(ctx, request("list", api, namespace), func(item runtime.Object) error {
			object, err := kube.As[unstructured.Unstructured](item)
			if err == nil {
				trim(object)
				all = append(all, object)
			}
			return err
		})
		return slices.Clip(all), err
	})
}

// DryRun sends an object at its own version.
func (c *Cluster) DryRun(ctx context.Context, write model.Write) (model.Refusal, *model.Error) {
	kind := write.Object.GroupVersionKind()
	api, err := c.API(ctx, kind.GroupKind())
	if api == nil {
		return nil, cmp.Or(err, state.ErrNotAsked)
	}
	r := request(write.Verb(), api, write.Object.GetNamespace())
	r.Version = kind.Version
	return c.client.DryRun(ctx, r, write)
}

// Allows asks with an access review.
func (c *Cluster) Allows(ctx context.Context, a state.Action) (bool, *model.Error) {
	return c.reviews.get(a, func() (bool, *model.Error) {
		return c.client.Review(ctx, authorizationv1.SubjectAccessReviewSpec{
			User: model.AccountUser(a.Account.Namespace, a.Account.Name), Groups: model.AccountGroups(a.Account.Namespace),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: a.Namespace, Verb: a.Verb, Group: a.Resource.Group, Resource: a.Resource.Resource, Name: a.Name,
			},
		})
	})
}
