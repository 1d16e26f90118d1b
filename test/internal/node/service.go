package node

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Expose creates a Service, and keeps its EndpointSlice in step with this node's pods.
func (n *Node) Expose(service *corev1.Service) {
	services := n.client.CoreV1().Services(service.Namespace)
	service, err := services.Create(n.t.Context(), service, metav1.CreateOptions{})
	n.check(err)
	n.deleteAtEnd(services, service.Name)

	slices := n.client.DiscoveryV1().EndpointSlices(service.Namespace)
	slice, err := slices.Create(n.t.Context(), n.endpointSlice(service), metav1.CreateOptions{})
	n.check(err)
	n.deleteAtEnd(slices, slice.Name)
	n.services = append(n.services, service)
}

// Reselect gives an exposed Service another selector.
func (n *Node) Reselect(name string, selector map[string]string) {
	for _, service := range n.services {
		if service.Name == name {
			service.Spec.Selector = selector
			updated, err := n.client.CoreV1().Services(service.Namespace).Update(n.t.Context(), service, metav1.UpdateOptions{})
			n.check(err)
			*service = *updated
			n.updateEndpointSlice(service)
			return
		}
	}
	n.t.Fatalf("no Service named %s is exposed", name)
}

// updateEndpoints refreshes the Services that select pods with podLabels.
func (n *Node) updateEndpoints(namespace string, podLabels labels.Set) {
	for _, service := range n.services {
		if selects(service, namespace, podLabels) {
			n.updateEndpointSlice(service)
		}
	}
}

func (n *Node) updateEndpointSlice(service *corev1.Service) {
	_, err := n.client.DiscoveryV1().EndpointSlices(service.Namespace).
		Update(n.t.Context(), n.endpointSlice(service), metav1.UpdateOptions{})
	n.check(err)
}

func (n *Node) endpointSlice(service *corev1.Service) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Name: service.Name + "-x7k2p",
			Labels: map[string]string{
				discoveryv1.LabelServiceName: service.Name,
				discoveryv1.LabelManagedBy:   "endpointslice-controller.k8s.io",
			},
			OwnerReferences: ownedBy(service, corev1.SchemeGroupVersion.WithKind("Service")),
		},
		AddressType: discoveryv1.AddressTypeIPv4,
	}
	maps.Copy(slice.Labels, service.Labels)
	for _, p := range n.runningPods() {
		if !selects(service, p.Namespace, p.Labels) {
			continue
		}
		port := service.Spec.Ports[0]
		slice.Ports = []discoveryv1.EndpointPort{{Name: &port.Name, Port: ptr.To(p.portNumber(port.TargetPort))}}
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{p.Status.PodIP},
			Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(p.ready()), Serving: ptr.To(p.ready()), Terminating: ptr.To(false)},
			NodeName:   &n.name,
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID},
		})
	}
	return slice
}

func selects(service *corev1.Service, namespace string, podLabels labels.Set) bool {
	return service.Namespace == namespace && labels.SelectorFromSet(service.Spec.Selector).Matches(podLabels)
}
