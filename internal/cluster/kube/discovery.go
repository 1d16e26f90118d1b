package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const maxGroupsAtOnce = 16

// Discovery is one reading of which APIs are served. It is client-go's, but for the requests:
// that client asks in turn, and for every group, so one that is down would cost each reading its timeout.
type Discovery struct {
	client *Client
	groups []metav1.APIGroup
	// resources is empty before Kubernetes 1.27, and never has the core group.
	resources map[schema.GroupVersion]*metav1.APIResourceList
}

// Discover makes one request.
func (c *Client) Discover(ctx context.Context) (*Discovery, *model.Error) {
	r := Request{Path: "/apis", Accept: discovery.AcceptV2 + "," + discovery.AcceptV1}
	document, _, err := Get[struct {
		apidiscoveryv2.APIGroupDiscoveryList
		Groups []metav1.APIGroup `json:"groups"`
	}](ctx, c, r)
	if err == nil && !strings.HasPrefix(document.Kind, "APIGroup") {
		err = r.fail(model.Failed, "the reply is not a discovery document")
	}
	if err != nil {
		return nil, err
	}
	groups, resources, _ := discovery.SplitGroupsAndResources(document.APIGroupDiscoveryList)
	v1 := metav1.GroupVersionForDiscovery{GroupVersion: "v1", Version: "v1"}
	core := []metav1.APIGroup{{Versions: []metav1.GroupVersionForDiscovery{v1}, PreferredVersion: v1}}
	return &Discovery{client: c, groups: slices.Concat(core, groups.Groups, document.Groups), resources: resources}, nil
}

// Available returns the names of the groups, less those that the API server says are down.
func (d *Discovery) Available() (groups []string) {
	for _, group := range d.groups {
		down := func(v metav1.GroupVersionForDiscovery) bool {
			return d.resources[schema.GroupVersion{Group: group.Name, Version: v.Version}] == nil
		}
		if group.Name == "" || len(d.resources) == 0 || !slices.ContainsFunc(group.Versions, down) {
			groups = append(groups, group.Name)
		}
	}
	return groups
}

// Kinds is the kinds of some API groups.
type Kinds struct {
	Groups []*restmapper.APIGroupResources
	// Failed has the groups that could not be read.
	Failed map[string]*model.Error

	mapper func() meta.RESTMapper
}

// Kinds reads, of the wanted groups, those that Discover's reply left out.
func (d *Discovery) Kinds(ctx context.Context, wanted func(group string) bool) *Kinds {
	k := &Kinds{Failed: map[string]*model.Error{}}
	groups := slices.DeleteFunc(slices.Clone(d.groups), func(group metav1.APIGroup) bool { return !wanted(group.Name) })
	for i, read := range waiters.Each(maxGroupsAtOnce, groups, func(group metav1.APIGroup) model.Read[*restmapper.APIGroupResources] { return d.read(ctx, group) }) {
		if read.OK {
			k.Groups = append(k.Groups, read.Value)
		} else {
			k.Failed[groups[i].Name] = read.Err
		}
	}
	k.mapper = sync.OnceValue(func() meta.RESTMapper {
		return restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(k.Groups), shortNames{groups: k.Groups}, nil)
	})
	return k
}

func (d *Discovery) read(ctx context.Context, group metav1.APIGroup) model.Read[*restmapper.APIGroupResources] {
	found := &restmapper.APIGroupResources{Group: group, VersionedResources: map[string][]metav1.APIResource{}}
	for _, v := range group.Versions {
		list := d.resources[schema.GroupVersion{Group: group.Name, Version: v.Version}]
		if list == nil {
			var err *model.Error
			if list, _, err = Get[metav1.APIResourceList](ctx, d.client, Request{Path: apiPath(group.Name, v.Version)}); err.Has(model.NotFound) {
				continue
			} else if err != nil {
				return model.ReadOf(found, err)
			}
		}
		found.VersionedResources[v.Version] = list.APIResources
	}
	return model.ReadOf(found, nil)
}

// shortNames gives client-go's expander what has been read already, by the one method that it calls.
type shortNames struct {
	discovery.DiscoveryInterface
	groups []*restmapper.APIGroupResources
}

func (s shortNames) ServerGroupsAndResources() (_ []*metav1.APIGroup, lists []*metav1.APIResourceList, _ error) {
	for _, group := range s.groups {
		for _, v := range group.Group.Versions {
			lists = append(lists, &metav1.APIResourceList{GroupVersion: v.GroupVersion, APIResources: group.VersionedResources[v.Version]})
		}
	}
	return nil, lists, nil
}

// Find resolves a resource or a kind as kubectl does, to its preferred version. It returns nil if there is none.
func (k *Kinds) Find(typed string) *meta.RESTMapping {
	var candidates []schema.GroupKind
	versioned, resource := schema.ParseResourceArg(typed)
	for _, guess := range []*schema.GroupVersionResource{versioned, ptr.To(resource.WithVersion(""))} {
		if guess == nil {
			continue
		}
		if kind, err := k.mapper().KindFor(*guess); err == nil {
			candidates = append(candidates, kind.GroupKind())
		}
	}
	for _, kind := range append(candidates, schema.ParseGroupKind(typed)) {
		if mapping := k.Mapping(kind); mapping != nil {
			return mapping
		}
	}
	return nil
}

// Mapping returns a kind's preferred version, or nil.
func (k *Kinds) Mapping(kind schema.GroupKind) *meta.RESTMapping {
	mapping, _ := k.mapper().RESTMapping(kind)
	return mapping
}

// HasStatus reports whether a resource has a status that is written apart from its spec.
func (k *Kinds) HasStatus(resource schema.GroupVersionResource) bool {
	return slices.ContainsFunc(k.Groups, func(group *restmapper.APIGroupResources) bool {
		return group.Group.Name == resource.Group &&
			slices.ContainsFunc(group.VersionedResources[resource.Version], func(r metav1.APIResource) bool { return r.Name == resource.Resource+"/status" })
	})
}

// WhyUnknown returns the error of a group that could not be read, and that may hold what Find did not find.
func (k *Kinds) WhyUnknown(typed string) *model.Error {
	for _, group := range slices.Sorted(maps.Keys(k.Failed)) {
		if !strings.Contains(typed, ".") || strings.HasSuffix(typed, "."+group) {
			return k.Failed[group]
		}
	}
	return nil
}
