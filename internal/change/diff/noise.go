package diff

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// versionLabels follow from the version of a chart, of its app, or of what generates its CRDs.
var versionLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version", "controller-gen.kubebuilder.io/version"}

// markNoise marks the version labels that do nothing. Those in a selector or a claim's template never count as
// such. Those of a pod template do only beside another change to it: alone, they are why the pods are replaced.
func markNoise(kind string, differences []difference) {
	template := build.PodTemplates[kind]
	restarts := len(template) > 0 && slices.ContainsFunc(differences, func(d difference) bool {
		return d.path.Within(template) && !d.isVersionLabelOf(template)
	})
	for i, d := range differences {
		differences[i].noise = d.isVersionLabelOf(nil) || (restarts && d.isVersionLabelOf(template)) ||
			(kind == cronJobKind && (d.isVersionLabelOf(template) || d.isVersionLabelOf(field.NewPath("spec", "jobTemplate"))))
	}
}

// isVersionLabelOf is false for a label that comes or goes.
func (d difference) isVersionLabelOf(owner field.Path) bool {
	metadata := owner.Child("metadata")
	return d.from != nil && d.to != nil && len(d.path) == len(metadata)+2 && slices.Contains(versionLabels, d.path[len(d.path)-1].Key) &&
		(d.path.Within(metadata.Child("labels")) || d.path.Within(metadata.Child("annotations")))
}
