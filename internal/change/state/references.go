package state

import (
	"cmp"
	"context"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Use is what one object does with another.
type Use int

// The uses.
const (
	// Needs is for what an object cannot work without, and follows as it changes.
	Needs Use = iota
	// ReadsAtStart is for a ConfigMap or a Secret that a pod reads only as it starts.
	ReadsAtStart
	// Selects is for the pods of a Service. Its Ref has no name.
	Selects
	// SendsTo is for the backend of a route.
	SendsTo
	// GrantsTo is for the subject of a binding. A change to the binding reaches the account, and not the other way.
	GrantsTo
	// Builds is for what an applier builds from, which its build shows the effect of.
	Builds
	// Follows is for a dependency, and Serves for a CRD or a controller.
	Follows
	Serves
	// Awaits is for what a Kustomization's health check names, and Scales for the target of an autoscaler.
	Awaits
	Scales
)

// Reference is one object's use of another.
type Reference struct {
	model.Ref
	Use Use
	// Optional is set if the object works without it.
	Optional bool
	// SubPath is set for a file that is mounted alone. If its Key is not there, the pod starts with an empty folder in its place.
	SubPath bool
	// Key is of a ConfigMap or a Secret, and Port of a Service.
	Key  string
	Port intstr.IntOrString
	// Selector is set for Selects.
	Selector labels.Set
}

// referrer reads the references of a kind. acrossNamespaces is set if they may name another namespace.
type referrer struct {
	read             func(*Object) []Reference
	acrossNamespaces bool
}

// GatewayGroup is that of the Gateway API.
const GatewayGroup = "gateway.networking.k8s.io"

var referrers = func() map[runtimeschema.GroupKind]referrer {
	all := map[runtimeschema.GroupKind]referrer{
		{Kind: "Service"}: {read: serviceReferences},
		{Group: networkingv1.GroupName, Kind: "Ingress"}:      {read: ingressReferences},
		GroupKind(KindAutoscaler.Ref("", "")):                 {read: autoscalerReferences},
		{Group: rbacv1.GroupName, Kind: "RoleBinding"}:        {bindingReferences, true},
		{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}: {bindingReferences, true},
	}
	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"} {
		all[runtimeschema.GroupKind{Group: GatewayGroup, Kind: kind}] = referrer{routeReferences, true}
	}
	for kind := range build.PodTemplates {
		all[runtimeschema.ParseGroupKind(kind)] = referrer{read: podReferences}
	}
	return all
}()

// References returns all that an object refers to. It answers both what is missing, and what a change reaches.
func (s *State) References(ctx context.Context, o *Object) (all []Reference) {
	if r, refers := referrers[GroupKind(o.Ref)]; refers && o.Manifest != nil {
		all = r.read(o)
	} else if flux := s.Flux[o.Ref]; flux != nil {
		all = s.fluxReferences(flux)
	}
	if IsCustom(o.Group) {
		if api, _ := s.API(ctx, GroupKind(o.Ref)); api != nil {
			all = append(all, Reference{Ref: KindCRD.Ref("", api.Resource.String()), Use: Serves})
		}
	}
	return slices.DeleteFunc(all, func(r Reference) bool { return (r.Name == "" && r.Use != Selects) || HasUnknownName(r.Ref) })
}

func (s *State) fluxReferences(o *FluxObject) (all []Reference) {
	// What writes an ExternalArtifact is no source of it.
	if !o.Is(model.KindExternalArtifact) {
		for _, ref := range slices.Concat(o.sources(), o.Values) {
			all = append(all, Reference{Ref: ref, Use: Builds})
		}
	}
	for _, ref := range o.DependsOn {
		all = append(all, Reference{Ref: ref, Use: Follows})
	}
	if k, _ := o.Typed.(*kustomizev1.Kustomization); k != nil && !k.Spec.Wait && !o.Remote && !o.Suspended {
		for _, check := range k.Spec.HealthChecks {
			// Where one with no namespace is looked for rests on the scope of its kind.
			if version, err := runtimeschema.ParseGroupVersion(cmp.Or(check.APIVersion, "apps/v1")); err == nil && check.Namespace != "" {
				all = append(all, Reference{Ref: model.Ref{Group: version.Group, Kind: check.Kind, Namespace: check.Namespace, Name: check.Name}, Use: Awaits})
			}
		}
	}
	if watcher := install.CoverageOf(o.FluxObject, s.Controllers).Watcher; watcher != nil {
		all = append(all, Reference{Ref: watcher.Ref(), Use: Serves})
	}
	return all
}

