package waiters_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

func ExampleWaiter_Wait() {
	// A throwaway API server. Any rest.Config will do.
	cluster, err := controlplane.Start()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = cluster.Stop() }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	waiter := waiters.Waiter{Client: dynamic.NewForConfigOrDie(cluster.Config())}
	results, err := waiter.Wait(ctx,
		waiters.Object{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: "default"},
		waiters.Object{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: "kube-system"},
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, result := range results {
		fmt.Println(result.Object, result.Status)
	}
	// Output:
	// namespaces/default Current
	// namespaces/kube-system Current
}
