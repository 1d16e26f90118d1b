// Package node plays all that a bare API server lacks for a Deployment to run:
// the workload controllers, the kubelet, the pod network and the program in the
// pod. It leaves the objects that they would leave, keeps Leases renewed, and
// answers probes, port-forwards and log reads through the real API server.
//
// Only the test's own goroutine may change a node. Whatever a test creates is
// deleted when that test ends.
package node

import (
	"context"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

const kubeletPort = 10250

// T is the part of testing.TB that a simulation needs, so that the benchmark can run one too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Node is a simulated machine that has joined the cluster.
type Node struct {
	t           T
	client      kubernetes.Interface
	network     *Network
	name, ip    string
	clockOffset time.Duration
	services    []*corev1.Service

	mu   sync.Mutex // the kubelet's handlers read pods
	pods []*pod
}

// Start joins a Ready node to the cluster. Its clock is ahead by clockOffset.
func Start(t T, client kubernetes.Interface, network *Network, clockOffset time.Duration) *Node {
	t.Helper()
	ip := network.allocateIP()
	n := &Node{
		t: t, client: client, network: network, clockOffset: clockOffset,
		ip: ip, name: "node-" + strings.ReplaceAll(ip, ".", "-"),
	}
	kubelet := httptest.NewUnstartedServer(n.kubeletAPI())
	kubelet.Config.ErrorLog = log.New(io.Discard, "", 0) // clients abandon the port-forwards that they no longer need
	kubelet.StartTLS()
	t.Cleanup(network.route(ip, kubeletPort, kubelet))

	n.register()
	heartbeat := n.startElection(corev1.NamespaceNodeLease, Lock{Name: n.name, Lease: true, Duration: 40 * time.Second})
	heartbeat.acquire(n.name, n.Now())
	return n
}

// Now is the time by the node's clock, which its programs share.
func (n *Node) Now() time.Time {
	return time.Now().Add(n.clockOffset)
}

// CreateNamespace creates the namespace unless it exists. It is never deleted,
// as only a controller manager could finish that.
func (n *Node) CreateNamespace(name string) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := n.client.CoreV1().Namespaces().Create(n.t.Context(), namespace, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		n.check(err)
	}
}

func (n *Node) register() {
	n.CreateNamespace(corev1.NamespaceNodeLease)
	nodes := n.client.CoreV1().Nodes()
	_, err := nodes.Create(n.t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.ip},
				{Type: corev1.NodeHostName, Address: n.name},
			},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime:  metav1.NewTime(n.Now()),
				LastTransitionTime: metav1.NewTime(n.Now().Add(-time.Hour)),
			}},
		},
	}, metav1.CreateOptions{})
	n.check(err)
	n.deleteAtEnd(nodes, n.name)
}

func (n *Node) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatalf("simulating %s: %v", n.name, err)
	}
}

// deleter is the part that all typed clients share.
type deleter interface {
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

func (n *Node) delete(client deleter, name string) {
	// The test's own context has ended by the time its cleanups run.
	err := client.Delete(context.Background(), name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)})
	if err != nil && !apierrors.IsNotFound(err) {
		n.t.Errorf("deleting %s: %v", name, err)
	}
}

func (n *Node) deleteAtEnd(client deleter, name string) {
	n.t.Cleanup(func() { n.delete(client, name) })
}
