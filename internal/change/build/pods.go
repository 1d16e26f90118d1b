package build

import "github.com/fluxverify/kubectl-fluxverify/internal/change/field"

// PodTemplates says where each built-in kind has its pod template. A Pod is its own.
var PodTemplates = map[string]field.Path{
	"Pod":                   {},
	"PodTemplate":           field.NewPath("template"),
	"ReplicationController": field.NewPath("spec", "template"),
	"Deployment.apps":       field.NewPath("spec", "template"),
	"StatefulSet.apps":      field.NewPath("spec", "template"),
	"DaemonSet.apps":        field.NewPath("spec", "template"),
	"ReplicaSet.apps":       field.NewPath("spec", "template"),
	"Job.batch":             field.NewPath("spec", "template"),
	"CronJob.batch":         field.NewPath("spec", "jobTemplate", "spec", "template"),
}
