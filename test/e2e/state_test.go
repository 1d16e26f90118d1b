//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The tests read the cluster's state for themselves, so that the plugin is never its own witness.

var (
	podKind           = corev1.SchemeGroupVersion.WithKind("Pod")
	eventKind         = corev1.SchemeGroupVersion.WithKind("Event")
	serviceKind       = corev1.SchemeGroupVersion.WithKind("Service")
	quotaKind         = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
	endpointSliceKind = schema.FromAPIVersionAndKind("discovery.k8s.io/v1", "EndpointSlice")
	deploymentKind    = appsv1.SchemeGroupVersion.WithKind("Deployment")
	gitRepositoryKind = schema.FromAPIVersionAndKind("source.toolkit.fluxcd.io/v1", "GitRepository")
	kustomizationKind = schema.FromAPIVersionAndKind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
)

func (f *install) list(list client.ObjectList, options ...client.ListOption) error {
	return cluster.List(context.Background(), list, append(options, client.InNamespace(f.namespace))...)
}

// shows says whether an object of a kind, as YAML on one line, matches the pattern.
func (f *install) shows(kind schema.GroupVersionKind, pattern string) error {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	if err := f.list(&list); err != nil {
		return err
	}
	matcher := regexp.MustCompile(pattern)
	for _, object := range list.Items {
		object.SetManagedFields(nil)
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		if matcher.MatchString(strings.Join(strings.Fields(string(text)), " ")) {
			return nil
		}
	}
	return fmt.Errorf("no %s in %s shows %q", kind.Kind, f.namespace, pattern)
}

// waitFor waits for the evidence of a fault.
func (f *install) waitFor(kind schema.GroupVersionKind, pattern string) {
	f.t.Helper()
	eventually(f.t, func() error { return f.shows(kind, pattern) })
}

// waitUntilHealthy waits until each controller is rolled out and leads, and the root has applied its source.
func (f *install) waitUntilHealthy() {
	f.t.Helper()
	eventually(f.t, func() error {
		deployments, err := f.deployments()
		for _, deployment := range deployments {
			err = errors.Join(err, rolledOut(deployment), f.leads(deployment.Name))
		}
		if err != nil || !f.synced {
			return err
		}
		return f.shows(kustomizationKind, "message: 'Applied revision: ")
	})
}

func (f *install) waitForRollout(controller string) {
	f.t.Helper()
	eventually(f.t, func() error {
		var deployment appsv1.Deployment
		if err := cluster.Get(context.Background(), client.ObjectKey{Namespace: f.namespace, Name: controller}, &deployment); err != nil {
			return err
		}
		pods, err := f.pods(controller)
		if want := int(*deployment.Spec.Replicas); err == nil && len(pods) != want {
			err = fmt.Errorf("%s has %d pods, want %d", controller, len(pods), want)
		}
		return errors.Join(err, rolledOut(deployment))
	})
}

// waitForSync waits until the present kustomize-controller has applied the root, if there is one.
func (f *install) waitForSync() {
	f.t.Helper()
	if !f.synced {
		return
	}
	eventually(f.t, func() error {
		acquired := f.kubectl("get", "lease", kustomizeController+"-leader-election", "--output", "jsonpath={.spec.acquireTime}")
		applied := f.kubectl("get", "kustomization", f.namespace, "--output",
			`jsonpath={.status.conditions[?(@.reason=="ReconciliationSucceeded")].lastTransitionTime}`)
		// Both are in UTC, and so sort as text.
		if applied < acquired {
			return fmt.Errorf("the root was applied at %q, and the Lease taken at %q", applied, acquired)
		}
		return nil
	})
}

// waitForLeaseAge waits until a controller has not renewed its Lease for a while.
func (f *install) waitForLeaseAge(controller string, age time.Duration) {
	f.t.Helper()
	eventually(f.t, func() error {
		var lease coordinationv1.Lease
		key := client.ObjectKey{Namespace: f.namespace, Name: controller + "-leader-election"}
		if err := cluster.Get(context.Background(), key, &lease); err != nil {
			return err
		}
		if time.Since(lease.Spec.RenewTime.Time) < age {
			return fmt.Errorf("%s still renews its Lease", controller)
		}
		return nil
	})
}

func (f *install) deployments() ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := f.list(&list)
	return list.Items, err
}

func (f *install) pods(controller string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := f.list(&list, client.MatchingLabels{"app": controller})
	return list.Items, err
}

// leader returns the pod of a controller that holds a Lease and is not on its way out.
func (f *install) leader(controller string) (*corev1.Pod, error) {
	var leases coordinationv1.LeaseList
	if err := f.list(&leases); err != nil {
		return nil, err
	}
	pods, err := f.pods(controller)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		holds := func(lease coordinationv1.Lease) bool {
			return strings.HasPrefix(ptr.Deref(lease.Spec.HolderIdentity, ""), pod.Name+"_")
		}
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(leases.Items, holds) {
			return &pod, nil
		}
	}
	return nil, fmt.Errorf("no live pod of %s holds a Lease", controller)
}

func (f *install) leads(controller string) error {
	_, err := f.leader(controller)
	return err
}

func rolledOut(d appsv1.Deployment) error {
	want, status := *d.Spec.Replicas, d.Status
	if status.ObservedGeneration != d.Generation || status.Replicas != want || status.UpdatedReplicas != want || status.ReadyReplicas != want {
		return fmt.Errorf("%s wants %d pods, and has %d: %d updated, %d ready",
			d.Name, want, status.Replicas, status.UpdatedReplicas, status.ReadyReplicas)
	}
	return nil
}

// waitForRestarts waits until a container of each controller has died and been started again.
func (f *install) waitForRestarts(controllers ...string) {
	f.t.Helper()
	for _, controller := range controllers {
		f.waitFor(podKind, "app: "+controller+" .* restartCount: [1-9]")
	}
}
