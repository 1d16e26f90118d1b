package node

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// renewalsPerDuration is above the seven of real programs, so that a lock still
// looks fresh when a busy machine renews it late.
const renewalsPerDuration = 10

// election writes a lock as client-go's leader election does.
type election struct {
	node        *Node
	namespace   string
	lock        Lock
	transitions int
	// stopRenewing returns once the last renewal is over.
	stopRenewing func()
}

func (n *Node) startElection(namespace string, lock Lock) *election {
	e := &election{node: n, namespace: namespace, lock: lock, stopRenewing: func() {}}
	if lock.Lease {
		n.deleteAtEnd(n.client.CoordinationV1().Leases(namespace), lock.Name)
	}
	if lock.ConfigMap {
		n.deleteAtEnd(n.client.CoreV1().ConfigMaps(namespace), lock.Name)
	}
	n.t.Cleanup(func() { e.stopRenewing() })
	return e
}

// acquire makes holder the leader, and keeps renewing in its name.
func (e *election) acquire(holder string, at time.Time) {
	e.stopRenewing()
	record := resourcelock.LeaderElectionRecord{
		HolderIdentity:       holder,
		LeaseDurationSeconds: int(e.lock.Duration.Seconds()),
		AcquireTime:          metav1.NewTime(at),
		LeaderTransitions:    e.transitions,
	}
	e.transitions++
	e.node.check(e.write(record))

	stop, stopped := make(chan struct{}), make(chan struct{})
	e.stopRenewing = func() {
		e.stopRenewing = func() {}
		close(stop)
		<-stopped
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(e.lock.Duration / renewalsPerDuration):
				_ = e.write(record) // like a real leader, try again: the API server may be restarting
			}
		}
	}()
}

// release leaves what a clean shutdown does: no holder, and a fresh renewTime.
func (e *election) release() {
	e.stopRenewing()
	e.node.check(e.write(resourcelock.LeaderElectionRecord{
		LeaseDurationSeconds: 1,
		AcquireTime:          metav1.NewTime(e.node.Now()),
		LeaderTransitions:    e.transitions,
	}))
}

func (e *election) write(record resourcelock.LeaderElectionRecord) error {
	record.RenewTime = metav1.NewTime(e.node.Now())
	var leaseErr, configMapErr error
	if e.lock.Lease {
		leaseErr = upsert(e.node.client.CoordinationV1().Leases(e.namespace), &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: e.lock.Name},
			Spec:       resourcelock.LeaderElectionRecordToLeaseSpec(&record),
		})
	}
	if e.lock.ConfigMap {
		annotation, err := json.Marshal(record)
		if err != nil {
			return err
		}
		configMapErr = upsert(e.node.client.CoreV1().ConfigMaps(e.namespace), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Name:        e.lock.Name,
				Annotations: map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: string(annotation)},
			},
		})
	}
	return errors.Join(leaseErr, configMapErr)
}

type upserter[T metav1.Object] interface {
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (T, error)
}

// upsert avoids server-side apply, so that managedFields show an Update, as they do for real locks.
func upsert[T metav1.Object](client upserter[T], object T) error {
	patch, err := json.Marshal(object)
	if err != nil {
		return err
	}
	timedOut := func(err error) bool { return errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) }
	return retry.OnError(retry.DefaultRetry, timedOut, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		_, err := client.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, object, metav1.CreateOptions{})
		}
		return err
	})
}
