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
func (l *look) readSync(ctx context.Context, flux []*install.Controller) (relisted evidence.Read[[]evidence.Workload]) {
	l.Instance = getIfServed(ctx, l.Observer, l.APIs, l.instanceRequest(), convert.Instance)
	if kustomization, _ := fluxapi.Named(fluxapi.Kustomization); !l.plan.Has(kustomization.Get()) {
		return relisted
	}
	root, _ := install.Root(l.want, flux, l.Instance.Value)
	l.Root = l.getSyncObject(ctx, l.APIs, root)
	switch {
	case l.Root.Value != nil:
		together(
			func() { l.Source = l.getSyncObject(ctx, l.APIs, l.Root.Value.Source) },
			unless(l.Brief, func() { relisted, _ = l.listDeployments(ctx) }),
		)
	case l.Root.Err.Has(evidence.Forbidden):
		// Try the usual source too, so that all missing rights are reported at once.
		root.Kind = "GitRepository"
		l.Source.Err = l.getSyncObject(ctx, l.APIs, root).Err
	}
	return relisted
}

func (o *Observer) instanceRequest() kube.Request {
	return kube.Request{Rule: fluxapi.GetInstance, Namespace: o.want.Namespace, Name: instanceName}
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
