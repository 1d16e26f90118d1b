package flux

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
)

// FirstCommit is the commit that a new Sync has applied.
const FirstCommit = "e5a52a0eafa73d4aaeb5c0bf779331f41bc9baa3"

// Sync is the root GitRepository and Kustomization. Nothing reconciles them by
// itself: a test takes each of the controllers' steps when it sees fit.
type Sync struct {
	// Applied is what the root applies besides Flux. The next Apply puts it in the inventory.
	Applied []rootsync.Entry

	install *Installation
	source  *resource[sourceSpec]
	root    *resource[rootSpec]
}

// AddSync creates a root, for an install whose method leaves that to the user.
func (i *Installation) AddSync(name string) *Sync {
	meta := metav1.ObjectMeta{Name: name}
	switch i.Method {
	case Bootstrap:
		meta.Labels = i.rootLabels()
	case Operator:
		meta.Labels = i.labels(Kustomize)
	}
	repository := sourceSpec{URL: "ssh://git@git.example.com/fleet", Interval: "1m0s", SecretRef: reference{Name: i.Namespace}}
	repository.Ref.Branch = "main"
	s := &Sync{
		install: i,
		source:  newResource(i, gitRepositories, meta, repository),
		root: newResource(i, kustomizations, meta, rootSpec{
			SourceRef: reference{Kind: "GitRepository", Name: name}, Path: "./clusters/test", Interval: "10m0s", Prune: true,
		}),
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

// Deliver is Fetch and Apply with no pause.
func (s *Sync) Deliver(commit string) {
	s.fetch(commit, s.install.node.Now())
	s.apply(s.install.node.Now())
}

// FailFetch is source-controller failing. The old artifact stays.
func (s *Sync) FailFetch(reason, message string) {
	s.step(s.source, s.nextSecond(), func(source *rootsync.Object) { source.FailFetch(reason, message) })
}

// FailApply is kustomize-controller failing on what was fetched.
func (s *Sync) FailApply(reason, message string) {
	artifact := s.read(s.source).Status.Artifact
	s.step(s.root, s.nextSecond(), func(root *rootsync.Object) { root.FailApply(artifact, reason, message) })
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
	return s.read(s.source).Requested()
}

// RootRequested reports whether a request to reconcile the root awaits its answer.
func (s *Sync) RootRequested() bool {
	return s.read(s.root).Requested()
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
	s.step(s.source, at, func(source *rootsync.Object) {
		source.Store(Source+"."+s.install.Namespace+".svc.cluster.local.", commit, s.Revision(commit), digest(commit))
		source.Fetched()
	})
}

func (s *Sync) apply(at time.Time) {
	artifact := s.read(s.source).Status.Artifact
	s.step(s.root, at, func(root *rootsync.Object) {
		root.BeginApply()
		inventory := s.install.inventory()
		if inventory != nil {
			inventory.Entries = append(inventory.Entries, s.Applied...)
		}
		root.Applied(artifact, inventory)
	})
}

// syncResource is either of the two.
type syncResource interface {
	get() *unstructured.Unstructured
	patchStatus(kind types.PatchType, patch []byte)
}

func (s *Sync) read(r syncResource) *rootsync.Object {
	object, err := rootsync.Decode(r.get(), s.install.node.Now)
	check(s.install.t, err)
	return object
}

// step writes what a controller does at a time, less the fields that this release lacks.
func (s *Sync) step(r syncResource, at time.Time, do func(*rootsync.Object)) {
	object := s.read(r)
	object.Now = func() time.Time { return at }
	do(object)
	if !s.install.Release.since("2.7") {
		object.Status.History = nil
	}
	if !s.install.Release.since("0.41") {
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].ObservedGeneration = 0
		}
	}
	patch, err := object.StatusPatch()
	check(s.install.t, err)
	r.patchStatus(types.JSONPatchType, patch)
}

// inventory is nil unless the root applies Flux itself, and the release records that.
func (o Options) inventory() *rootsync.Inventory {
	if o.Method != Bootstrap || !o.Release.since("0.18") {
		return nil
	}
	inventory := &rootsync.Inventory{}
	add := func(id string) { inventory.Entries = append(inventory.Entries, rootsync.Entry{ID: id, Version: "v1"}) }
	for _, crd := range o.crds() {
		add("_" + crd.Name + "_apiextensions.k8s.io_CustomResourceDefinition")
	}
	for _, service := range o.services() {
		add(o.Namespace + "_" + service.Name + "__Service")
	}
	for _, controller := range o.controllers() {
		add(o.Namespace + "_" + controller + "_apps_Deployment")
	}
	return inventory
}
