package node

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

type record = resourcelock.LeaderElectionRecord

func (n *Node) resourceLock(namespace string, lock Lock, holder string) resourcelock.Interface {
	lease := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: lock.Name},
		Client:     n.client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: holder},
	}
	configMap := configMapLock{LeaseLock: lease, client: n.client.CoreV1().ConfigMaps(namespace)}
	switch {
	case lock.Lease && lock.ConfigMap:
		return &resourcelock.MultiLock{Primary: configMap, Secondary: lease} //nolint:staticcheck // what old programs used
	case lock.ConfigMap:
		return configMap
	default:
		return lease
	}
}

// stagedLock writes by the node's clock, dates the term back, and can be frozen.
type stagedLock struct {
	resourcelock.Interface
	now   func() time.Time
	since time.Time

	mu     sync.Mutex
	frozen bool
}

func (l *stagedLock) Create(ctx context.Context, r record) error {
	return l.write(ctx, r, l.Interface.Create)
}

func (l *stagedLock) Update(ctx context.Context, r record) error {
	return l.write(ctx, r, l.Interface.Update)
}

func (l *stagedLock) write(ctx context.Context, r record, write func(context.Context, record) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.frozen {
		return nil
	}
	r.AcquireTime, r.RenewTime = metav1.NewTime(l.since), metav1.NewTime(l.now())
	// A renewal that was cut off could still land after the release.
	return write(context.WithoutCancel(ctx), r)
}

func (l *stagedLock) setFrozen(frozen bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frozen = frozen
}

// configMapLock is the lock of old programs, which client-go no longer offers.
// It has the name and the identity of a Lease's lock.
type configMapLock struct {
	*resourcelock.LeaseLock
	client corev1client.ConfigMapInterface
}

func (l configMapLock) Get(ctx context.Context) (*record, []byte, error) {
	configMap, err := l.client.Get(ctx, l.LeaseMeta.Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	r, raw := &record{}, []byte(configMap.Annotations[resourcelock.LeaderElectionRecordAnnotationKey])
	return r, raw, json.Unmarshal(raw, r)
}

func (l configMapLock) Create(ctx context.Context, r record) error {
	_, err := l.client.Create(ctx, l.holding(r), metav1.CreateOptions{})
	return err
}

func (l configMapLock) Update(ctx context.Context, r record) error {
	_, err := l.client.Update(ctx, l.holding(r), metav1.UpdateOptions{})
	return err
}

func (l configMapLock) holding(r record) *corev1.ConfigMap {
	raw, _ := json.Marshal(r) // strings, numbers and times cannot fail
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:        l.LeaseMeta.Name,
		Annotations: map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: string(raw)},
	}}
}