func serviceReferences(o *Object) []Reference {
	spec := Known[corev1.ServiceSpec](o.Object, "spec")
	if spec == nil || len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName || !o.Knows(field.NewPath("spec", "selector")) {
		return nil
	}
	return []Reference{{Ref: model.KindPod.Ref(o.Namespace, ""), Use: Selects, Selector: spec.Selector}}
}

func autoscalerReferences(o *Object) []Reference {
	target := Known[autoscalingv2.CrossVersionObjectReference](o.Object, "spec", "scaleTargetRef")
	if target == nil || target.APIVersion == "" {
		return nil
	}
	kind := runtimeschema.FromAPIVersionAndKind(target.APIVersion, target.Kind)
	return []Reference{{Ref: model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: o.Namespace, Name: target.Name}, Use: Scales}}
}

func ingressReferences(o *Object) (all []Reference) {
	spec := ptr.Deref(Known[networkingv1.IngressSpec](o.Object, "spec"), networkingv1.IngressSpec{})
	backends := []networkingv1.IngressBackend{ptr.Deref(spec.DefaultBackend, networkingv1.IngressBackend{})}
	for _, rule := range spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, path.Backend)
		}
	}
	for _, backend := range backends {
		// Under this port, the AWS load balancer controller takes the name for that of an annotation.
		if service := backend.Service; service != nil && service.Port.Name != "use-annotation" {
			port := intstr.FromInt32(service.Port.Number)
			if service.Port.Name != "" {
				port = intstr.FromString(service.Port.Name)
			}
			all = append(all, Reference{Ref: model.KindService.Ref(o.Namespace, service.Name), Use: SendsTo, Port: port})
		}
	}
	return all
}

// routeSpec has what the routes of the Gateway API share.
type routeSpec struct {
	ParentRefs []routeReference `json:"parentRefs"`
	Rules      []struct {
		BackendRefs []routeReference `json:"backendRefs"`
	} `json:"rules"`
}

type routeReference struct {
	Group     *string `json:"group"`
	Kind      string  `json:"kind"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Port      int32   `json:"port"`
	Weight    *int32  `json:"weight"`
}

func (r routeReference) in(namespace, group, kind string) model.Ref {
	return model.Ref{Group: ptr.Deref(r.Group, group), Kind: cmp.Or(r.Kind, kind), Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

func routeReferences(o *Object) (all []Reference) {
	spec := ptr.Deref(Known[routeSpec](o.Object, "spec"), routeSpec{})
	for _, parent := range spec.ParentRefs {
		// A route may name the Gateways of several clusters, and needs only one.
		all = append(all, Reference{Ref: parent.in(o.Namespace, GatewayGroup, "Gateway"), Use: SendsTo, Optional: len(spec.ParentRefs) > 1})
	}
	for _, rule := range spec.Rules {
		for _, backend := range rule.BackendRefs {
			ref := backend.in(o.Namespace, "", model.KindService.Name)
			all = append(all, Reference{Ref: ref, Use: SendsTo, Port: intstr.FromInt32(backend.Port), Optional: ptr.Deref(backend.Weight, 1) == 0 || !ref.Is(model.KindService)})
		}
	}
	return all
}

// bindingReferences are optional, as a binding to nothing does no harm of its own.
func bindingReferences(o *Object) []Reference {
	binding := ptr.Deref(Known[rbacv1.RoleBinding](o.Object), rbacv1.RoleBinding{})
	all := []Reference{{Ref: RoleOf(binding.RoleRef, o.Namespace), Optional: true}}
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			all = append(all, Reference{Ref: KindAccount.Ref(cmp.Or(subject.Namespace, o.Namespace), subject.Name), Use: GrantsTo, Optional: true})
		}
	}
	return all
}

// RoleOf returns the role that a binding in a namespace refers to.
func RoleOf(ref rbacv1.RoleRef, namespace string) model.Ref {
	if ref.Kind == "ClusterRole" {
		namespace = ""
	}
	return model.Ref{Group: rbacv1.GroupName, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
}
