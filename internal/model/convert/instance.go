package convert

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// FluxInstance has the judged fields of the Flux Operator's object. They are
// declared here because the operator's Go API is under the AGPL.
type FluxInstance struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Components []string `json:"components"`
		Sharding   struct {
			Shards []string `json:"shards"`
		} `json:"sharding"`
		Sync *struct {
			Name string `json:"name"`
		} `json:"sync"`
		Kustomize struct {
			Patches []struct {
				Patch string `json:"patch"`
			} `json:"patches"`
		} `json:"kustomize"`
	} `json:"spec"`
	Status struct {
		FluxStatus `json:",inline"`
		Inventory  *inventory `json:"inventory"`
		Components []struct {
			Name string `json:"name"`
			Tag  string `json:"tag"`
		} `json:"components"`
	} `json:"status"`
}

// Instance converts a FluxInstance, filling in the operator's defaults.
func Instance(o *FluxInstance, registry *profile.Registry) *model.Instance {
	out := &model.Instance{
		Ref:        model.Ref{Kind: "FluxInstance", Namespace: o.Metadata.Namespace, Name: o.Metadata.Name},
		Ready:      o.Status.ready(o.Metadata.Generation),
		Stalled:    o.Status.stalled(),
		Disabled:   strings.EqualFold(o.Metadata.Annotations["fluxcd.controlplane.io/reconcile"], "disabled"),
		Components: o.Spec.Components,
		Tags:       map[string]string{},
	}
	if len(out.Components) == 0 {
		out.Components = registry.Defaults()
	}
	for _, c := range o.Status.Components {
		out.Tags[c.Name] = c.Tag
	}
	out.Shards = o.shards(out.Components)
	out.Applied, _, _ = strings.Cut(o.Status.LastAppliedRevision, "@")
	for _, p := range o.Spec.Kustomize.Patches {
		out.PatchesImages = out.PatchesImages || strings.Contains(p.Patch, "image:") || strings.Contains(p.Patch, "/image")
	}
	if o.Spec.Sync != nil {
		out.SyncName = cmp.Or(o.Spec.Sync.Name, out.Namespace)
	}
	return out
}

// alwaysSharded are the controllers that every version of the operator shards.
var alwaysSharded = []string{profile.SourceController, profile.KustomizeController, profile.HelmController}

// shards names the Deployments that the instance's shards must have. Which other
// controllers get any depends on the versions of both the operator and Flux, so
// for those it goes by what the operator has applied.
func (o *FluxInstance) shards(components []string) (deployments []string) {
	applied := map[string]bool{}
	for _, entry := range ptr.Deref(o.Status.Inventory.entries(), nil) {
		if entry.Kind == "Deployment" {
			applied[entry.Name] = true
		}
	}
	for _, component := range components {
		for _, shard := range o.Spec.Sharding.Shards {
			if name := component + "-" + shard; applied[name] || slices.Contains(alwaysSharded, component) {
				deployments = append(deployments, name)
			}
		}
	}
	return deployments
}
