package manifest

import (
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/jsondiff"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// compared is the part of a container whose drift is worth a warning. A probe's
// timings are left out, because the API server fills them in.
type compared struct {
	Args           []string            `json:"args"`
	LivenessProbe  corev1.ProbeHandler `json:"livenessProbe"`
	ReadinessProbe corev1.ProbeHandler `json:"readinessProbe"`
}

// Drift names the arguments and probes in which a live Deployment differs from
// the file's. It gives no values, since arguments can hold secrets.
func (f *File) Drift(live *appsv1.Deployment) []string {
	wanted := f.deployments[live.Name]
	if wanted == nil {
		return nil
	}
	var fields []string
	running := live.Spec.Template.Spec.Containers
	for _, container := range wanted.Spec.Template.Spec.Containers {
		i := slices.IndexFunc(running, func(c corev1.Container) bool { return c.Name == container.Name })
		if i < 0 {
			continue
		}
		patch, err := jsondiff.DiffUnstructured(comparedPart(container), comparedPart(running[i]))
		if err != nil {
			return []string{err.Error()}
		}
		for _, operation := range patch {
			field, _, _ := strings.Cut(strings.TrimPrefix(operation.Path, "/"), "/")
			fields = append(fields, container.Name+"."+field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func comparedPart(c corev1.Container) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&compared{
		Args: c.Args, LivenessProbe: handler(c.LivenessProbe), ReadinessProbe: handler(c.ReadinessProbe),
	})
	if err != nil {
		panic(err) // The type is fixed, and converts.
	}
	return &unstructured.Unstructured{Object: content}
}

func handler(probe *corev1.Probe) corev1.ProbeHandler {
	if probe == nil || probe.HTTPGet == nil {
		return corev1.ProbeHandler{}
	}
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: probe.HTTPGet.Path, Port: probe.HTTPGet.Port}}
}
