package convert

import (
	"encoding/json"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const annotationLeader = "control-plane.alpha.kubernetes.io/leader"

// Lease converts a Lease.
func Lease(l *coordinationv1.Lease) model.Lease {
	return model.Lease{
		Namespace: l.Namespace,
		Name:      l.Name,
		Holder:    ptr.Deref(l.Spec.HolderIdentity, ""),
		Duration:  time.Duration(ptr.Deref(l.Spec.LeaseDurationSeconds, 0)) * time.Second,
		Acquired:  ptr.Deref(l.Spec.AcquireTime, metav1.MicroTime{}).UTC(),
		Renewed:   ptr.Deref(l.Spec.RenewTime, metav1.MicroTime{}).UTC(),
		Stamped:   lastWrite(l.ManagedFields, "spec", "renewTime"),
	}
}

// ConfigMapLock converts the lock that client-go kept in an annotation before it had Leases.
func ConfigMapLock(c *corev1.ConfigMap) model.Lease {
	lock := model.Lease{Namespace: c.Namespace, Name: c.Name, Stamped: lastWrite(c.ManagedFields, "metadata", "annotations", annotationLeader)}
	var record struct {
		HolderIdentity       string      `json:"holderIdentity"`
		LeaseDurationSeconds int32       `json:"leaseDurationSeconds"`
		AcquireTime          metav1.Time `json:"acquireTime"`
		RenewTime            metav1.Time `json:"renewTime"`
	}
	// A lock without a readable record has no holder.
	if json.Unmarshal([]byte(c.Annotations[annotationLeader]), &record) == nil {
		lock.Holder, lock.Duration = record.HolderIdentity, time.Duration(record.LeaseDurationSeconds)*time.Second
		lock.Acquired, lock.Renewed = record.AcquireTime.UTC(), record.RenewTime.UTC()
	}
	return lock
}
