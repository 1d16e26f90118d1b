package change

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// witness notes each request to a cluster that failed, so that none can be overlooked, whoever made it.
// What the caller may not do is left to whoever asked, as only some of that is needed.
type witness struct {
	state.Cluster
	mu     sync.Mutex
	failed []*model.Error
}

func (w *witness) note(err *model.Error) *model.Error {
	if err != nil && err != state.ErrNotAsked && !err.Has(model.Forbidden) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.failed = append(w.failed, err)
	}
	return err
}

func (w *witness) failures() []*model.Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failed
}

func (w *witness) API(ctx context.Context, kind runtimeschema.GroupKind) (*schema.API, *model.Error) {
	api, err := w.Cluster.API(ctx, kind)
	return api, w.note(err)
}

func (w *witness) Capabilities(ctx context.Context) (state.Capabilities, *model.Error) {
	capabilities, err := w.Cluster.Capabilities(ctx)
	return capabilities, w.note(err)
}

func (w *witness) Get(ctx context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	object, err := w.Cluster.Get(ctx, ref)
	return object, w.note(err)
}

func (w *witness) List(ctx context.Context, kind runtimeschema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error) {
	objects, err := w.Cluster.List(ctx, kind, namespace)
	return objects, w.note(err)
}

func (w *witness) DryRun(ctx context.Context, write model.Write) (model.Refusal, *model.Error) {
	refusal, err := w.Cluster.DryRun(ctx, write)
	return refusal, w.note(err)
}

func (w *witness) Allows(ctx context.Context, action state.Action) (bool, *model.Error) {
	allowed, err := w.Cluster.Allows(ctx, action)
	return allowed, w.note(err)
}
