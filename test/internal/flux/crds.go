package flux

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
)

// CRDs manages the part of an install that all namespaces of a cluster share.
// It takes every CRD in the cluster to be its own.
type CRDs struct {
	client clientset.Interface
}

// NewCRDs manages the CRDs of the cluster that config reaches.
func NewCRDs(config *rest.Config) (CRDs, error) {
	client, err := clientset.NewForConfig(config)
	return CRDs{client: client}, err
}

// Create adds the CRDs of an install, and returns once discovery shows them.
func (c CRDs) Create(ctx context.Context, options Options) error {
	return c.create(ctx, options.withDefaults().crds()...)
}

// CreateForLoadBalancer is Create for the AWS Load Balancer Controller.
func (c CRDs) CreateForLoadBalancer(ctx context.Context) error {
	return c.create(ctx, targetGroupBindings.crd(Future, nil), ingressClassParams.crd(Future, nil))
}

// CreateForCertManager is Create for cert-manager.
func (c CRDs) CreateForCertManager(ctx context.Context) error {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range []string{"Certificate", "CertificateRequest", "Issuer"} {
		crds = append(crds, api{"cert-manager", certManagerGroup, kind, strings.ToLower(kind) + "s", []apiVersion{{"v1", "0.1", ""}}}.crd(Future, nil))
	}
	return c.create(ctx, crds...)
}

func (c CRDs) create(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if _, err := c.client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return c.awaitDiscovery(ctx)
}

// Delete removes one CRD, and returns once discovery has dropped it.
func (c CRDs) Delete(ctx context.Context, name string) error {
	if err := c.BeginDelete(ctx, name); err != nil {
		return err
	}
	return c.awaitDiscovery(ctx)
}

// BeginDelete is Delete without the wait, for a CRD that a finalizer holds.
func (c CRDs) BeginDelete(ctx context.Context, name string) error {
	return c.client.ApiextensionsV1().CustomResourceDefinitions().Delete(ctx, name, metav1.DeleteOptions{})
}

// DeleteAll removes every CRD, and with them their objects.
func (c CRDs) DeleteAll(ctx context.Context) error {
	crds := c.client.ApiextensionsV1().CustomResourceDefinitions()
	list, err := crds.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	// DeleteCollection would leave the objects in etcd, to come back with the next CRD of that name.
	for _, crd := range list.Items {
		if crd.DeletionTimestamp != nil {
			continue // It can be gone at any moment.
		}
		if err := crds.Delete(ctx, crd.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return c.awaitDiscovery(ctx)
}

// SetStored makes a CRD record that objects may be stored at the old versions,
// as after earlier upgrades. With none, it does what `flux migrate` does.
func (c CRDs) SetStored(ctx context.Context, name string, old ...string) error {
	crds := c.client.ApiextensionsV1().CustomResourceDefinitions()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		crd, err := crds.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		stored := sets.New(old...).Insert(crd.Spec.Versions[len(crd.Spec.Versions)-1].Name)
		crd.Status.StoredVersions = sets.List(stored)
		_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
		return err
	})
}

// awaitDiscovery waits until no CRD is on its way out, and discovery shows just those that exist.
func (c CRDs) awaitDiscovery(ctx context.Context) error {
	var lag error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		lag = c.compareDiscovery(ctx)
		return lag == nil, nil
	})
	return errors.Join(err, lag)
}

func (c CRDs) compareDiscovery(ctx context.Context) error {
	crds, err := c.client.ApiextensionsV1().CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	_, resourceLists, err := c.client.Discovery().ServerGroupsAndResources()
	if err != nil {
		return err
	}
	if differing := defined(crds.Items).SymmetricDifference(discovered(resourceLists)); differing.Len() > 0 {
		return fmt.Errorf("discovery and the CRDs differ on %v", sets.List(differing))
	}
	return nil
}

func defined(crds []apiextensionsv1.CustomResourceDefinition) sets.Set[string] {
	resources := sets.New[string]()
	for _, crd := range crds {
		if crd.DeletionTimestamp != nil {
			resources.Insert("terminating " + crd.Name)
		}
		for _, version := range crd.Spec.Versions {
			resources.Insert(crd.Spec.Group + "/" + version.Name + "/" + crd.Spec.Names.Plural)
		}
	}
	return resources
}

func discovered(lists []*metav1.APIResourceList) sets.Set[string] {
	resources := sets.New[string]()
	for _, list := range lists {
		custom := strings.Contains(list.GroupVersion, "fluxcd.") || strings.HasPrefix(list.GroupVersion, loadBalancerGroup) ||
			strings.HasPrefix(list.GroupVersion, certManagerGroup) || strings.HasPrefix(list.GroupVersion, gadgetGroup)
		for _, resource := range list.APIResources {
			if custom && !strings.Contains(resource.Name, "/") {
				resources.Insert(list.GroupVersion + "/" + resource.Name)
			}
		}
	}
	return resources
}
