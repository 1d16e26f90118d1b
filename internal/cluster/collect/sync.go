package collect

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
)

// The operator accepts no other name.
const instanceName = "flux"

// readSync reads the instance, the root and its source, each named by the one
// before. It returns the Deployments as they are after the root was read: a root
// that has just applied an upgrade must not be paired with their old state.
func (d *draft) readSync(ctx context.Context, flux []*install.Controller) (relisted model.Read[[]model.Workload]) {
	r := kube.Request{Rule: access.GetInstance, Namespace: d.Want.Namespace, Name: instanceName}
	d.Instance = getIfServed(ctx, d.client, d.APIs, r, func(live *convert.FluxInstance) (*model.Instance, error) {
		return convert.Instance(live, d.Registry), nil
	})
	if !d.Plan.Has(access.Get(model.KindKustomization)) {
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
	case d.Root.Err.Has(model.Forbidden):
		// Try the usual source too, so that all missing rights are reported at once.
		d.Source.Err = d.getSyncObject(ctx, d.APIs, model.KindGitRepository.Ref(root.Namespace, root.Name)).Err
	}
	return relisted
}

func (d *draft) seekRoot(ctx context.Context) {
	r := d.inFlux(access.ListRoots)
	versions := d.APIs.Value[r.Rule.GroupResource().String()]
	if len(versions) == 0 {
		return
	}
	r.Version = versions[0]
	var found []model.FluxObject
	_, err := d.client.ListObjects(ctx, r, func(live runtime.Object) error {
		converted, err := d.convert(live, false)
		if converted.flux != nil {
			found = append(found, *converted.flux)
		}
		return err
	})
	d.OtherRoots = model.ReadOf(found, err)
	if candidates := install.RootCandidates(d.OtherRoots.Value); len(candidates) > 0 {
		d.Root.Value, d.OtherRoots.Value = &candidates[0], candidates[1:]
	} else {
		d.OtherRoots.Value = nil
	}
}

func (o *Collector) getSyncObject(ctx context.Context, apis model.Read[model.APIs], ref model.Ref) model.Read[*model.FluxObject] {
	kind := model.KindOf(ref)
	if !kind.IsFlux() {
		return model.Read[*model.FluxObject]{
			Err: &model.Error{Reason: model.Failed, Request: model.Request{Verb: "get", Path: ref.String()}, Message: "this kind of source is not known"},
		}
	}
	r := kube.Request{Rule: access.Get(kind), Namespace: ref.Namespace, Name: ref.Name}
	return getIfServed(ctx, o.client, apis, r, func(live *unstructured.Unstructured) (*model.FluxObject, error) { return convert.FluxObject(live, nil) })
}

// getIfServed reads a custom object at its preferred version. The value is nil
// if the object, or its API, does not exist.
func getIfServed[In, Out any](
	ctx context.Context, client *kube.Client, apis model.Read[model.APIs], r kube.Request, convert func(*In) (*Out, error),
) model.Read[*Out] {
	versions := apis.Value[r.Rule.GroupResource().String()]
	if len(versions) == 0 {
		return model.ReadOf[*Out](nil, apis.Err)
	}
	r.Version = versions[0]
	live, _, failure := kube.Get[In](ctx, client, r)
	if failure.Has(model.NotFound) {
		return model.ReadOf[*Out](nil, nil)
	}
	if failure != nil {
		return model.Read[*Out]{Err: failure}
	}
	converted, err := convert(live)
	if err != nil {
		failure = &model.Error{Reason: model.Failed, Request: r.Rule.In(r.Namespace), Message: err.Error()}
	}
	return model.ReadOf(converted, failure)
}
