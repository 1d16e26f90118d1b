package manifest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/jsondiff"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

var (
	// flagName leaves out a lone -word, which could be the value of the flag before it.
	flagName = regexp.MustCompile(`^(--\w[\w.-]*|-\w)(?:=|$)|^(-\w[\w.-]*)=`)
	changes  = map[string]string{"add": "added", "remove": "removed", "replace": "changed"}
)

// compared is the part of a container whose drift is worth a warning. A probe's
// timings are left out, because the API server fills them in.
type compared struct {
	// Args holds each flag's values, joined, by its name.
	Args           map[string]string   `json:"args"`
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
			field, flag, _ := strings.Cut(strings.TrimPrefix(operation.Path, "/"), "/")
			if field == "args" {
				field += " (" + changes[operation.Type] + " " + flag + ")"
			}
			fields = append(fields, container.Name+"."+field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func comparedPart(c corev1.Container) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&compared{
		Args: byFlag(c.Args), LivenessProbe: handler(c.LivenessProbe), ReadinessProbe: handler(c.ReadinessProbe),
	})
	if err != nil {
		panic(err) // The type is fixed, and converts.
	}
	return &unstructured.Unstructured{Object: content}
}

// byFlag reads --name=value and --name value alike.
func byFlag(args []string) map[string]string {
	values, name := map[string]string{}, "positional arguments"
	for _, arg := range args {
		if match := flagName.FindStringSubmatch(arg); match != nil {
			name, arg = match[1]+match[2], arg[len(match[0]):]
		}
		values[name] = strings.TrimSpace(values[name] + " " + arg)
	}
	return values
}

func handler(probe *corev1.Probe) corev1.ProbeHandler {
	if probe == nil || probe.HTTPGet == nil {
		return corev1.ProbeHandler{}
	}
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: probe.HTTPGet.Path, Port: probe.HTTPGet.Port}}
}
