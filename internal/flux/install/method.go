package install

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The labels that installers set.
const (
	LabelName          = "app.kubernetes.io/name"
	LabelPartOf        = "app.kubernetes.io/part-of"
	labelComponent     = "app.kubernetes.io/component"
	labelManagedBy     = "app.kubernetes.io/managed-by"
	labelVersion       = "app.kubernetes.io/version"
	labelChart         = "helm.sh/chart"
	labelSyncName      = "kustomize.toolkit.fluxcd.io/name"
	labelSyncNamespace = "kustomize.toolkit.fluxcd.io/namespace"
	labelInstance      = "fluxcd.controlplane.io/name"
)

// Method is how Flux was installed. Its values are part of the report.
type Method string

// The methods.
const (
	// Bootstrap covers Terraform too, which calls the same library.
	Bootstrap Method = "bootstrap"
	CLI       Method = "install"
	Manifests Method = "manifests"
	Helm      Method = "helm"
	Operator  Method = "operator"
	AKS       Method = "aks"
	AllInOne  Method = "aio"
	Unknown   Method = "unknown"
)

// MethodOf recognises the method from Flux's controllers.
func MethodOf(flux []*Controller) Method {
	some := func(test func(*Controller) bool) bool { return slices.ContainsFunc(flux, test) }
	switch {
	case label(flux, labelManagedBy) == profile.Operator || label(flux, labelInstance) != "":
		return Operator
	case some(besideAzureAgent):
		return AKS
	case some((*Controller).SharesPod) || label(flux, labelManagedBy) == "timoni":
		return AllInOne
	case label(flux, labelManagedBy) == "Helm":
		return Helm
	case label(flux, labelSyncName) != "":
		return Bootstrap
	case label(flux, labelVersion) != "":
		return CLI
	case label(flux, LabelPartOf) == "flux":
		return Manifests
	default:
		return Unknown
	}
}

func besideAzureAgent(c *Controller) bool {
	return strings.HasPrefix(c.Spec.Image, "mcr.microsoft.com/") ||
		slices.ContainsFunc(c.Workloads.Owners.Value, func(d model.Workload) bool { return d.Name == "fluxconfig-agent" })
}

// VersionLabel says what was applied, which need not be what runs.
func VersionLabel(controllers ...*Controller) string { return label(controllers, labelVersion) }

// ChartVersion is the version of the Helm chart that installed the controllers, or empty.
func ChartVersion(controllers ...*Controller) string {
	chart := label(controllers, labelChart)
	for i, r := range chart {
		if r == '-' && profile.ParseVersion(chart[i+1:]) != nil {
			return chart[i+1:]
		}
	}
	return ""
}

// label returns the first value that a controller's Deployment has for key.
func label(controllers []*Controller, key string) string {
	for _, c := range controllers {
		if value := c.Workload.Labels[key]; value != "" {
			return value
		}
	}
	return ""
}
