package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Method is a way to install Flux. Its value is what a report should call it.
type Method string

// The install methods.
const (
	// Bootstrap is `flux bootstrap`, and Terraform, which uses the same library.
	Bootstrap Method = "bootstrap"
	// CLI is `flux install`.
	CLI Method = "install"
	// Manifests is the install.yaml of a release, which has no version label.
	Manifests Method = "manifests"
	HelmChart Method = "helm"
	Operator  Method = "operator"
	AKS       Method = "aks"
	AllInOne  Method = "aio"
)

// Options describe an install. The zero value is a bootstrap of v2.8.8 in flux-system.
type Options struct {
	Namespace string
	Release   Release
	Method    Method
	// Extra are controllers beyond the default four.
	Extra []string
}

func (o Options) withDefaults() Options {
	o.Namespace = cmp.Or(o.Namespace, "flux-system")
	o.Release = cmp.Or(o.Release, "v2.8.8")
	o.Method = cmp.Or(o.Method, Bootstrap)
	return o
}

func (o Options) controllers() []string {
	return slices.Concat([]string{Source, Kustomize, Helm, Notification}, o.Extra)
}

const (
	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
	partOfLabel    = "app.kubernetes.io/part-of"
	versionLabel   = "app.kubernetes.io/version"
	managedByLabel = "app.kubernetes.io/managed-by"
)

// labels are what the method puts on every object of a controller.
func (o Options) labels(controller string) labels.Set {
	set := labels.Set{instanceLabel: o.Namespace, versionLabel: string(o.Release)}
	if o.Release.since("0.12") {
		set[partOfLabel] = "flux"
	}
	if o.Release.since("0.35") {
		set[componentLabel] = controller
	}
	switch o.Method {
	case Bootstrap:
		return labels.Merge(set, o.rootLabels())
	case Manifests:
		delete(set, versionLabel)
	case HelmChart:
		set[versionLabel] = strings.TrimPrefix(string(o.Release), "v")
		set[managedByLabel], set["helm.sh/chart"] = "Helm", "flux2-"+charts[o.Release]
	case Operator:
		set[managedByLabel] = "flux-operator"
		set["fluxcd.controlplane.io/name"], set["fluxcd.controlplane.io/namespace"] = instanceName, o.Namespace
	case AKS:
		delete(set, versionLabel)
		set[managedByLabel], set[nameLabel] = "Helm", "microsoft.flux"
	case AllInOne:
		return labels.Set{nameLabel: "flux", partOfLabel: "flux", versionLabel: string(o.Release), managedByLabel: "timoni"}
	}
	return set
}

// rootLabels are what kustomize-controller puts on the objects that the root applies.
func (o Options) rootLabels() labels.Set {
	return labels.Set{"kustomize.toolkit.fluxcd.io/name": o.Namespace, "kustomize.toolkit.fluxcd.io/namespace": o.Namespace}
}

// manager is the field manager that owns the installed objects.
func (o Options) manager() string {
	return map[Method]string{
		Bootstrap: Kustomize, CLI: "flux", Manifests: "kubectl", HelmChart: "helm",
		Operator: "flux-operator", AKS: "helm", AllInOne: "timoni",
	}[o.Method]
}

// aksPins are where AKS's "2.6.4" runs patches that upstream never released.
var aksPins = map[string]string{Source: "v1.6.4", Helm: "v1.3.2"}

func (o Options) image(controller string) string {
	tag := pins[o.Release][controller]
	switch o.Method {
	case AKS:
		return fmt.Sprintf("mcr.microsoft.com/oss/fluxcd/%s:%s-3", controller, cmp.Or(aksPins[controller], tag))
	case Operator:
		return fmt.Sprintf("ghcr.io/fluxcd/%s:%s@%s", controller, tag, digest(controller+tag))
	default:
		return fmt.Sprintf("ghcr.io/fluxcd/%s:%s", controller, tag)
	}
}
