package state

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// TemplatePath says where an object keeps its pod template, if its kind has one.
func TemplatePath(ref model.Ref) (_ field.Path, runsPods bool) {
	at, runsPods := build.PodTemplates[GroupKind(ref).String()]
	return at, runsPods
}

// Template returns what is known of an object's pod template, or nil. o may be nil.
func Template(o *build.Object) *corev1.PodTemplateSpec {
	if o == nil {
		return nil
	}
	at, runsPods := TemplatePath(o.Ref)
	if !runsPods {
		return nil
	}
	var keys []string
	for _, step := range at {
		keys = append(keys, step.Key)
	}
	return Known[corev1.PodTemplateSpec](o, keys...)
}

// workloadSpec has the fields that a workload may have beside its pod template.
type workloadSpec struct {
	Replicas             *int32                         `json:"replicas"`
	Suspend              bool                           `json:"suspend"`
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`
}

// ClaimTemplates returns those of a StatefulSet. Any other object has none.
func ClaimTemplates(o *build.Object) []corev1.PersistentVolumeClaim {
	if !o.Ref.Is(model.KindStatefulSet) {
		return nil
	}
	return ptr.Deref(Known[workloadSpec](o, "spec"), workloadSpec{}).VolumeClaimTemplates
}

// IsIdle reports whether a workload asks for no pods.
func IsIdle(o *build.Object) bool {
	spec := Known[workloadSpec](o, "spec")
	return spec != nil && (spec.Suspend || ptr.Deref(spec.Replicas, 1) == 0)
}

// inEveryNamespace are made for each namespace, even for one that is new.
var inEveryNamespace = []string{
	"ServiceAccount/default", "ConfigMap/kube-root-ca.crt", "ConfigMap/openshift-service-ca.crt", "ConfigMap/istio-ca-root-cert",
}

// podUses gathers the references of a pod.
type podUses struct {
	namespace string
	all       []Reference
}

func (p *podUses) add(kind *model.Kind, name, key string, use Use, optional *bool) {
	given := slices.Contains(inEveryNamespace, kind.Name+"/"+name)
	p.all = append(p.all, Reference{Ref: kind.Ref(p.namespace, name), Use: use, Key: key, Optional: given || ptr.Deref(optional, false)})
}

// mounts are those of one volume.
type mounts struct {
	// refreshed is set if a container that keeps running has it whole, so that it sees edits.
	refreshed bool
	// subPaths are read only at the start. An empty one stands for all.
	subPaths []string
	// shared is set if the volume has several sources, any of which may have a file.
	shared bool
}

func (m mounts) with(mount corev1.VolumeMount, keepsRunning bool) mounts {
	return mounts{refreshed: m.refreshed || (keepsRunning && mount.SubPath+mount.SubPathExpr == ""), subPaths: append(m.subPaths, mount.SubPath)}
}

// use is that of the file at a path in the volume or, with none, of all its files.
func (m mounts) use(file string) Use {
	if !m.refreshed && slices.ContainsFunc(m.subPaths, func(subPath string) bool { return subPath == "" || source.Within(path.Clean(subPath), file) }) {
		return ReadsAtStart
	}
	return Needs
}

func (p *podUses) addItems(kind *model.Kind, name string, items []corev1.KeyToPath, m mounts, optional *bool) {
	for _, item := range items {
		p.add(kind, name, item.Key, m.use(path.Clean(item.Path)), optional)
	}
	if len(items) > 0 {
		return
	}
	p.add(kind, name, "", m.use(""), optional)
	for _, key := range m.subPaths {
		if key = path.Clean(key); key != "." {
			p.all = append(p.all, Reference{Ref: kind.Ref(p.namespace, name), Use: m.use(key), Key: key, SubPath: true, Optional: m.shared || ptr.Deref(optional, false)})
		}
	}
}

func podReferences(o *Object) []Reference {
	template := Template(o.Object)
	if template == nil {
		return nil
	}
	p, pod := podUses{namespace: o.Namespace}, &template.Spec
	p.add(KindAccount, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, model.DefaultAccount), "", Needs, nil)
	mounted := map[string]mounts{}
	for i, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		p.addEnvironment(container)
		keepsRunning := i >= len(pod.InitContainers) || ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = mounted[mount.Name].with(mount, keepsRunning)
		}
	}
	claimTemplates := ClaimTemplates(o.Object)
	for _, volume := range pod.Volumes {
		switch m, isMounted := mounted[volume.Name]; {
		case slices.ContainsFunc(claimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name }):
		case volume.PersistentVolumeClaim != nil:
			p.add(model.KindClaim, volume.PersistentVolumeClaim.ClaimName, "", Needs, nil)
		case isMounted: // The kubelet leaves out any other.
			p.addVolume(volume, m)
		}
	}
	return p.all
}

func (p *podUses) addVolume(volume corev1.Volume, m mounts) {
	if from := volume.ConfigMap; from != nil {
		p.addItems(KindConfigMap, from.Name, from.Items, m, from.Optional)
	}
	if from := volume.Secret; from != nil {
		p.addItems(KindSecret, from.SecretName, from.Items, m, from.Optional)
	}
	sources := ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources
	m.shared = len(sources) > 1
	for _, projected := range sources {
		if from := projected.ConfigMap; from != nil {
			p.addItems(KindConfigMap, from.Name, from.Items, m, from.Optional)
		} else if from := projected.Secret; from != nil {
			p.addItems(KindSecret, from.Name, from.Items, m, from.Optional)
		}
	}
}

func (p *podUses) addEnvironment(container corev1.Container) {
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			p.add(KindConfigMap, ref.Name, "", ReadsAtStart, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			p.add(KindSecret, ref.Name, "", ReadsAtStart, ref.Optional)
		}
	}
	for _, variable := range container.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			p.add(KindConfigMap, ref.Name, ref.Key, ReadsAtStart, ref.Optional)
		} else if ref := from.SecretKeyRef; ref != nil {
			p.add(KindSecret, ref.Name, ref.Key, ReadsAtStart, ref.Optional)
		}
	}
}
