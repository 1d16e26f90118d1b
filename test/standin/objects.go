package main

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
)

var (
	gitRepositoryKind = schema.FromAPIVersionAndKind("source.toolkit.fluxcd.io/v1", "GitRepository")
	kustomizationKind = schema.FromAPIVersionAndKind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")

	// askedToReconcile ignores status updates, which would make a controller wake itself.
	askedToReconcile = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
)

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func getSyncObject(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, key client.ObjectKey) (*rootsync.Object, error) {
	raw := newObject(kind)
	if err := c.Get(ctx, key, raw); err != nil {
		return nil, err
	}
	return rootsync.Decode(raw, time.Now)
}

func saveStatus(ctx context.Context, c client.Client, object *rootsync.Object) error {
	patch, err := object.StatusPatch()
	if err != nil {
		return err
	}
	target := newObject(object.GroupVersionKind())
	target.SetNamespace(object.Namespace)
	target.SetName(object.Name)
	return client.IgnoreNotFound(c.Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch)))
}
