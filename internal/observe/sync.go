package observe

import (
	"context"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

const (
	// The operator accepts no other name.
	instanceName = "flux"

	minAskPause = 2 * time.Second
	maxAskPause = 30 * time.Second
)

// readSync reads the instance, the root and its source, each named by the one
// before. It returns the Deployments as they are after the root was read: a root
// that has just applied an upgrade must not be paired with their old state.
func (d *draft) readSync(ctx context.Context, flux []*install.Controller) (relisted evidence.Read[[]evidence.Workload]) {
	d.Instance = getIfServed(ctx, d.Observer, d.APIs, d.instanceRequest(), convert.Instance)
	if kustomization, _ := fluxapi.Named(fluxapi.Kustomization); !d.Plan.Has(kustomization.Get()) {
		return relisted
	}
	root, _ := install.Root(d.Want, flux, d.Instance.Value)
	d.Root = d.getSyncObject(ctx, d.APIs, root)
	if d.Root.OK && d.Root.Value == nil && install.SeeksRoot(d.Want, flux, d.Instance.Value) {
		d.seekRoot(ctx)
	}
	switch {
	case d.Root.Value != nil:
		together(
			func() { d.Source = d.getSyncObject(ctx, d.APIs, d.Root.Value.Source) },
			unless(d.Brief, func() { relisted, _ = d.listDeployments(ctx) }),
		)
		d.askClone(ctx)
	case d.Root.Err.Has(evidence.Forbidden):
		// Try the usual source too, so that all missing rights are reported at once.
		root.Kind = "GitRepository"
		d.Source.Err = d.getSyncObject(ctx, d.APIs, root).Err
	}
	return relisted
}

func (d *draft) seekRoot(ctx context.Context) {
	r := d.inFlux(fluxapi.ListRoots)
	versions := d.APIs.Value[r.Rule.GroupResource().String()]
	if len(versions) == 0 {
		return
	}
	r.Version = versions[0]
	d.OtherRoots, _ = list(ctx, d.client, r, func(k *convert.FluxObject) snapshot.SyncObject { return *convert.SyncObject(k) })
	if candidates := install.RootCandidates(d.OtherRoots.Value); len(candidates) > 0 {
		d.Root.Value, d.OtherRoots.Value = &candidates[0], candidates[1:]
	} else {
		d.OtherRoots.Value = nil
	}
}

func (d *draft) askClone(ctx context.Context) {
	if d.Repo == nil {
		return
	}
	d.Contains = map[string]bool{}
	for _, revision := range d.Root.Value.Applied(d.Source.Value) {
		if contains, known := d.Repo.Contains(ctx, revision); known {
			d.Contains[revision] = contains
		}
	}
}

func (o *Observer) instanceRequest() kube.Request {
	return kube.Request{Rule: fluxapi.GetInstance, Namespace: o.Want.Namespace, Name: instanceName}
}

func (o *Observer) getSyncObject(ctx context.Context, apis evidence.Read[snapshot.APIs], ref evidence.Ref) evidence.Read[*snapshot.SyncObject] {
	kind, known := fluxapi.Named(ref.Kind)
	if !known {
		return evidence.Read[*snapshot.SyncObject]{
			Err: &evidence.Error{Reason: evidence.Failed, Request: evidence.Request{Verb: "get", Path: ref.String()}, Message: "this kind of source is not known"},
		}
	}
	return getIfServed(ctx, o, apis, kube.Request{Rule: kind.Get(), Namespace: ref.Namespace, Name: ref.Name}, convert.SyncObject)
}

// getIfServed reads a custom object at its preferred version. The value is nil
// if the object, or its API, does not exist.
func getIfServed[In, Out any](
	ctx context.Context, o *Observer, apis evidence.Read[snapshot.APIs], r kube.Request, convert func(*In) *Out,
) evidence.Read[*Out] {
	versions := apis.Value[r.Rule.GroupResource().String()]
	if len(versions) == 0 {
		return evidence.ReadOf[*Out](nil, apis.Err)
	}
	r.Version = versions[0]
	object, _, err := kube.Get[In](ctx, o.client, r)
	switch {
	case err.Has(evidence.NotFound):
		return evidence.ReadOf[*Out](nil, nil)
	case err != nil:
		return evidence.Read[*Out]{Err: err}
	default:
		return evidence.ReadOf(convert(object), nil)
	}
}

// RequestReconcile annotates the snapshot's root or its source. Later snapshots
// carry the outcome.
func (o *Observer) RequestReconcile(ctx context.Context, s *snapshot.Snapshot, ref evidence.Ref) (asked bool) {
	if s.Elapsed < o.askAgainAt {
		return false
	}
	kind, _ := fluxapi.Named(ref.Kind)
	rule := kind.Patch()
	r := kube.Request{Rule: rule, Version: s.APIs.Value[rule.GroupResource().String()][0], Namespace: ref.Namespace, Name: ref.Name}
	token := time.Now().UTC().Format(time.RFC3339Nano)
	outcome := evidence.ReadOf(token, o.client.Annotate(ctx, r, convert.AnnotationRequestedAt, token))
	if ref == s.Root.Value.Ref {
		o.requests.Root = outcome
	} else {
		o.requests.Source = outcome
	}
	if !outcome.OK {
		o.askPause = min(max(2*o.askPause, minAskPause), maxAskPause)
		o.askAgainAt = s.Elapsed + o.askPause
	}
	return true
}
