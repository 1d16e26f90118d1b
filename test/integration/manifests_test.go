package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
)

// The file is of another release, so a run that ignored it would pass.
func TestManifestsFromStandardInput(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.stdin = flux.Export(t, flux.Options{Namespace: c.flux.Namespace, Release: "v2.8.3"})

	c.failsWith("ManifestDrift", "-f", "-").mentions("v1.5.3")
}

func TestManifestsAgainstTheCluster(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	options := flux.Options{Namespace: c.flux.Namespace}
	same := c.writeFile("same.yaml", flux.Export(t, options))
	c.verify("-f", same).expectPass()

	options.Extra = []string{flux.ImageReflector}
	larger := c.verifyUntil("ControllerMissing", "-f", c.writeFile("larger.yaml", flux.Export(t, options)))
	expectMentions(t, "the report", larger.stdout, flux.ImageReflector)

	helm := c.flux.Workload(flux.Helm)
	helm.Container().Image = "mirror.example.com/helm-controller:v1.5.5"
	helm.RollOut()
	c.verify("-f", same).expectPass()

	helm.Container().Args = append(helm.Container().Args, "--concurrent=10")
	helm.RollOut()
	c.verify("-f", same).expectPass("ManifestDrift")
}

func TestUnusableManifests(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)
	p.useConfig(deadServer(t))

	p.run("-f", "absent.yaml").expectUsageError("absent.yaml")
	p.run("-f", p.writeFile("empty.yaml", nil)).expectUsageError("controller")
	p.run("-f", p.writeFile("app.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"))).expectUsageError("controller")
	p.run("-f", p.writeFile("garbled.yaml", []byte("kind: [\n"))).expectUsageError("garbled.yaml")
	p.run("-f", filepath.Dir(p.writeFile("kustomization.yaml", nil))).expectUsageError("kubectl kustomize")

	huge := p.writeFile("huge.yaml", nil)
	must(t, os.Truncate(huge, 1<<30))
	p.run("-f", huge).expectUsageError("huge.yaml", "MiB")
}
