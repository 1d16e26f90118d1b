package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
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
	if source.Spec.Suspend {
		source.Acknowledge()
		return ctrl.Result{}, saveStatus(ctx, r.client, source)
	}

	if err := r.fetch(ctx, source); err != nil {
		source.FailFetch("GitOperationFailed",
			fmt.Sprintf("failed to checkout and determine revision: unable to list remote for '%s': %v", source.Spec.URL, err))
	} else {
		source.Fetched()
	}
	if err := saveStatus(ctx, r.client, source); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: source.Spec.Interval.Duration}, nil
}

// fetch stores the newest commit, unless it is stored already.
func (r *sourceReconciler) fetch(ctx context.Context, source *rootsync.Object) error {
	head, err := download(ctx, source.Spec.URL+"/HEAD")
	if err != nil {
		return err
	}
	commit := strings.TrimSpace(string(head))
	revision, file := "main@sha1:"+commit, filepath.Join(r.storage, source.ArtifactPath(commit))
	if _, err := os.Stat(file); err == nil && source.Status.Artifact.HasRevision(revision) {
		return nil
	}

	manifests, err := download(ctx, source.Spec.URL+"/"+commit+".yaml")
	if err != nil {
		return err
	}
	archive, err := pack(manifests)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(file, archive, 0o600); err != nil {
		return err
	}
	source.Store(r.host, commit, revision, fmt.Sprintf("sha256:%x", sha256.Sum256(archive)))
	return nil
}
