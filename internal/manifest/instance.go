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
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// instance has the fields of a FluxInstance that say which controllers run, and with which arguments.
type instance struct {
	Spec struct {
		Distribution struct {
			Version string `json:"version"`
		} `json:"distribution"`
		Components []string `json:"components"`
		Cluster    struct {
			Multitenant bool `json:"multitenant"`
		} `json:"cluster"`
		Kustomize struct {
			Patches []patch `json:"patches"`
		} `json:"kustomize"`
	} `json:"spec"`
}

type patch struct {
	Patch  string `json:"patch"`
	Target struct {
		Kind          string `json:"kind"`
		Name          string `json:"name"`
		LabelSelector string `json:"labelSelector"`
	} `json:"target"`
}

// addInstance knows only the arguments that the instance adds. The operator holds the rest.
func (f *File) addInstance(object *unstructured.Unstructured, registry *profile.Registry) error {
	var in instance
	if err := toTyped(object, &in); err != nil {
		return err
	}
	if _, err := profile.ParseWanted(in.Spec.Distribution.Version); err != nil {
		return fmt.Errorf("spec.distribution.version: %w", err)
	}
	f.FromInstance, f.Version = true, in.Spec.Distribution.Version
	components := in.Spec.Components
	if len(components) == 0 {
		components = registry.Defaults()
	}
	for _, name := range components {
		var args []string
		if in.Spec.Cluster.Multitenant && name != profile.SourceController {
			args = append(args, "--no-cross-namespace-refs=true")
		}
		for _, p := range in.Spec.Kustomize.Patches {
			args = append(args, p.argumentsFor(name)...)
		}
		f.Controllers = append(f.Controllers, expect.ManifestController{Profile: name, Deployment: name, Flags: install.ParseFlags(args, nil)})
	}
	return nil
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
