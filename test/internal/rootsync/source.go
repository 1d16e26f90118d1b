package rootsync

import (
	"fmt"
	"path"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	artifactInStorage = "ArtifactInStorage"
	fetchFailed       = "FetchFailed"
)

// ArtifactPath is where source-controller keeps a commit of this source.
func (o *Object) ArtifactPath(commit string) string {
	return path.Join("gitrepository", o.Namespace, o.Name, commit+".tar.gz")
}

// Store records a newly built artifact, which host serves.
func (o *Object) Store(host, commit, revision, digest string) {
	file := o.ArtifactPath(commit)
	o.Status.Artifact = &meta.Artifact{
		Revision: revision, Digest: digest, Path: file, URL: "http://" + host + "/" + file,
		LastUpdateTime: metav1.NewTime(o.Now()),
	}
	// A new pod starts with empty storage, so its first reconcile renews the conditions.
	o.unmark(meta.ReadyCondition, artifactInStorage)
}

// Fetched ends a reconcile whose commit is stored. One that stored nothing new changes no time.
func (o *Object) Fetched() {
	stored := fmt.Sprintf("stored artifact for revision '%s'", o.Status.Artifact.Revision)
	o.unmark(fetchFailed)
	o.mark(artifactInStorage, metav1.ConditionTrue, meta.SucceededReason, stored)
	o.succeed(meta.SucceededReason, stored)
}

// FailFetch ends a reconcile that could not read the repository. The old artifact stays.
func (o *Object) FailFetch(reason, message string) {
	o.mark(fetchFailed, metav1.ConditionTrue, reason, message)
	o.Fail(reason, message)
}
