package diff

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

const cronJobKind = "CronJob.batch"

// podSpec has only the fields that are looked at, so that a bad quantity elsewhere does not hide them.
type podSpec struct {
	HostNetwork, HostPID, HostIPC bool
	SecurityContext               corev1.PodSecurityContext
	InitContainers, Containers    []struct {
		Name, Image     string
		Ports           []corev1.ContainerPort
		SecurityContext corev1.SecurityContext
	}
	Volumes []struct{ HostPath *corev1.HostPathVolumeSource }
}

// Images returns the images of a built-in kind with a pod template, by the names of their containers.
// It leaves out those that are unknown or random. o may be nil.
func Images(o *build.Object) map[string]string {
	if o == nil {
		return nil
	}
	return podSpecOf(kindOf(o), known(o)).images()
}

func podSpecOf(kind string, manifest map[string]any) podSpec {
	if template, has := build.PodTemplates[kind]; has {
		return read[podSpec](manifest, template.Child("spec"))
	}
	return podSpec{}
}

func (s podSpec) images() map[string]string {
	images := map[string]string{}
	for _, c := range slices.Concat(s.InitContainers, s.Containers) {
		if c.Image != "" {
			images[c.Name] = c.Image
		}
	}
	return images
}

// read leaves zero what is absent or has the wrong type. That is for the schema to refuse.
func read[T any](manifest map[string]any, path field.Path) (value T) {
	part, _ := path.Get(manifest)
	if content, err := json.Marshal(part); err == nil {
		_ = json.Unmarshal(content, &value)
	}
	return value
}
