package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Kinds is one reading of which kinds the API server has.
type Kinds struct {
	mapper     meta.RESTMapper
	withStatus sets.Set[schema.GroupResource]
}

// Kinds reads the API server's discovery documents. A group that is down is left out.
func (c *Client) Kinds(ctx context.Context) (kinds *Kinds, failure *evidence.Error) {
	r := Request{Path: "/apis"}
	if err := c.login.failure(); err != nil {
		return nil, r.fail(evidence.Unauthorized, err.Error())
	}
	failure = r.fail(evidence.Unreachable, "no answer in time")
	c.retrier.Do(ctx, r.String(), func(timeout time.Duration) waiters.Attempt {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var err error
		switch kinds, err = waiters.Await(ctx, c.discover); {
		case err == nil:
			failure = nil
		case apierrors.IsUnauthorized(err):
			failure = r.fail(evidence.Unauthorized, err.Error())
		case apierrors.IsForbidden(err):
			failure = r.fail(evidence.Forbidden, err.Error())
		default:
			failure = r.classifyTransport(err)
		}
		return waiters.Attempt{Failed: failure.Has(evidence.Unreachable)}
	})
	return kinds, failure
}

func (c *Client) discover() (*Kinds, error) {
	// This holds the one reading for the mappers, which would each make it again.
	once := memory.NewMemCacheClient(discovery.NewDiscoveryClient(c.rest))
	groups, err := restmapper.GetAPIGroupResources(once)
	if err != nil {
		return nil, err
	}
	kinds := &Kinds{restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), once, nil), sets.New[schema.GroupResource]()}
	for _, group := range groups {
		for _, resource := range slices.Concat(slices.Collect(maps.Values(group.VersionedResources))...) {
			if name, isStatus := strings.CutSuffix(resource.Name, "/status"); isStatus {
				kinds.withStatus.Insert(schema.GroupResource{Group: group.Group.Name, Resource: name})
			}
		}
	}
	return kinds, nil
}

// Find resolves a resource or a kind as kubectl does, to its preferred version. It returns nil if there is none.
func (k *Kinds) Find(typed string) *meta.RESTMapping {
	var candidates []schema.GroupKind
	versioned, resource := schema.ParseResourceArg(typed)
	for _, guess := range []*schema.GroupVersionResource{versioned, ptr.To(resource.WithVersion(""))} {
		if guess == nil {
			continue
		}
		if kind, err := k.mapper.KindFor(*guess); err == nil {
			candidates = append(candidates, kind.GroupKind())
		}
	}
	for _, kind := range append(candidates, schema.ParseGroupKind(typed)) {
		if mapping, err := k.mapper.RESTMapping(kind); err == nil {
			return mapping
		}
	}
	return nil
}

// HasStatus reports whether a resource has a status that is written apart from its spec.
func (k *Kinds) HasStatus(resource schema.GroupResource) bool { return k.withStatus.Has(resource) }
