package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	artifactInStorage  = "ArtifactInStorage"
	fetchFailed        = "FetchFailed"
	gitOperationFailed = "GitOperationFailed"
)

// sourceReconciler turns a repository into an artifact. A repository here is not Git, but a folder on a web
// server: HEAD names the newest commit, and COMMIT.yaml holds that commit's manifests.
type sourceReconciler struct {
	client        client.Client
	storage, host string
}

func reconcileGitRepositories(mgr ctrl.Manager, flags *fluxFlags) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(newObject(gitRepositoryKind), builder.WithPredicates(askedToReconcile)).
		Complete(&sourceReconciler{client: mgr.GetClient(), storage: flags.storagePath, host: flags.storageAdvAddr})
}

func (r *sourceReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	source, err := getSyncObject(ctx, r.client, gitRepositoryKind, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	source.acknowledge()
	if source.Spec.Suspend {
		return ctrl.Result{}, source.saveStatus(ctx, r.client)
	}

	if err := r.fetch(ctx, source); err != nil {
		err = fmt.Errorf("failed to checkout and determine revision: unable to list remote for '%s': %w", source.Spec.URL, err)
		source.mark(fetchFailed, metav1.ConditionTrue, gitOperationFailed, err.Error())
		source.fail(gitOperationFailed, err)
	} else {
		stored := fmt.Sprintf("stored artifact for revision '%s'", source.Status.Artifact.Revision)
		source.unmark(fetchFailed)
		source.mark(artifactInStorage, metav1.ConditionTrue, meta.SucceededReason, stored)
		source.succeed(meta.SucceededReason, stored)
	}
	if err := source.saveStatus(ctx, r.client); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: source.Spec.Interval.Duration}, nil
}

// fetch stores the newest commit. One that is stored already changes no time in the status.
func (r *sourceReconciler) fetch(ctx context.Context, source *syncObject) error {
	head, err := download(ctx, source.Spec.URL+"/HEAD")
	if err != nil {
		return err
	}
	commit := strings.TrimSpace(string(head))
	artifact := &meta.Artifact{
		Revision: "main@sha1:" + commit,
		Path:     path.Join("gitrepository", source.Namespace, source.Name, commit+".yaml"),
	}
	file := filepath.Join(r.storage, artifact.Path)
	if _, err := os.Stat(file); err == nil && source.Status.Artifact.HasRevision(artifact.Revision) {
		return nil
	}

	manifests, err := download(ctx, source.Spec.URL+"/"+commit+".yaml")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(file, manifests, 0o600); err != nil {
		return err
	}
	artifact.URL = "http://" + r.host + "/" + artifact.Path
	artifact.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(manifests))
	artifact.LastUpdateTime = metav1.Now()
	source.Status.Artifact = artifact
	// A new pod starts with empty storage, so its first reconcile renews the conditions.
	source.unmark(meta.ReadyCondition, artifactInStorage)
	return nil
}
