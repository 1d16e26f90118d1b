package rootsync

import (
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Inventory lists what a Kustomization has applied.
type Inventory struct {
	Entries []Entry `json:"entries"`
}

// Entry is one object of an Inventory.
type Entry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

// BeginApply starts a reconcile of a Kustomization.
func (o *Object) BeginApply() {
	const message = "Reconciliation in progress"
	o.mark(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, message)
	o.mark(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, message)
}

// Applied ends a reconcile that has applied the artifact.
func (o *Object) Applied(artifact *meta.Artifact, inventory *Inventory) {
	o.attempted(artifact, meta.ReconciliationSucceededReason)
	o.Status.Inventory, o.Status.LastAppliedRevision = inventory, artifact.Revision
	o.succeed(meta.ReconciliationSucceededReason, "Applied revision: "+artifact.Revision)
}

// FailApply ends a reconcile that had the artifact, and could not apply it.
func (o *Object) FailApply(artifact *meta.Artifact, reason, message string) {
	o.attempted(artifact, reason)
	o.Fail(reason, message)
}

func (o *Object) attempted(artifact *meta.Artifact, reason string) {
	o.Status.LastAttemptedRevision = artifact.Revision
	o.Status.History.Upsert(artifact.Digest, o.Now(), 0, reason, map[string]string{"revision": artifact.Revision})
}
