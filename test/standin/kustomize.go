package main

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/object"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
)

const (
	// The real controller retries a download for minutes before it reports the failure.
	artifactPatience = 15 * time.Second
	retryInterval    = 2 * time.Second
)

// kustomizeReconciler applies the artifact of the GitRepository that has the Kustomization's own name, as a
// bootstrap's does. It builds nothing.
type kustomizeReconciler struct {
	client  client.Client
	applier *ssa.ResourceManager
	// applied and appliedAt are of the last reconcile that succeeded.
	applied   inputs
	appliedAt time.Time
}

// inputs are all that a reconcile depends on.
type inputs struct {
	uid               types.UID
	generation        int64
	request, revision string
}

func reconcileKustomizations(mgr ctrl.Manager, _ *fluxFlags) error {
	owner := ssa.Owner{Field: "kustomize-controller", Group: kustomizationKind.Group}
	newRevision := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return artifactRevision(e.ObjectOld) != artifactRevision(e.ObjectNew)
	}}
	return ctrl.NewControllerManagedBy(mgr).
		For(newObject(kustomizationKind), builder.WithPredicates(askedToReconcile)).
		Watches(newObject(gitRepositoryKind), &handler.EnqueueRequestForObject{}, builder.WithPredicates(newRevision)).
		Complete(&kustomizeReconciler{client: mgr.GetClient(), applier: ssa.NewResourceManager(mgr.GetClient(), nil, owner)})
}

func artifactRevision(source client.Object) string {
	revision, _, _ := unstructured.NestedString(source.(*unstructured.Unstructured).Object, "status", "artifact", "revision")
	return revision
}

func (r *kustomizeReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	root, err := getSyncObject(ctx, r.client, kustomizationKind, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if root.Spec.Suspend {
		root.Acknowledge()
		return ctrl.Result{}, saveStatus(ctx, r.client, root)
	}
	source, err := getSyncObject(ctx, r.client, gitRepositoryKind, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	artifact := source.Status.Artifact
	if artifact == nil {
		root.Fail(meta.ArtifactFailedReason, "Source artifact not found, retrying in 30s")
		return ctrl.Result{}, saveStatus(ctx, r.client, root)
	}

	// Two events for one change must not make two reconciles: the second would undo a test's fault.
	current := inputs{root.UID, root.Generation, root.Annotations[meta.ReconcileRequestAnnotation], artifact.Revision}
	if due := root.Spec.Interval.Duration - time.Since(r.appliedAt); current == r.applied && due > 0 {
		return ctrl.Result{RequeueAfter: due}, nil
	}
	return r.reconcile(ctx, root, artifact, current)
}

func (r *kustomizeReconciler) reconcile(ctx context.Context, root *rootsync.Object, artifact *meta.Artifact, current inputs) (ctrl.Result, error) {
	r.applied = inputs{}
	// A failure stays in view while it is retried, so that a test never meets the moment between two tries.
	if !apimeta.IsStatusConditionFalse(root.Status.Conditions, meta.ReadyCondition) {
		root.BeginApply()
		if err := saveStatus(ctx, r.client, root); err != nil {
			return ctrl.Result{}, err
		}
	}

	if err := r.sync(ctx, root, artifact); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Reconciliation failed")
		return ctrl.Result{RequeueAfter: retryInterval}, saveStatus(ctx, r.client, root)
	}
	if err := saveStatus(ctx, r.client, root); err != nil {
		return ctrl.Result{}, err
	}
	r.applied, r.appliedAt = current, time.Now()
	return ctrl.Result{RequeueAfter: root.Spec.Interval.Duration}, nil
}

// sync applies an artifact, and puts the outcome in the root's status.
func (r *kustomizeReconciler) sync(ctx context.Context, root *rootsync.Object, artifact *meta.Artifact) error {
	manifests, err := downloadArtifact(ctx, artifact.URL)
	if err != nil {
		root.Fail(meta.ArtifactFailedReason, err.Error())
		return err
	}
	inventory, err := r.apply(ctx, root, manifests)
	if err != nil {
		root.FailApply(artifact, meta.ReconciliationFailedReason, err.Error())
		return err
	}
	root.Applied(artifact, inventory)
	return nil
}

func downloadArtifact(ctx context.Context, url string) ([]byte, error) {
	giveUp := time.After(artifactPatience)
	for attempt := 1; ; attempt++ {
		archive, err := download(ctx, url)
		if err == nil {
			return unpack(archive)
		}
		ctrl.LoggerFrom(ctx).Info("request failed", "error", err.Error())
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-giveUp:
			return nil, fmt.Errorf("failed to download archive: GET %s giving up after %d attempt(s): %w", url, attempt, err)
		case <-time.After(time.Second):
		}
	}
}

func (r *kustomizeReconciler) apply(ctx context.Context, root *rootsync.Object, manifests []byte) (*rootsync.Inventory, error) {
	objects, err := ssautils.ReadObjects(bytes.NewReader(manifests))
	if err != nil {
		return nil, err
	}
	r.applier.SetOwnerLabels(objects, root.Name, root.Namespace)
	changes, err := r.applier.ApplyAll(ctx, objects, ssa.ApplyOptions{
		ExclusionSelector: map[string]string{kustomizationKind.Group + "/reconcile": "disabled"},
	})
	if err != nil {
		return nil, err
	}
	applied := &rootsync.Inventory{}
	for _, change := range changes.Entries {
		applied.Entries = append(applied.Entries, rootsync.Entry{ID: change.ObjMetadata.String(), Version: change.GroupVersion})
	}
	return applied, r.prune(ctx, root.Status.Inventory, applied)
}

// prune deletes what has left the inventory, which is nil before the first apply.
func (r *kustomizeReconciler) prune(ctx context.Context, before, after *rootsync.Inventory) error {
	var stale []*unstructured.Unstructured
	for _, entry := range ptr.Deref(before, rootsync.Inventory{}).Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(after.Entries, func(kept rootsync.Entry) bool { return kept.ID == entry.ID }) {
			o := newObject(id.GroupKind.WithVersion(path.Base(entry.Version)))
			o.SetNamespace(id.Namespace)
			o.SetName(id.Name)
			stale = append(stale, o)
		}
	}
	_, err := r.applier.DeleteAll(ctx, stale, ssa.DefaultDeleteOptions())
	return err
}
