package schema

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	validationfield "k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// maxCronJobName leaves room for the suffix of its Jobs.
const maxCronJobName = 52

// checkMetadata passes over a value of the wrong type, which the check of types names.
func (c *Conformance) checkMetadata(object *unstructured.Unstructured, isSecret bool) {
	if name := object.GetName(); name != "" {
		for _, problem := range nameProblems(object) {
			c.refuse(field.NewPath("metadata", "name"), validationfield.Invalid(nil, name, problem))
		}
	}
	c.checkLabels(object.Object, field.NewPath("metadata"), isSecret)
}

// nameProblems goes by the most lenient release, where they differ.
func nameProblems(object *unstructured.Unstructured) []string {
	name, kind := object.GetName(), object.GroupVersionKind()
	switch kind.GroupKind().String() {
	case "Namespace", "Service":
		return validation.IsDNS1123Label(name)
	case "CronJob.batch":
		if len(name) > maxCronJobName {
			return []string{fmt.Sprintf("must be no more than %d characters", maxCronJobName)}
		}
	case "Job.batch":
		// Its name becomes a label of its pods.
		if manual, _, _ := unstructured.NestedBool(object.Object, "spec", "manualSelector"); !manual && len(name) > content.LabelValueMaxLength {
			return content.IsLabelValue(name)
		}
	case "ConfigMap", "Secret", "ServiceAccount", "Pod", "PersistentVolume", "PersistentVolumeClaim", "LimitRange", "ResourceQuota", "Endpoints",
		"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "HorizontalPodAutoscaler.autoscaling",
		"Ingress.networking.k8s.io", "IngressClass.networking.k8s.io", "NetworkPolicy.networking.k8s.io",
		"StorageClass.storage.k8s.io", "PriorityClass.scheduling.k8s.io":
	default:
		if scheme.Scheme.Recognizes(kind) {
			return content.IsPathSegmentName(name)
		}
	}
	return validation.IsDNS1123Subdomain(name)
}

// checkLabels takes labels and annotations one by one, since Kubernetes' validators do not say which is at fault.
func (c *Conformance) checkLabels(manifest map[string]any, metadata field.Path, isSecret bool) {
	for section, validate := range map[string]func(map[string]string, *validationfield.Path) validationfield.ErrorList{
		"labels": metavalidation.ValidateLabels, "annotations": apivalidation.ValidateAnnotations,
	} {
		found, _ := metadata.Child(section).Get(manifest)
		entries, _ := found.(map[string]any)
		all := map[string]string{}
		for key, value := range entries {
			all[key], _ = value.(string)
			for _, err := range validate(map[string]string{key: all[key]}, nil) {
				if isSecret {
					err.BadValue = nil
				}
				if err.Type != validationfield.ErrorTypeTooLong {
					c.refuse(shown(metadata.Child(section).Child(key), isSecret), err)
				}
			}
		}
		if err := apivalidation.ValidateAnnotationsSize(all); err != nil {
			c.Invalid = append(c.Invalid, Violation{metadata.Child(section).String(), strings.TrimPrefix(err.Error(), "annotations ")})
		}
	}
}
