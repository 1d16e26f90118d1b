// Package rootsync keeps the status of a GitRepository and of a Kustomization as
// Flux's controllers do. The stand-in takes these steps from its reconcilers, and
// a test on a bare API server takes them one by one.
package rootsync

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object has the fields of both kinds that a controller needs.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`

	// Now is the controller's clock.
	Now func() time.Time `json:"-"`
}

// Spec is what a controller is asked to do.
type Spec struct {
	Interval metav1.Duration `json:"interval"`
	Suspend  bool            `json:"suspend"`
	URL      string          `json:"url"`
}

// Status is what a controller has done.
type Status struct {
	meta.ReconcileRequestStatus `json:",inline"`

	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`

	// Of a GitRepository.
	Artifact *meta.Artifact `json:"artifact,omitempty"`

	// Of a Kustomization.
	History               meta.History `json:"history,omitempty"`
	Inventory             *Inventory   `json:"inventory,omitempty"`
	LastAppliedRevision   string       `json:"lastAppliedRevision,omitempty"`
	LastAttemptedRevision string       `json:"lastAttemptedRevision,omitempty"`
}

// Decode reads an object for a controller that tells the time by now.
func Decode(raw *unstructured.Unstructured, now func() time.Time) (*Object, error) {
	encoded, err := raw.MarshalJSON()
	if err != nil {
		return nil, err
	}
	object := &Object{Now: now}
	return object, json.Unmarshal(encoded, object)
}

// StatusPatch is a JSON patch that replaces the whole status, so that a dropped condition is gone.
func (o *Object) StatusPatch() ([]byte, error) {
	return json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": o.Status}})
}

// Requested reports whether a request to reconcile awaits its answer.
func (o *Object) Requested() bool {
	return o.Annotations[meta.ReconcileRequestAnnotation] != o.Status.LastHandledReconcileAt
}

// Acknowledge answers a request to reconcile. Flux does so whatever the outcome, and even when suspended.
func (o *Object) Acknowledge() {
	if request, ok := meta.ReconcileAnnotationValue(o.Annotations); ok {
		o.Status.LastHandledReconcileAt = request
	}
}

// Fail leaves status.observedGeneration behind, as Flux does: only the condition's own is current.
func (o *Object) Fail(reason, message string) {
	o.Acknowledge()
	o.mark(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "reconciliation in progress")
	o.mark(meta.ReadyCondition, metav1.ConditionFalse, reason, message)
}

func (o *Object) succeed(reason, message string) {
	o.Acknowledge()
	o.unmark(meta.ReconcilingCondition)
	o.mark(meta.ReadyCondition, metav1.ConditionTrue, reason, message)
	o.Status.ObservedGeneration = o.Generation
}

// mark sets a condition. As in Flux, its time moves with any change, and not only with one of status.
func (o *Object) mark(kind string, status metav1.ConditionStatus, reason, message string) {
	for i, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status && c.Reason == reason && c.Message == message {
			o.Status.Conditions[i].ObservedGeneration = o.Generation
			return
		}
	}
	o.unmark(kind)
	o.Status.Conditions = append(o.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: o.Generation, LastTransitionTime: metav1.NewTime(o.Now()),
	})
}

func (o *Object) unmark(kinds ...string) {
	o.Status.Conditions = slices.DeleteFunc(o.Status.Conditions, func(c metav1.Condition) bool {
		return slices.Contains(kinds, c.Type)
	})
}
