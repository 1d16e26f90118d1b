package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// OfBuiltIn judges an object by the Go type of its kind, if it has one. Unknown fields are Dropped where kustomize-controller
// drops them. Helm does not, so those of a chart's object count as Undeclared. Nothing that it says quotes a Secret.
func OfBuiltIn(object *unstructured.Unstructured) (c Conformance, known bool) {
	kind := object.GroupVersionKind()
	goType, known := scheme.Scheme.AllKnownTypes()[kind]
	// Flux does not pass roles through their type, so the API server sees their unknown fields.
	dropsUnknown := kind.Group != rbacv1.GroupName || !strings.HasSuffix(kind.Kind, "Role")
	if kind == crdKind {
		goType, known, dropsUnknown = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), true, false
	}
	if !known {
		return c, false
	}
	isSecret := kind == corev1.SchemeGroupVersion.WithKind("Secret")
	manifest := maps.Clone(object.Object)
	delete(manifest, "status") // So does Flux.
	if c.checkType(manifest, goType, isSecret); dropsUnknown {
		c.Dropped, c.Undeclared = c.Undeclared, nil
	}
	c.checkMetadata(object, isSecret)
	switch kind.GroupKind().String() {
	case "Secret":
		c.checkKeys(manifest, true, "data", "stringData")
	case "ConfigMap":
		c.checkKeys(manifest, false, "data", "binaryData")
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps":
		c.checkSelector(manifest)
		c.checkLabels(manifest, field.NewPath("spec", "template", "metadata"), false)
	case "Job.batch":
		c.checkLabels(manifest, field.NewPath("spec", "template", "metadata"), false)
	case "CronJob.batch":
		c.checkLabels(manifest, field.NewPath("spec", "jobTemplate", "spec", "template", "metadata"), false)
	}
	return c.sorted(), true
}

// UnknownFields returns those of an object that a Go type lacks.
func UnknownFields(object *unstructured.Unstructured, typed runtime.Object) []string {
	var c Conformance
	c.checkType(object.Object, reflect.TypeOf(typed).Elem(), false)
	return c.sorted().Undeclared
}

func (c *Conformance) checkType(manifest map[string]any, goType reflect.Type, isSecret bool) {
	var types typeCheck
	types.check(nil, manifest, goType)
	for _, at := range types.unknown {
		c.Undeclared = append(c.Undeclared, shown(at, isSecret).String())
	}
	for _, wrong := range types.wrong {
		c.Invalid = append(c.Invalid, Violation{shown(wrong.at, isSecret).String(), wrong.message})
	}
	for _, list := range types.repeated {
		c.Duplicates = append(c.Duplicates, Violation{list.at.String(), list.message})
	}
}

// shown leaves out a Secret's key that is not valid, since that may be a value which was pasted in the wrong place.
func shown(at field.Path, isSecret bool) field.Path {
	if !isSecret {
		return at
	}
	for i, step := range at {
		if !step.InList && len(validation.IsConfigMapKey(step.Key)) > 0 && len(validation.IsQualifiedName(step.Key)) > 0 {
			return at[:i].Child("***")
		}
	}
	return at
}

func (c *Conformance) checkKeys(manifest map[string]any, isSecret bool, sections ...string) {
	seen := map[string]bool{}
	for _, section := range sections {
		data, _ := manifest[section].(map[string]any)
		for key := range data {
			at := field.NewPath(section, key)
			if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
				if isSecret {
					at = field.NewPath(section, "***")
				}
				c.Invalid = append(c.Invalid, Violation{at.String(), "is not a valid key: " + strings.Join(problems, "; ")})
			} else if seen[key] && !isSecret {
				c.Invalid = append(c.Invalid, Violation{at.String(), "is in " + sections[0] + " too"})
			}
			seen[key] = true
		}
	}
}

// checkSelector lets a manifest pass that only sets a few fields of a workload which something else made.
func (c *Conformance) checkSelector(manifest map[string]any) {
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
			Template struct {
				Metadata metav1.ObjectMeta `json:"metadata"`
				Spec     struct {
					Containers []container `json:"containers"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest, &workload) != nil {
		return // The check of types has said why.
	}
	template := workload.Spec.Template
	selector, err := metav1.LabelSelectorAsSelector(workload.Spec.Selector)
	switch {
	case workload.Spec.Selector == nil:
		if len(template.Metadata.Labels) > 0 && slices.ContainsFunc(template.Spec.Containers, func(c container) bool { return c.Image != "" }) {
			c.Invalid = append(c.Invalid, Violation{"spec.selector", "Required value"})
		}
	case err != nil:
		c.Invalid = append(c.Invalid, Violation{"spec.selector", err.Error()})
	case selector.Empty():
		c.Invalid = append(c.Invalid, Violation{"spec.selector", "must not be empty"})
	case !selector.Matches(labels.Set(template.Metadata.Labels)):
		c.Invalid = append(c.Invalid, Violation{"spec.template.metadata.labels", "do not match the selector " + selector.String()})
	}
}

type container struct {
	Image string `json:"image"`
}
