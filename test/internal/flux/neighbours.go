package flux

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// The names by which the AWS Load Balancer Controller is known.
const (
	LoadBalancerController = "aws-load-balancer-controller"
	LoadBalancerWebhook    = "mservice.elbv2.k8s.aws"
)

const loadBalancerGroup = "elbv2.k8s.aws"

var (
	targetGroupBindings = api{LoadBalancerController, loadBalancerGroup, "TargetGroupBinding", "targetgroupbindings", []apiVersion{{"v1beta1", "0.1", ""}}}
	ingressClassParams  = api{LoadBalancerController, loadBalancerGroup, "IngressClassParams", "ingressclassparams", []apiVersion{{"v1beta1", "0.1", ""}}}
)

// LoadBalancer pairs an image of the AWS Load Balancer Controller with a version of its chart.
type LoadBalancer struct {
	Tag, Chart string
}

// Install runs two replicas in kube-system. Install Flux first: once the
// webhook exists, no Service can be created.
func (lb LoadBalancer) Install(t node.T, client kubernetes.Interface, on *node.Node) *node.Workload {
	t.Helper()
	const healthPort = 61779
	image, chart := Release(lb.Tag), Release(lb.Chart)
	selector := labels.Set{nameLabel: LoadBalancerController, instanceLabel: LoadBalancerController}
	meta := metav1.ObjectMeta{
		Name: LoadBalancerController, Namespace: metav1.NamespaceSystem,
		Labels: labels.Merge(selector, labels.Set{managedByLabel: "Helm", "helm.sh/chart": LoadBalancerController + "-" + lb.Chart}),
	}
	container := corev1.Container{
		Name:          LoadBalancerController,
		Image:         "public.ecr.aws/eks/" + LoadBalancerController + ":" + lb.Tag,
		Args:          []string{"--cluster-name=test", "--ingress-class=alb"},
		Ports:         []corev1.ContainerPort{{Name: "webhook-server", ContainerPort: 9443}},
		LivenessProbe: httpProbe("61779", "/healthz"),
	}
	if chart.since("1.7") {
		container.ReadinessProbe = httpProbe("61779", "/readyz")
	}
	program := node.Program{
		Serves: []node.Endpoint{{Port: healthPort, Path: "/healthz"}},
		Lock: node.Lock{
			Name: LoadBalancerController + "-leader", Duration: 15 * time.Second,
			Lease: image.since("2.5"), ConfigMap: !image.since("2.8.1"),
		},
		Log: "I0102 03:04:05.000000 1 leaderelection.go:248] attempting to acquire leader lease kube-system/aws-load-balancer-controller-leader...\n",
	}
	if image.since("2.7") {
		program.Serves = healthEndpoints(healthPort)
	}

	deployment := newDeployment(meta, selector, container)
	deployment.Spec.Replicas = ptr.To[int32](2)
	workload := on.Deploy(deployment, program, "helm")

	meta.Name = "aws-load-balancer-webhook-service"
	on.Expose(newService(meta, selector, 443, "webhook-server"))
	webhook := Webhook{Name: LoadBalancerWebhook, Resource: "services", FailurePolicy: admissionv1.Fail}
	if !image.since("2.5") {
		webhook = Webhook{Name: "mtargetgroupbinding.elbv2.k8s.aws", Group: loadBalancerGroup, Resource: targetGroupBindings.plural, FailurePolicy: admissionv1.Fail}
	}
	webhook.register(t, client, "aws-load-balancer-webhook", meta)
	return workload
}

// Webhook is an admission webhook on the creation of one resource.
type Webhook struct {
	Name            string
	Group, Resource string
	FailurePolicy   admissionv1.FailurePolicyType
}

// InstallWithoutPods registers the webhook with a Service that leads nowhere.
func (w Webhook) InstallWithoutPods(t node.T, client kubernetes.Interface, on *node.Node) {
	t.Helper()
	service := metav1.ObjectMeta{Name: "policy-webhook", Namespace: "policy"}
	on.CreateNamespace(service.Namespace)
	on.Expose(newService(service, labels.Set{"app": "policy"}, 443, "https"))
	w.register(t, client, "policy", service)
}

func (w Webhook) register(t node.T, client kubernetes.Interface, name string, service metav1.ObjectMeta) {
	configurations := client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err := configurations.Create(t.Context(), &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: service.Labels},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:                    w.Name,
			FailurePolicy:           &w.FailurePolicy,
			SideEffects:             ptr.To(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{
				Service: &admissionv1.ServiceReference{Namespace: service.Namespace, Name: service.Name},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{w.Group}, APIVersions: []string{"*"}, Resources: []string{w.Resource}},
			}},
		}},
	}, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, configurations.Delete(context.Background(), name, metav1.DeleteOptions{})) })
}
