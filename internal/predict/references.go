package predict

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const kindAccount = "ServiceAccount"

// inEveryNamespace are made for each namespace, even for one that is new.
var inEveryNamespace = []string{
	"ServiceAccount/default", "ConfigMap/kube-root-ca.crt", "ConfigMap/openshift-service-ca.crt", "ConfigMap/istio-ca-root-cert",
}

// need is an object, or a key of one, that another cannot work without.
type need struct{ kind, name, key string }

type needs []need

func (all *needs) add(kind, name, key string, optional *bool) {
	if n := (need{kind, name, key}); name != "" && !ptr.Deref(optional, false) && !slices.Contains(*all, n) && !slices.Contains(inEveryNamespace, kind+"/"+name) {
		*all = append(*all, n)
	}
}

func needsOf(o *build.Object) (all needs) {
	if template := templateOf(o); template != nil {
		all.addPod(&template.Spec, change.Field[[]metav1.PartialObjectMetadata](o.Manifest, "spec", "volumeClaimTemplates"))
	} else if o != nil && model.KindOf(model.Ref(o.ID)).IsFlux() {
		if flux := change.NewFluxObject(o.Manifest); flux != nil && !flux.Suspended {
			for _, input := range flux.Inputs() {
				// The build has judged a Kustomization's ConfigMaps.
				if flux.Is(model.KindHelmRelease) || input.Is(change.KindSecret) {
					all.add(input.Kind, input.Name, "", &input.Optional)
				}
			}
		}
	}
	return all
}

func (all *needs) addPod(pod *corev1.PodSpec, claimTemplates []metav1.PartialObjectMetadata) {
	all.add(kindAccount, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), "", nil)
	mounted := map[string]bool{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		all.addEnvironment(container)
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for _, volume := range pod.Volumes {
		switch {
		case slices.ContainsFunc(claimTemplates, func(t metav1.PartialObjectMetadata) bool { return t.Name == volume.Name }):
		case volume.PersistentVolumeClaim != nil:
			all.add(model.KindClaim.Name, volume.PersistentVolumeClaim.ClaimName, "", nil)
		case !mounted[volume.Name]: // The kubelet leaves it out.
		case volume.ConfigMap != nil:
			all.addItems(volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
		case volume.Secret != nil:
			all.add(change.KindSecret.Name, volume.Secret.SecretName, "", volume.Secret.Optional)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					all.addItems(source.ConfigMap.Name, source.ConfigMap.Items, source.ConfigMap.Optional)
				} else if source.Secret != nil {
					all.add(change.KindSecret.Name, source.Secret.Name, "", source.Secret.Optional)
				}
			}
		}
	}
}

func (all *needs) addEnvironment(container corev1.Container) {
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			all.add(change.KindConfigMap.Name, ref.Name, "", ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			all.add(change.KindSecret.Name, ref.Name, "", ref.Optional)
		}
	}
	for _, variable := range container.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			all.add(change.KindConfigMap.Name, ref.Name, ref.Key, ref.Optional)
		} else if ref := from.SecretKeyRef; ref != nil {
			all.add(change.KindSecret.Name, ref.Name, "", ref.Optional)
		}
	}
}

func (all *needs) addItems(configMap string, items []corev1.KeyToPath, optional *bool) {
	all.add(change.KindConfigMap.Name, configMap, "", optional)
	for _, item := range items {
		all.add(change.KindConfigMap.Name, configMap, item.Key, optional)
	}
}

func (n need) isMetBy(object *unstructured.Unstructured) bool {
	has := func(field string) bool { return change.Field[*string](object, field, n.key) != nil }
	return object != nil && (n.key == "" || has("data") || has("binaryData"))
}

// checkReferences finds what an object needs in order to run, and nothing provides.
func (p *predictor) checkReferences(ctx context.Context, o *change.Object) {
	for _, n := range needsOf(o.Object) {
		ref := model.Ref{Kind: n.kind, Namespace: o.Namespace, Name: n.name}
		if o.Change == nil && !p.changes(ref) {
			continue
		}
		found, known := p.find(ctx, ref)
		if !known && ref.Is(change.KindSecret) {
			p.Skip("whether the Secrets exist that are referred to and not in Git")
		}
		if !known || n.isMetBy(found) || (found != nil && p.keepsKey(ctx, ref, n)) {
			continue
		}
		f := p.fault(cause.PodConfigMissing, o.Ref, "%s needs %s, which would not exist", o.Ref, ref)
		if found != nil {
			f = p.fault(cause.PodConfigMissing, o.Ref, "%s needs the key %s, which %s would not have", o.Ref, n.key, ref)
		}
		switch f.Title, f.Advice = "it needs something that would not be there", "Add it, or correct its name."; {
		case o.Is(model.KindHelmRelease):
			f.Code = cause.ReleaseFailed.Name
		case o.Is(model.KindKustomization):
			f.Code = cause.BuildFailed.Name
		case n.kind == kindAccount:
			f.Code = cause.PodCreationRefused.Name
		}
		f.Harmless = isIdle(o.Object)
		if p.Pruned[ref] == nil && slices.Contains(needsOf(o.Before()), n) && !isIdle(o.Before()) {
			live, _ := p.cluster.Get(ctx, ref)
			f.Old = !n.isMetBy(live)
		}
		if !f.Old || o.Change != nil {
			p.Predict(p.unlessProvided(f, ref, model.Ref{}))
		}
	}
}

// keepsKey reports whether a ConfigMap in Git has a key that someone else wrote, and that Flux will leave.
func (p *predictor) keepsKey(ctx context.Context, ref model.Ref, n need) bool {
	o := p.Applied[ref]
	if o == nil || (o.Before() != nil && n.isMetBy(o.Before().Manifest)) {
		return false
	}
	live, err := p.cluster.Get(ctx, ref)
	return !p.Optional("the keys of ConfigMaps", err) || n.isMetBy(live) || !o.Exact()
}
