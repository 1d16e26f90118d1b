// Package manifest reads the objects that a user names with -f or -k, and finds Flux among them.
package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
)

// File is what a set of objects says of Flux.
type File struct {
	expect.Manifests
	// FromInstance is set if it is what a FluxInstance asks for.
	FromInstance bool
	// deployments holds the normalised controllers by name.
	deployments map[string]*appsv1.Deployment
	// budget limits the YAML that the objects hold in strings.
	budget safeyaml.Budget
}

// Flux picks out Flux's objects. There must be a controller, a FluxInstance, or a
// HelmRelease of the chart that renders one.
func Flux(objects []*unstructured.Unstructured, registry *profile.Registry) (*File, error) {
	file := &File{Manifests: expect.Manifests{APIs: model.APIs{}}, deployments: map[string]*appsv1.Deployment{}}
	for _, object := range objects {
		var err error
		switch object.GroupVersionKind().GroupKind().String() {
		case "CustomResourceDefinition.apiextensions.k8s.io":
			err = file.addCRD(object)
		case "Deployment.apps":
			err = file.addDeployment(object, registry)
		case "FluxInstance.fluxcd.controlplane.io":
			err = file.addFluxInstance(object, registry)
		case "HelmRelease.helm.toolkit.fluxcd.io":
			err = file.addRelease(object, objects, registry)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ssautils.FmtUnstructured(object), err)
		}
	}
	if len(file.Controllers) == 0 {
		return nil, fmt.Errorf("none of the %d objects is a FluxInstance or a Flux controller (%s)", len(objects), strings.Join(registry.Defaults(), ", "))
	}
	return file, nil
}

// toTyped goes through JSON, whose errors name the field.
func toTyped[T any](object *unstructured.Unstructured, into *T) error {
	content, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

func (f *File) addCRD(object *unstructured.Unstructured) error {
	if !profile.IsFluxGroup(object.GetName()) {
		return nil
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Served bool   `json:"served"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := toTyped(object, &crd); err != nil {
		return err
	}
	var served []string
	for _, v := range crd.Spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	f.APIs[object.GetName()] = served
	return nil
}

func (f *File) addDeployment(object *unstructured.Unstructured, registry *profile.Registry) error {
	object = object.DeepCopy()
	var deployment appsv1.Deployment
	if err := cmp.Or(toTyped(object, new(appsv1.Deployment)), normalize.Unstructured(object), toTyped(object, &deployment)); err != nil {
		return err
	}
	workloads := model.Workloads{Owners: model.ReadOf([]model.Workload{convert.Deployment(&deployment)}, nil)}
	controllers := install.WithRole(install.Find(registry, &workloads), profile.RoleFlux)
	if len(controllers) == 0 {
		return nil
	}
	// As with kubectl apply, the last of two objects with one name wins.
	f.Controllers = slices.DeleteFunc(f.Controllers, func(c expect.ManifestController) bool { return c.Deployment == deployment.Name })
	f.deployments[deployment.Name] = &deployment
	f.Version = cmp.Or(install.VersionLabel(controllers...), f.Version)
	for _, c := range controllers {
		f.Controllers = append(f.Controllers, expect.ManifestController{Profile: c.Profile.Name, Deployment: deployment.Name, Image: c.Spec.Image, Flags: c.Spec.Flags})
	}
	return nil
}
