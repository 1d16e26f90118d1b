//go:build e2e

package e2e

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"text/template"

	"k8s.io/client-go/util/cert"
)

const (
	loadBalancer        = "aws-load-balancer-controller"
	loadBalancerSubject = "Deployment/kube-system/" + loadBalancer
	loadBalancerImage   = "public.ecr.aws/eks/" + loadBalancer
)

// A chart is the input of testdata/load-balancer.yaml.
type chart struct {
	Chart, Image string
	// ProbesReadyz holds from chart 1.7.0, and AdmitsServices from 1.5.0.
	ProbesReadyz, AdmitsServices bool
	Certificate, Key             string
}

// It runs alone: the add-on's webhook sees every Service in the cluster.
func TestLoadBalancerAddon(t *testing.T) {
	needNode(t, "stand-in for the add-on, as the real one needs AWS")
	healthy := chart{Chart: "1.13.0", Image: loadBalancerImage + ":v2.13.0", ProbesReadyz: true, AdmitsServices: true}
	behindItsChart := chart{Chart: "1.7.0", Image: loadBalancerImage + ":v2.6.2", ProbesReadyz: true, AdmitsServices: true}
	behindKubernetes := chart{Chart: "1.3.2", Image: loadBalancerImage + ":v2.3.0"}
	loadStandin(t, healthy.Image, behindItsChart.Image, behindKubernetes.Image)
	flux := healthyInstall(t, currentFlux)

	t.Run("two healthy replicas", func(t *testing.T) {
		f := flux.in(t)
		healthy.install(t)

		got := f.verify("--addons", loadBalancer)
		got.mustPass()
		if !slices.ContainsFunc(got.Checks, func(c check) bool {
			return c.Subject == loadBalancerSubject && strings.Contains(c.Message, "standby")
		}) {
			t.Errorf("no check of %s mentions its standby", loadBalancerSubject)
		}
		f.verify("--namespace", "default", "--components", "none", "--addons", loadBalancer).mustPass()
	})

	t.Run("too old for Kubernetes", func(t *testing.T) {
		f := flux.in(t)
		behindKubernetes.install(t).waitFor(podKind, "name: "+loadBalancer+" .* exitCode: 1 ")

		mustSay(t, f.verify("--addons", loadBalancer).mustSettleOn("KubernetesIncompatible"), "v2.3.0", "1.22", "v2.4.0")
	})

	t.Run("too old for its chart", func(t *testing.T) {
		f := flux.in(t)
		behindItsChart.install(t).waitFor(eventKind, "statuscode: 404")

		found := f.verify("--addons", loadBalancer).mustSettleOn("ProbePathMissing")
		mustSay(t, found, "v2.6.2", "/readyz", "v2.7.0", "1.7.0")
		if !slices.Contains(codes(found.Consequences), "WebhookUnavailable") {
			t.Errorf("got consequences %v, want WebhookUnavailable among them", codes(found.Consequences))
		}

		// Nobody asked about the add-on, so it only warns, until Flux has a Service to create.
		if got := f.verify(); got.exitCode != 0 || !slices.Contains(codes(got.Warnings), "ProbePathMissing") {
			t.Errorf("got exit %d with warnings %v, want a pass that warns ProbePathMissing", got.exitCode, codes(got.Warnings))
		}
		f.push(f.manifests(currentFlux) + f.service(80))
		f.waitFor(kustomizationKind, "mservice.elbv2.k8s.aws")
		f.verify().mustSettleOn("ProbePathMissing")
	})
}

// install applies the chart for the length of a test, and returns a view of its namespace.
func (c chart) install(t *testing.T) *install {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("aws-load-balancer-webhook-service.kube-system.svc", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	c.Certificate, c.Key = base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key)
	var manifests strings.Builder
	if err := template.Must(template.ParseFiles("testdata/load-balancer.yaml")).Execute(&manifests, c); err != nil {
		t.Fatal(err)
	}

	system := &install{t: t, namespace: "kube-system"}
	system.apply(manifests.String())
	t.Cleanup(func() {
		command(t, manifests.String(), "kubectl", "delete", "-f", "-")
		eventually(t, func() error {
			if system.shows(podKind, "name: "+loadBalancer) == nil {
				return errors.New("the add-on still has pods")
			}
			return nil
		})
		system.kubectl("delete", "lease", loadBalancer+"-leader", "--ignore-not-found")
	})
	return system
}

// mustSay requires that a cause's text gives each of the facts.
func mustSay(t *testing.T, found cause, facts ...string) {
	t.Helper()
	text := strings.Join(append([]string{found.Summary, found.Fix}, found.Evidence...), "\n")
	for _, fact := range facts {
		if !strings.Contains(text, fact) {
			t.Errorf("%s does not mention %q:\n%s", found.Code, fact, text)
		}
	}
}
