package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

var defaultControllers = []string{flux.Helm, flux.Kustomize, flux.Notification, flux.Source}

// leaders maps each default controller to the pod that really leads.
func (c *cluster) leaders() map[string]string {
	leaders := map[string]string{}
	for _, name := range defaultControllers {
		leaders[name] = c.flux.Workload(name).Leader()
	}
	return leaders
}

func TestHealthyClusterPasses(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	v := c.verify("--strict").expectPass()

	expectEqual(t, "endedBy", v.EndedBy, "pass")
	expectEqual(t, "context", v.Cluster.Context, "test")
	expectEqual(t, "version", v.Flux.Version, "v2.8.8")
	expectEqual(t, "installedBy", v.Flux.InstalledBy, string(flux.Bootstrap))
	expectEqual(t, "namespace", v.Flux.Namespace, c.flux.Namespace)
	expectEqual(t, "applied revision", v.Sync.AppliedRevision, c.flux.Sync.Revision(flux.FirstCommit))
	expectEqual(t, "leaders", v.leaders(), c.leaders())
	expectEqual(t, "omitted", v.Omitted, []string{})
	if strings.Contains(v.stdout, "null") {
		t.Error("the report has a null")
	}
}

func TestProbesAreCalledAndLogsAreNot(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	c.verify().expectPass()

	for name, pod := range c.leaders() {
		probes := []string{":9440/proxy/healthz", ":9440/proxy/readyz"}
		if name == flux.Source {
			probes[1] = ":9090/proxy"
		}
		for _, probe := range probes {
			if len(c.link.Requests(func(r link.Request) bool { return strings.Contains(r.Path, pod+probe) })) == 0 {
				t.Errorf("%s%s was never called", pod, probe)
			}
		}
	}
	expectEqual(t, "reads of logs", len(c.link.Requests(link.Resource("pods/log"))), 0)
	expectEqual(t, "reads of events", len(c.link.Requests(link.Resource("events"))), 0)
}

func TestUnusualInstallsPass(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*flux.Installation){
		"standbys": func(i *flux.Installation) {
			i.Workload(flux.Source).Scale(2)
			i.Workload(flux.Kustomize).Scale(2)
		},
		"a mirror and a sidecar": func(i *flux.Installation) {
			helm := i.Workload(flux.Helm)
			helm.Container().Image = "mirror.example.com:5000/platform/helm-controller:v1.5.5"
			pod := &helm.Deployment.Spec.Template.Spec
			pod.Containers = append([]corev1.Container{{Name: "proxy", Image: "mesh.example.com/proxy:v9"}}, pod.Containers...)
			helm.RollOut()
		},
		"election switched off": func(i *flux.Installation) {
			helm := i.Workload(flux.Helm)
			helm.Container().Args = append(helm.Container().Args, "--enable-leader-election=false")
			helm.RollOut()
			helm.Resign()
		},
		"a moved health port": func(i *flux.Installation) {
			helm := i.Workload(flux.Helm)
			helm.Container().Args = append(helm.Container().Args, "--health-addr", ":9441")
			helm.Container().Ports[1].ContainerPort = 9441
			for index := range helm.Program.Serves {
				helm.Program.Serves[index].Port = 9441
			}
			helm.RollOut()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := healthyCluster(t)
			change(c.flux)
			c.flux.Sync.Fetch(flux.FirstCommit)
			c.flux.Sync.Apply()

			c.verify().expectPass()
		})
	}
}

func TestWaitsUntilHealthy(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	helm := c.flux.Workload(flux.Helm)
	helm.Resign()

	running := c.startVerify()
	running.awaitProgress(leaderless.code)
	expectMentions(t, "the progress", running.stderr.String(), flux.Helm)
	helm.Lead()

	running.verdict().expectPass()
}

func TestNamespaceFromTheEnvironment(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.flags, c.env = nil, append(c.env, "FLUX_SYSTEM_NAMESPACE="+c.flux.Namespace)

	expectEqual(t, "namespace", c.verify().expectPass().Flux.Namespace, c.flux.Namespace)
}
