package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

var (
	gitRepositoryKind = schema.FromAPIVersionAndKind("source.toolkit.fluxcd.io/v1", "GitRepository")
	kustomizationKind = schema.FromAPIVersionAndKind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")

	// askedToReconcile ignores status updates, which would make a controller wake itself.
	askedToReconcile = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
)

// syncObject has the fields of a GitRepository and of a Kustomization that the stand-in uses.
type syncObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              syncSpec   `json:"spec"`
	Status            syncStatus `json:"status"`
}

type syncSpec struct {
	Interval metav1.Duration `json:"interval"`
	Suspend  bool            `json:"suspend"`
	URL      string          `json:"url"`
}

type syncStatus struct {
	meta.ReconcileRequestStatus `json:",inline"`

	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`

	// Of a GitRepository.
	Artifact *meta.Artifact `json:"artifact,omitempty"`

	// Of a Kustomization.
	History               meta.History `json:"history,omitempty"`
	Inventory             *inventory   `json:"inventory,omitempty"`
	LastAppliedRevision   string       `json:"lastAppliedRevision,omitempty"`
	LastAttemptedRevision string       `json:"lastAttemptedRevision,omitempty"`
}

type inventory struct {
	Entries []inventoryEntry `json:"entries"`
}

type inventoryEntry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func getSyncObject(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, key client.ObjectKey) (*syncObject, error) {
	raw := newObject(kind)
	if err := c.Get(ctx, key, raw); err != nil {
		return nil, err
	}
	var object syncObject
	return &object, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, &object)
}

// saveStatus replaces the whole status, so that a dropped condition is gone.
func (o *syncObject) saveStatus(ctx context.Context, c client.Client) error {
	type operation struct {
		Op    string     `json:"op"`
		Path  string     `json:"path"`
		Value syncStatus `json:"value"`
	}
	patch, err := json.Marshal([]operation{{Op: "add", Path: "/status", Value: o.Status}})
	if err != nil {
		return err
	}
	target := newObject(o.GroupVersionKind())
	target.SetNamespace(o.Namespace)
	target.SetName(o.Name)
	return client.IgnoreNotFound(c.Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch)))
}

// acknowledge answers a reconcile request. Flux does so whatever the outcome, and even when suspended.
func (o *syncObject) acknowledge() {
	if request, ok := meta.ReconcileAnnotationValue(o.Annotations); ok {
		o.Status.LastHandledReconcileAt = request
	}
}

// mark sets a condition. As in Flux, its time moves with any change, and not only with one of status.
func (o *syncObject) mark(kind string, status metav1.ConditionStatus, reason, message string) {
	for i, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status && c.Reason == reason && c.Message == message {
			o.Status.Conditions[i].ObservedGeneration = o.Generation
			return
		}
	}
	o.unmark(kind)
	o.Status.Conditions = append(o.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: o.Generation, LastTransitionTime: metav1.Now(),
	})
}

func (o *syncObject) unmark(kinds ...string) {
	o.Status.Conditions = slices.DeleteFunc(o.Status.Conditions, func(c metav1.Condition) bool {
		return slices.Contains(kinds, c.Type)
	})
}

func (o *syncObject) succeed(reason, message string) {
	o.unmark(meta.ReconcilingCondition)
	o.mark(meta.ReadyCondition, metav1.ConditionTrue, reason, message)
	o.Status.ObservedGeneration = o.Generation
}

// fail leaves status.observedGeneration behind, as Flux does: only the condition's own is current.
func (o *syncObject) fail(reason string, err error) {
	o.mark(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "reconciliation in progress")
	o.mark(meta.ReadyCondition, metav1.ConditionFalse, reason, err.Error())
}
