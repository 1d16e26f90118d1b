package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestAServiceNeedsAPodWithItsNamedPort(t *testing.T) {
	t.Parallel()
	type pod struct{ hasPort, terminating bool }
	for name, test := range map[string]struct {
		// templatePort is the name in the Deployment. The Service targets "http".
		templatePort string
		pods         []pod
		fails        bool
	}{
		"the port was renamed":                 {templatePort: "web", pods: []pod{{}}, fails: true},
		"only a pod that is ending has it":     {templatePort: "web", pods: []pod{{}, {hasPort: true, terminating: true}}, fails: true},
		"the pods that have it are to come":    {templatePort: "http", pods: []pod{{}}},
		"an injected container has it":         {templatePort: "web", pods: []pod{{hasPort: true}}},
		"at zero, one may yet be injected":     {templatePort: "web"},
		"the last pod with the port is ending": {templatePort: "web", pods: []pod{{hasPort: true, terminating: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := waitingCluster(t)
			ctx, client, namespace, labels := t.Context(), c.server.client, c.newNamespace(), map[string]string{"app": "web"}
			meta := metav1.ObjectMeta{Name: "web", Labels: labels}
			container := corev1.Container{Name: "web", Image: "web", Ports: []corev1.ContainerPort{{Name: test.templatePort, ContainerPort: 80}}}
			_, err := client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
			}}, metav1.CreateOptions{})
			must(t, err)
			_, err = client.CoreV1().Services(namespace).Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
				Selector: labels, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}},
			}}, metav1.CreateOptions{})
			must(t, err)
			// The EndpointSlice controller has a slice for each set of ports, the empty one too.
			for i, p := range test.pods {
				slice := &discoveryv1.EndpointSlice{
					ObjectMeta:  metav1.ObjectMeta{GenerateName: "web-", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
					AddressType: discoveryv1.AddressTypeIPv4,
					Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{fmt.Sprint("10.0.0.", i+1)}, Conditions: discoveryv1.EndpointConditions{Terminating: &p.terminating}}},
				}
				if p.hasPort {
					slice.Ports = []discoveryv1.EndpointPort{{Port: new(int32(80))}}
				}
				_, err = client.DiscoveryV1().EndpointSlices(namespace).Create(ctx, slice, metav1.CreateOptions{})
				must(t, err)
			}

			if args := []string{"--namespace", namespace, "service/web"}; test.fails {
				c.failsWith("ServiceWithoutEndpoints", args...).about("Service/" + namespace + "/web").mentions("targets the port http")
			} else {
				c.verify(args...).expectPass()
			}
		})
	}
}
