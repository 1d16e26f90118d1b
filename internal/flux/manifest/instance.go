package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// instance has the fields of a FluxInstance's spec that say which controllers run, and with which arguments.
type instance struct {
	Distribution struct {
		Version string `json:"version"`
	} `json:"distribution"`
	Components []string `json:"components"`
	Cluster    struct {
		Multitenant                 *bool  `json:"multitenant"`
		TenantDefaultServiceAccount string `json:"tenantDefaultServiceAccount"`
	} `json:"cluster"`
	Kustomize struct {
		Patches []patch `json:"patches"`
	} `json:"kustomize"`
}

type patch struct {
	Patch  string `json:"patch"`
	Target struct {
		Kind          string `json:"kind"`
		Name          string `json:"name"`
		LabelSelector string `json:"labelSelector"`
	} `json:"target"`
}

func (f *File) addFluxInstance(object *unstructured.Unstructured, registry *profile.Registry) error {
	var typed struct {
		Spec instance `json:"spec"`
	}
	if err := toTyped(object, &typed); err != nil {
		return err
	}
	return f.addInstance(typed.Spec, "spec", registry)
}

// addInstance knows only the arguments that the instance adds. The operator holds the rest.
// path is where the instance's fields are, for errors.
func (f *File) addInstance(in instance, path string, registry *profile.Registry) error {
	if _, err := profile.ParseWanted(in.Distribution.Version); err != nil {
		return fmt.Errorf("%s.distribution.version: %w", path, err)
	}
	patches, err := splitPatches(&f.budget, in.Kustomize.Patches)
	if err != nil {
		return fmt.Errorf("%s.kustomize.patches: %w", path, err)
	}
	f.FromInstance, f.Version = true, in.Distribution.Version
	components := in.Components
	if len(components) == 0 {
		components = registry.Defaults()
	}
	for _, name := range components {
		var args []string
		if ptr.Deref(in.Cluster.Multitenant, false) && name != profile.SourceController {
			args = append(args, "--no-cross-namespace-refs=true")
			if name == profile.KustomizeController || name == model.KindHelmRelease.Controller {
				args = append(args, "--default-service-account="+cmp.Or(in.Cluster.TenantDefaultServiceAccount, model.DefaultAccount))
			}
		}
		for _, p := range patches {
			args = append(args, p.argumentsFor(name)...)
		}
		f.Controllers = append(f.Controllers, expect.ManifestController{Profile: name, Deployment: name, Flags: install.ParseFlags(args, nil)})
	}
	return nil
}

// splitPatches returns a patch for each document, with its aliases resolved.
func splitPatches(budget *safeyaml.Budget, patches []patch) ([]patch, error) {
	var split []patch
	for _, p := range patches {
		for document, err := range budget.Documents(strings.NewReader(p.Patch)) {
			if err != nil {
				return nil, err
			}
			split = append(split, patch{Patch: string(document), Target: p.Target})
		}
	}
	return split, nil
}

// argumentsFor returns the arguments that a JSON patch or a strategic merge gives a controller.
func (p patch) argumentsFor(controller string) (args []string) {
	var merge appsv1.Deployment
	if yaml.Unmarshal([]byte(p.Patch), &merge) == nil {
		if p.Target == (patch{}).Target {
			p.Target.Kind, p.Target.Name = merge.Kind, merge.Name
		}
		for _, container := range merge.Spec.Template.Spec.Containers {
			if container.Name == "manager" {
				args = container.Args
			}
		}
	}
	var operations []struct {
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	_ = yaml.Unmarshal([]byte(p.Patch), &operations) // A patch is of one form or the other.
	for _, operation := range operations {
		one, all := "", []string(nil)
		if strings.HasPrefix(operation.Path, "/spec/template/spec/containers/0/args") &&
			(json.Unmarshal(operation.Value, &one) == nil || json.Unmarshal(operation.Value, &all) == nil) {
			args = append(append(args, one), all...)
		}
	}
	if !p.selects(controller) {
		return nil
	}
	return args
}

func (p patch) selects(controller string) bool {
	named, _ := regexp.MatchString("^(?:"+cmp.Or(p.Target.Name, ".*")+")$", controller)
	selector, err := labels.Parse(p.Target.LabelSelector)
	own := labels.Set{install.LabelPartOf: "flux", "app.kubernetes.io/component": controller}
	return named && cmp.Or(p.Target.Kind, model.KindDeployment.Name) == model.KindDeployment.Name && err == nil && selector.Matches(own)
}
