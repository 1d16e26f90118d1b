package flux

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// FirstCommit is the commit that a new Sync has applied.
const FirstCommit = "e5a52a0eafa73d4aaeb5c0bf779331f41bc9baa3"

const succeeded = "ReconciliationSucceeded"

// Sync is the root GitRepository and Kustomization. Nothing reconciles them by
// itself: a test takes each of the controllers' steps when it sees fit.
type Sync struct {
	install *Installation
	source  *resource[sourceSpec, sourceStatus]
	root    *resource[rootSpec, rootStatus]
}

func newSync(i *Installation) *Sync {
	meta := metav1.ObjectMeta{Name: i.Namespace, Labels: i.rootLabels()}
	if i.Method == Operator {
		meta.Labels = i.labels(Kustomize)
	}
	repository := sourceSpec{URL: "ssh://git@git.example.com/fleet", Interval: "1m0s", SecretRef: reference{Name: i.Namespace}}
	repository.Ref.Branch = "main"
	s := &Sync{
		install: i,
		source:  newResource[sourceSpec, sourceStatus](i, gitRepositories, meta, repository),
		root: newResource[rootSpec, rootStatus](i, kustomizations, meta, rootSpec{
			SourceRef: reference{Kind: "GitRepository", Name: i.Namespace}, Path: "./clusters/test", Interval: "10m0s", Prune: true,
		}),
	}
	if i.Method == Bootstrap && i.Release.since("0.18") {
		s.root.status.Inventory = i.inventory()
	}
	s.fetch(FirstCommit, i.node.Now().Add(time.Minute-node.Uptime))
	s.apply(i.node.Now().Add(-time.Minute))
	return s
}

// Revision is how this release of Flux writes a commit.
func (s *Sync) Revision(commit string) string {
	if !s.install.Release.since("0.40") {
		return "main/" + commit
	}
	return "main@sha1:" + commit
}

// Fetch is source-controller storing commit. It answers any request to reconcile.
func (s *Sync) Fetch(commit string) {
	s.fetch(commit, s.nextSecond())
}

// Apply is kustomize-controller applying what was fetched. It answers any request to reconcile.
func (s *Sync) Apply() {
	s.apply(s.nextSecond())
}

// FailFetch is source-controller failing. The old artifact stays.
func (s *Sync) FailFetch(reason, message string) {
	s.source.status.LastHandledReconcileAt = s.source.request()
	s.source.status.Conditions = s.source.ready(metav1.ConditionFalse, reason, message, s.nextSecond())
	s.source.writeStatus()
}

// FailApply is kustomize-controller failing on what was fetched.
func (s *Sync) FailApply(reason, message string) {
	s.finishApply(metav1.ConditionFalse, reason, message, s.nextSecond())
}

// Suspend suspends the root, which stays Ready.
func (s *Sync) Suspend() {
	s.root.spec.Suspend = true
	s.root.writeSpec()
}

// SetURL changes the repository's address, and fetches from it.
func (s *Sync) SetURL(url string) {
	s.source.spec.URL = url
	s.source.writeSpec()
	s.Fetch(FirstCommit)
}

// SourceRequested reports whether a request to reconcile the source awaits its answer.
func (s *Sync) SourceRequested() bool {
	return s.source.request() != s.source.status.LastHandledReconcileAt
}

// RootRequested reports whether a request to reconcile the root awaits its answer.
func (s *Sync) RootRequested() bool {
	return s.root.request() != s.root.status.LastHandledReconcileAt
}

// RequestSource is someone running `flux reconcile source git`.
func (s *Sync) RequestSource() {
	s.source.ask(s.nextSecond())
}

// RequestRoot is someone running `flux reconcile kustomization`.
func (s *Sync) RequestRoot() {
	s.root.ask(s.nextSecond())
}

// nextSecond waits for one to begin. Kubernetes keeps most times to the second,
// and a step must be seen to follow whatever the test did before it.
func (s *Sync) nextSecond() time.Time {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	return s.install.node.Now()
}

func (s *Sync) fetch(commit string, at time.Time) {
	revision := s.Revision(commit)
	s.source.status = sourceStatus{
		reconciled: reconciled{
			ObservedGeneration:     s.source.generation,
			LastHandledReconcileAt: s.source.request(),
			Conditions:             s.dated(s.source.ready(metav1.ConditionTrue, "Succeeded", "stored artifact for revision '"+revision+"'", at)),
		},
		Artifact: artifact{
			Revision:       revision,
			LastUpdateTime: metav1.NewTime(at),
			URL:            fmt.Sprintf("http://source-controller.%s.svc.cluster.local./gitrepository/%[1]s/%[1]s/%s.tar.gz", s.install.Namespace, commit),
		},
	}
	s.source.writeStatus()
}

func (s *Sync) apply(at time.Time) {
	revision := s.source.status.Artifact.Revision
	s.root.status.ObservedGeneration, s.root.status.LastAppliedRevision = s.root.generation, revision
	s.finishApply(metav1.ConditionTrue, succeeded, "Applied revision: "+revision, at)
}

func (s *Sync) finishApply(ready metav1.ConditionStatus, reason, message string, at time.Time) {
	status, revision := &s.root.status, s.source.status.Artifact.Revision
	status.LastAttemptedRevision, status.LastHandledReconcileAt = revision, s.root.request()
	status.Conditions = s.dated(s.root.ready(ready, reason, message, at))
	if s.install.Release.since("2.7") {
		entry := historyEntry{
			Digest: digest(revision), LastReconciledStatus: reason,
			FirstReconciled: metav1.NewTime(at), LastReconciled: metav1.NewTime(at),
		}
		entry.Metadata.Revision = revision
		earlier := slices.DeleteFunc(status.History, func(e historyEntry) bool {
			return e.Digest == entry.Digest && e.LastReconciledStatus == reason
		})
		status.History = slices.Insert(earlier, 0, entry)
	}
	s.root.writeStatus()
}

// dated drops the conditions' own generation, which early releases did not write.
func (s *Sync) dated(conditions []metav1.Condition) []metav1.Condition {
	if !s.install.Release.since("0.41") {
		conditions[0].ObservedGeneration = 0
	}
	return conditions
}

func (o Options) inventory() *inventory {
	var entries []inventoryEntry
	for _, crd := range o.crds() {
		entries = append(entries, inventoryEntry{"_" + crd.Name + "_apiextensions.k8s.io_CustomResourceDefinition", "v1"})
	}
	for _, service := range o.services() {
		entries = append(entries, inventoryEntry{o.Namespace + "_" + service.Name + "__Service", "v1"})
	}
	for _, controller := range o.controllers() {
		entries = append(entries, inventoryEntry{o.Namespace + "_" + controller + "_apps_Deployment", "v1"})
	}
	return &inventory{Entries: entries}
}
