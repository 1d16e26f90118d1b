package state

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Cluster is the cluster as it is today: a live one, or an Assumed one. It changes nothing, is safe for
// concurrent use, asks each question only once, and shares its answers, so they must not be changed.
type Cluster interface {
	// API returns nil for a kind that is not served.
	API(context.Context, runtimeschema.GroupKind) (*schema.API, *model.Error)
	Capabilities(context.Context) (Capabilities, *model.Error)
	// Get returns nil for an object that does not exist.
	Get(context.Context, model.Ref) (*unstructured.Unstructured, *model.Error)
	// List takes an empty namespace for all of them.
	List(ctx context.Context, kind runtimeschema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error)
	// DryRun returns no refusal if the write would be taken.
	DryRun(context.Context, model.Write) (model.Refusal, *model.Error)
	Allows(context.Context, Action) (bool, *model.Error)
}

// Capabilities is what a chart can ask about a cluster.
type Capabilities struct {
	KubeVersion string
	// Kinds has every version of each kind that is served.
	Kinds []runtimeschema.GroupVersionKind
	// Assumed is set if no cluster has said so. It may then serve more.
	Assumed bool
}

// Action is a request that a ServiceAccount might make.
type Action struct {
	Account model.Ref
	model.Request
	// Name is empty for any object.
	Name string
}

// ErrNotAsked is the answer to what only a Secret, or a cluster that is not at hand, would show.
var ErrNotAsked = &model.Error{Reason: model.Undeclared, Message: "it is not asked"}

// The kinds that are no row of model.Kinds, and that others rest on.
var (
	KindConfigMap  = &model.Kind{Name: "ConfigMap"}
	KindSecret     = &model.Kind{Name: "Secret"}
	KindAccount    = &model.Kind{Name: "ServiceAccount"}
	KindNamespace  = &model.Kind{Name: "Namespace"}
	KindAutoscaler = &model.Kind{Group: "autoscaling", Name: "HorizontalPodAutoscaler"}
	KindCRD        = &model.Kind{Group: "apiextensions.k8s.io", Name: "CustomResourceDefinition"}
)

// GroupKind returns an object's kind.
func GroupKind(ref model.Ref) runtimeschema.GroupKind {
	return runtimeschema.GroupKind{Group: ref.Group, Kind: ref.Kind}
}

// maxAtOnce bounds the objects that are worked on side by side, and so the requests in flight.
const maxAtOnce = 64

// Each works on items side by side, as most of that work is waiting for the cluster.
func Each[T any](items []T, do func(T)) {
	waiters.Each(maxAtOnce, items, func(item T) struct{} {
		do(item)
		return struct{}{}
	})
}
