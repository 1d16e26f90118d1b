package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	// crowdLabel marks every object of the crowd, also one that a killed run left behind.
	crowdLabel   = "fluxverify.example.com/crowd"
	writesAtOnce = 16
)

// population is many objects of one kind. All are in Flux's namespace, where they are most in the way.
type population struct {
	resource  schema.GroupVersionResource
	namespace string
	count     int
	manifest  func(i int) string
}

func (b *bench) populations() []population {
	return []population{
		{
			schema.GroupVersionResource{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Resource: "kustomizations"},
			namespace, b.scaled(10_000), suspendedKustomization,
		},
		{schema.GroupVersionResource{Version: "v1", Resource: "events"}, namespace, b.scaled(50_000), event},
		{
			schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
			metav1.NamespaceNone, b.scaled(500), foreignCRD,
		},
	}
}

func suspendedKustomization(i int) string {
	return fmt.Sprintf(`
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: crowd-%d}
spec: {suspend: true, interval: 1h, prune: false, path: ./apps/%[1]d, sourceRef: {kind: GitRepository, name: crowd}}`, i)
}

// event makes one in ten a warning.
func event(i int) string {
	kind := "Normal"
	if i%10 == 0 {
		kind = "Warning"
	}
	return fmt.Sprintf(`
apiVersion: v1
kind: Event
metadata: {name: crowd-%d}
involvedObject: {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, namespace: %s, name: crowd-%d}
type: %s
reason: Progressing
message: Reconciliation finished in 1.5s, next run in 1h0m0s`, i, namespace, i/5, kind)
}

// foreignCRD puts ten kinds in each API group.
func foreignCRD(i int) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things%d.group%d.crowd.example.com}
spec:
  group: group%[2]d.crowd.example.com
  scope: Namespaced
  names: {kind: Thing%[1]d, plural: things%[1]d}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`, i, i/10)
}

func (b *bench) crowd(ctx context.Context) (rows []row, err error) {
	r, err := b.openRoute(link.Options{}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()
	empty, err := b.alternate(ctx, r, b.verify())
	if err != nil {
		return nil, err
	}

	populations := b.populations()
	for _, p := range populations {
		defer func() { err = errors.Join(err, b.remove(context.WithoutCancel(ctx), p)) }()
		if err := b.create(ctx, p); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(b.awaitQuiet(ctx), b.awaitHealthy(ctx)); err != nil {
		return nil, err
	}
	crowded, err := b.alternate(ctx, r, b.verify())
	if err != nil {
		return nil, err
	}

	among := fmt.Sprintf("Time among %d Kustomizations, %d events and %d other CRDs",
		populations[0].count, populations[1].count, populations[2].count)
	return []row{
		ratioRow(among, inSeconds, crowded[0].seconds, empty[0].seconds, "empty cluster", 1.25),
		ratioRow("Peak memory among them", inMebibytes, crowded[0].mebibytes, empty[0].mebibytes, "empty cluster", 1.25),
	}, nil
}

func (b *bench) create(ctx context.Context, p population) error {
	log.Println("creating", p.count, p.resource.Resource)
	client, err := dynamic.NewForConfig(b.cluster)
	if err != nil {
		return err
	}
	return inParallel(ctx, p.count, writesAtOnce, func(ctx context.Context, i int) error {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(p.manifest(i)), &object); err != nil {
			return err
		}
		object.SetLabels(map[string]string{crowdLabel: "true"})
		_, err := client.Resource(p.resource).Namespace(p.namespace).Create(ctx, &object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

// remove deletes side by side, as the API server works through a
// DeleteCollection one object at a time. It returns once finalizers have run.
func (b *bench) remove(ctx context.Context, p population) error {
	log.Println("deleting", p.resource.Resource)
	client, err := metadata.NewForConfig(b.cluster)
	if err != nil {
		return err
	}
	objects := client.Resource(p.resource).Namespace(p.namespace)
	err = wait.PollUntilContextTimeout(ctx, 3*time.Second, 15*time.Minute, true, func(ctx context.Context) (bool, error) {
		left, err := objects.List(ctx, metav1.ListOptions{LabelSelector: crowdLabel})
		if err != nil {
			return false, err
		}
		return len(left.Items) == 0, inParallel(ctx, len(left.Items), writesAtOnce, func(ctx context.Context, i int) error {
			if left.Items[i].DeletionTimestamp != nil {
				return nil
			}
			if err := objects.Delete(ctx, left.Items[i].Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
	})
	if err != nil {
		return fmt.Errorf("deleting the %s labelled %s: %w", p.resource.Resource, crowdLabel, err)
	}
	return nil
}

// awaitQuiet waits for the controllers to digest the crowd. On etcd, the
// resource version of any list counts the writes to the whole cluster.
func (b *bench) awaitQuiet(ctx context.Context) error {
	const period, quietWrites = 10 * time.Second, 100
	log.Println("waiting for the cluster to calm down")
	client, err := metadata.NewForConfig(b.cluster)
	if err != nil {
		return err
	}
	namespaces := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	var last int
	return wait.PollUntilContextTimeout(ctx, period, 15*time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err := namespaces.List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		writes, err := strconv.Atoi(list.ResourceVersion)
		quiet := last > 0 && writes-last < quietWrites
		last = writes
		return quiet, err
	})
}
