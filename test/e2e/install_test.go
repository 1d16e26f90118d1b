//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	currentFlux  = "v2.8.8"
	previousFlux = "v2.8.3"

	sourceController       = "source-controller"
	kustomizeController    = "kustomize-controller"
	helmController         = "helm-controller"
	notificationController = "notification-controller"
)

var defaultControllers = []string{helmController, kustomizeController, notificationController, sourceController}

// An install is one Flux in its own namespace, removed when its test ends.
type install struct {
	t         *testing.T
	namespace string
	// exportFlags go to `flux install --export`.
	exportFlags []string
	// synced is whether it has a root GitRepository and Kustomization.
	synced bool
}

// newInstall picks a namespace, and installs nothing yet.
func newInstall(t *testing.T) *install {
	return newInstallIn(t, "flux-"+rand.String(6))
}

func newInstallIn(t *testing.T, namespace string) *install {
	f := &install{t: t, namespace: namespace}
	t.Cleanup(f.remove)
	return f
}

// healthyInstall bootstraps a release and waits until it works.
func healthyInstall(t *testing.T, release string) *install {
	t.Helper()
	f := newInstall(t)
	f.bootstrap(release)
	f.waitUntilHealthy()
	return f
}

// in returns the same install for use by a subtest.
func (f *install) in(t *testing.T) *install {
	shared := *f
	shared.t = t
	return &shared
}

func (f *install) manifests(release string) string {
	f.t.Helper()
	args := []string{"install", "--export", "--namespace", f.namespace, "--watch-all-namespaces=false"}
	return command(f.t, "", "flux-"+release, append(args, f.exportFlags...)...)
}

func (f *install) manifestsFile(release string) string {
	f.t.Helper()
	file := filepath.Join(f.t.TempDir(), "gotk-components.yaml")
	if err := os.WriteFile(file, []byte(f.manifests(release)), 0o600); err != nil {
		f.t.Fatal(err)
	}
	return file
}

// bootstrap installs a release, with a root sync where there is a Git server. It does not wait.
func (f *install) bootstrap(release string) {
	f.t.Helper()
	if !onNode {
		f.apply(f.manifests(release))
		return
	}
	command(f.t, f.manifests(release), nodeScript("flux.sh"), "bootstrap", f.namespace)
	f.synced = true
}

// push commits the manifests to the root's repository, and returns the commit.
func (f *install) push(manifests string) string {
	f.t.Helper()
	return strings.TrimSpace(command(f.t, manifests, nodeScript("flux.sh"), "push", f.namespace))
}

// upgrade moves to the manifests through Git, or by hand where there is no sync.
func (f *install) upgrade(manifests string) {
	f.t.Helper()
	if f.synced {
		f.push(manifests)
	} else {
		f.apply(manifests)
	}
}

func (f *install) apply(manifests string) {
	f.t.Helper()
	command(f.t, manifests, "kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
}

func (f *install) kubectl(args ...string) string {
	f.t.Helper()
	return command(f.t, "", "kubectl", append([]string{"--namespace", f.namespace}, args...)...)
}

// pin keeps the sync from repairing an object.
func (f *install) pin(object string) {
	f.t.Helper()
	f.kubectl("annotate", "--overwrite", object, "kustomize.toolkit.fluxcd.io/reconcile=disabled")
}

// patchSpec merges YAML into the spec of a controller's Deployment.
func (f *install) patchSpec(controller, spec string) {
	f.t.Helper()
	f.pin("deployment/" + controller)
	f.kubectl("patch", "deployment", controller, "--patch", fmt.Sprintf("spec: {%s}", spec))
}

// patchContainer merges YAML into a controller's container.
func (f *install) patchContainer(controller, fields string) {
	f.t.Helper()
	f.patchSpec(controller, fmt.Sprintf("template: {spec: {containers: [{name: manager, %s}]}}", fields))
}

func (f *install) addArgument(controller, argument string) {
	f.t.Helper()
	f.pin("deployment/" + controller)
	f.kubectl("patch", "deployment", controller, "--type", "json", "--patch",
		fmt.Sprintf("[{op: add, path: /spec/template/spec/containers/0/args/-, value: %q}]", argument))
}

// patchRoot merges YAML into the spec of the root GitRepository or Kustomization.
func (f *install) patchRoot(kind, spec string) {
	f.t.Helper()
	f.kubectl("patch", kind, f.namespace, "--type", "merge", "--patch", fmt.Sprintf("spec: {%s}", spec))
}

// block adds one of the firewall rules that test/node/fault.sh knows.
func (f *install) block(what string) {
	f.t.Helper()
	needNode(f.t, "firewall")
	command(f.t, "", nodeScript("fault.sh"), "block-"+what, f.namespace)
}

// signal reaches the process of a controller's only pod.
func (f *install) signal(controller, signal string) {
	f.t.Helper()
	id := f.kubectl("get", "pods", "--selector", "app="+controller, "--output",
		"jsonpath={.items[0].status.containerStatuses[0].containerID}")
	command(f.t, "", nodeScript("fault.sh"), "signal", signal, id)
}

func (f *install) subject(controller string) string {
	return "Deployment/" + f.namespace + "/" + controller
}

// remove frees the node for the next test at once, and leaves the rest to the namespace controller.
func (f *install) remove() {
	if f.t.Failed() {
		f.t.Log(f.kubectl("get", "deployments,pods,leases,events", "--output", "wide"))
	}
	// The namespace goes first, so that nothing can be made in it again.
	f.kubectl("delete", "namespace", f.namespace, "--wait=false", "--ignore-not-found")
	f.kubectl("delete", "pods", "--all", "--grace-period", "1")
	f.kubectl("delete", "clusterroles,clusterrolebindings", "--selector", "app.kubernetes.io/instance="+f.namespace)
}
