package flux

import (
	"context"
	"encoding/json"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
)

type fields = map[string]any

// Entries returns the inventory of a stream of YAML whose objects name their namespace.
func Entries(manifests string) (entries []rootsync.Entry, _ error) {
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	for _, o := range objects {
		kind := o.GroupVersionKind()
		entries = append(entries, rootsync.Entry{ID: strings.Join([]string{o.GetNamespace(), o.GetName(), kind.Group, kind.Kind}, "_"), Version: kind.Version})
	}
	return entries, err
}

// Reconciled gives a Kustomization the status that it has once it has applied the manifests at a revision.
func (a ServerSide) Reconciled(ctx context.Context, kustomization client.ObjectKey, revision, manifests string) error {
	entries, err := Entries(manifests)
	if err != nil {
		return err
	}
	return a.markReady(ctx, kustomizations, kustomization, fields{
		"lastAppliedRevision": revision, "lastAttemptedRevision": revision, "inventory": rootsync.Inventory{Entries: entries},
	})
}

// Indexed gives a HelmRepository the status that it has once its index is fetched.
func (a ServerSide) Indexed(ctx context.Context, repository client.ObjectKey) error {
	return a.markReady(ctx, helmRepositories, repository, artifactStatus(digest("index")))
}

// HelmRelease is one whose chart is from a HelmRepository, and what Helm has rendered for it.
type HelmRelease struct {
	client.ObjectKey
	Repository client.ObjectKey
	Chart      string
	// Versions are the chart's in each revision, the oldest first.
	Versions  []string
	Manifests string
}

// Release does what helm-controller does: it makes the HelmChart, applies the objects, and records the last revision as deployed.
func (a ServerSide) Release(ctx context.Context, r HelmRelease) error {
	version, chartKey := r.Versions[len(r.Versions)-1], client.ObjectKey{Namespace: r.Repository.Namespace, Name: r.Namespace + "-" + r.Name}
	chart := helmCharts.object(chartKey)
	chart.Object["spec"] = fields{"chart": r.Chart, "version": version, "interval": "10m", "sourceRef": fields{"kind": helmRepositories.kind, "name": r.Repository.Name}}
	objects, err := ssautils.ReadObjects(strings.NewReader(r.Manifests))
	if err != nil {
		return err
	}
	for _, o := range objects {
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{helmReleases.group + "/name": r.Name, helmReleases.group + "/namespace": r.Namespace}))
		o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": r.Name, "meta.helm.sh/release-namespace": r.Namespace}))
	}
	for _, o := range append(objects, chart) {
		if err := a.manager.Client().Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner(Helm), client.ForceOwnership); err != nil {
			return err
		}
	}
	if err := a.markReady(ctx, helmCharts, chartKey, artifactStatus(version)); err != nil {
		return err
	}
	entries, err := Entries(r.Manifests)
	if err != nil {
		return err
	}
	return a.markReady(ctx, helmReleases, r.ObjectKey, fields{
		"helmChart": chartKey.String(), "storageNamespace": r.Namespace, "lastAttemptedRevision": version,
		"history": r.history(), "inventory": rootsync.Inventory{Entries: entries},
	})
}

func (r HelmRelease) history() (history helmv2.Snapshots) {
	for i, version := range r.Versions {
		history = append(history, &helmv2.Snapshot{
			Name: r.Name, Namespace: r.Namespace, Version: i + 1, Status: "superseded", ChartName: r.Chart, ChartVersion: version,
			Digest: digest(version), ConfigDigest: digest(r.Name), FirstDeployed: metav1.Now(), LastDeployed: metav1.Now(),
		})
	}
	history.SortByVersion()
	history[0].Status = "deployed"
	return history
}

func artifactStatus(revision string) fields {
	return fields{"artifact": fields{"revision": revision, "digest": digest(revision), "lastUpdateTime": metav1.Now()}}
}

// markReady writes a status for the object's present generation.
func (a ServerSide) markReady(ctx context.Context, of api, key client.ObjectKey, status fields) error {
	object := of.object(key)
	if err := a.manager.Client().Get(ctx, key, object); err != nil {
		return err
	}
	status["observedGeneration"] = object.GetGeneration()
	status["conditions"] = []metav1.Condition{{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", ObservedGeneration: object.GetGeneration(), LastTransitionTime: metav1.Now(),
	}}
	patch, err := json.Marshal(fields{"status": status})
	if err != nil {
		return err
	}
	return a.manager.Client().Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(of.controller))
}

// object is an empty one of the newest version.
func (a api) object(key client.ObjectKey) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: a.group, Version: a.stored(Future).Version, Kind: a.kind})
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return object
}
