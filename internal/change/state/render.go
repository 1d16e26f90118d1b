package state

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Release is the Helm release that a HelmRelease has made.
type Release struct {
	Name, Namespace, StorageNamespace string
	// Chart and Version are empty if neither a status nor a render has shown them.
	Chart, Version string
	// Revision is 0 until it is installed.
	Revision int
	// Reinstalled names the change for which helm-controller uninstalls the release before, if there is one.
	Reinstalled string
	// Unpackaged is set if its chart in Git is edited and keeps its version, so that source-controller keeps the old package.
	Unpackaged bool
	// Input is what was rendered, or nil.
	Input *helm.Input

	// behind is set if the cluster has yet to take its spec.
	behind bool
	// packaged is its chart in Git.
	packaged *packagedChart
}

// installed returns the release that the cluster has, or would be taken to have.
func (h release) installed(r *round, live *FluxObject) *Release {
	planned := &Release{Name: helm.ReleaseName(h.HelmRelease), Namespace: h.GetReleaseNamespace(), StorageNamespace: h.GetStorageNamespace()}
	if !r.view.Inventories || live == nil {
		planned.Revision = 1
		return planned
	}
	status := live.Typed.(*helmv2.HelmRelease).Status
	planned.behind = live.NewSpec || live.Ready.Status != model.True
	if deployed := deployedSnapshot(status); deployed != nil {
		planned.Name, planned.Namespace, planned.StorageNamespace = deployed.Name, deployed.Namespace, cmp.Or(status.StorageNamespace, planned.StorageNamespace)
		planned.Chart, planned.Version = deployed.ChartName, deployed.ChartVersion
	}
	for _, snapshot := range status.History {
		if snapshot.Status != "uninstalled" {
			planned.Revision = max(planned.Revision, snapshot.Version)
		}
	}
	return planned
}

// deployedSnapshot returns the newest revision that worked or, if none did, the newest. It is nil if there is none.
func deployedSnapshot(status helmv2.HelmReleaseStatus) *helmv2.Snapshot {
	history := slices.Clone(status.History)
	history.SortByVersion()
	if at := slices.IndexFunc(history, func(s *helmv2.Snapshot) bool { return s.Status == "deployed" }); at >= 0 {
		return history[at]
	}
	return history.Latest()
}

// next returns the release that helm-controller makes of the present spec. earlier may be nil.
func (h release) next(earlier *Release) *Release {
	next := &Release{Name: helm.ReleaseName(h.HelmRelease), Namespace: h.GetReleaseNamespace(), StorageNamespace: h.GetStorageNamespace()}
	switch {
	case earlier == nil || earlier.Revision == 0:
	case earlier.Namespace != next.Namespace:
		next.Reinstalled = "targetNamespace"
	case earlier.Name != next.Name:
		next.Reinstalled = "releaseName"
	case earlier.StorageNamespace != next.StorageNamespace:
		next.Reinstalled = "storageNamespace"
	default:
		next.Chart, next.Revision = earlier.Chart, earlier.Revision
	}
	return next
}

func (h release) build(ctx context.Context, r *round, a *Applier) {
	before := r.before(a.Ref)
	if a.Release = h.installed(r, a.Live); r.from != nil {
		a.Release = h.next(before.Release)
	}
	values, err := r.gather(ctx, a)
	if err != nil {
		a.Err = err
		return
	}
	load, err := h.chart(ctx, r, a, before.Release)
	if r.from != nil && a.Suspended {
		a.HeldBy = a.Ref
	}
	switch {
	case before.Release != nil && (a.Held() || a.inputs == before.inputs && !before.Release.behind):
		// helm-controller leaves such a release alone, whatever it would render now.
		kept := *before.Release
		kept.Unpackaged = a.Release.Unpackaged
		a.Release, a.Result, a.Err = &kept, before.Result, before.Err
	case a.Held() || !r.Wanted.Has(a.Ref):
	case err != nil:
		a.Err = err
	default:
		a.Result, a.Err = h.render(ctx, r, a, load, values)
	}
}

func (h release) render(ctx context.Context, r *round, a *Applier, load chartLoader, values build.Inputs) (*build.Result, error) {
	chart, err := load()
	if err != nil {
		return nil, h.blameSource(r, a, err)
	}
	rel := a.Release
	if r.view.Inventories && rel.Chart != "" && (rel.Chart != chart.Name || withoutMetadata(rel.Version) != withoutMetadata(chart.Version)) {
		return nil, SourceError{a.Ref, errors.New("the chart that it runs is no longer in its source")}
	}
	if rel.Chart != "" && rel.Chart != chart.Name && h.GetUpgrade().GetChartNameChangeStrategy() != helmv2.ChartNameChangeStrategyInPlaceUpdate {
		rel.Reinstalled, rel.Revision = "the name of its chart", 0
	}
	rel.Chart, rel.Version = chart.Name, chart.Version
	rel.Input = &helm.Input{
		Release: h.HelmRelease, Definition: a.Built, Chart: chart, Values: values, Revision: rel.Revision,
		Lookup: r.lookup(a), Download: r.download(a),
	}
	if h.controller != nil {
		rel.Input.Version, rel.Input.FeatureGates = h.controller.Version, h.controller.GateSettings()
	}
	today, failure := r.last.cluster.Capabilities(ctx)
	if failure != nil {
		return nil, failure
	}
	in := rel.Input
	in.KubeVersion, in.AnyKubeVersion, in.APIVersions = cmp.Or(r.view.Kubernetes, today.KubeVersion), today.Assumed && r.view.Kubernetes == "", r.apiVersions(today, a)
	for {
		result, err := r.Helm.Build(ctx, *in)
		if err != nil || len(result.Faults) == 0 {
			return result, err
		}
		// What Git does not hold may be on the cluster, so an API that a chart asks for by name is taken to be there.
		asked := apiVersion.FindString(result.Faults[0].Message)
		if !today.Assumed || asked == "" || slices.Contains(in.APIVersions, asked) {
			return r.compareWithLive(a, result)
		}
		in.APIVersions = append(in.APIVersions, asked)
	}
}

var apiVersion = regexp.MustCompile(`\b[a-z0-9-]+(?:\.[a-z0-9-]+)+/v\d+(?:(?:alpha|beta)\d+)?\b(?:/[A-Z]\w+)?`)

// apiVersions are the cluster's, as the CRDs of the state leave them. A release does not see those of its own templates before it has applied them.
func (r *round) apiVersions(today Capabilities, a *Applier) []string {
	all := sets.New[string]()
	add := func(kind runtimeschema.GroupVersionKind) {
		all.Insert(kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	gone := sets.New[runtimeschema.GroupKind]()
	for _, removal := range r.last.Removed {
		if removal.Is(KindCRD) && NewCRD(removal.Live) != nil {
			gone.Insert(NewCRD(removal.Live).Kind)
		}
	}
	for _, kind := range today.Kinds {
		if !gone.Has(kind.GroupKind()) {
			add(kind)
		}
	}
	for kind, crd := range r.last.CRDs {
		if o := r.last.Objects[crd.Ref]; o == nil || o.By != a.Ref {
			for _, version := range crd.API.Versions {
				add(kind.WithVersion(version))
			}
		}
	}
	return sets.List(all)
}

// lookup answers a template from the cluster as it is today.
func (r *round) lookup(a *Applier) func(context.Context, runtimeschema.GroupVersionKind, string, string) ([]*unstructured.Unstructured, error) {
	cluster := r.last.cluster
	return func(ctx context.Context, kind runtimeschema.GroupVersionKind, namespace, name string) (found []*unstructured.Unstructured, _ error) {
		api, err := cluster.API(ctx, kind.GroupKind())
		if api != nil && !api.Namespaced {
			namespace = ""
		}
		ref := model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
		switch {
		case a.Remote || ref.Is(KindSecret):
			err = ErrNotAsked
		case api == nil:
		case name == "":
			found, err = cluster.List(ctx, kind.GroupKind(), namespace)
		default:
			// What the release's own layer brings is there by the time that it renders.
			var object *build.Object
			if o := r.last.Objects[ref]; o != nil && o.Manifest != nil && o.By != a.Ref && r.before(o.By).lacks(ref) {
				object = o.Object
			}
			var live *unstructured.Unstructured
			if live, err = cluster.Get(ctx, ref); live != nil {
				found = append(found, live)
			} else if object != nil {
				found, err = append(found, object.Manifest), nil
			}
		}
		switch {
		case err == ErrNotAsked || err.Has(model.Forbidden):
			return nil, build.Gap{Message: "what its chart looks up among the cluster's objects of the kind " + kind.Kind}
		case err != nil:
			return nil, err
		}
		return found, nil
	}
}

func (a *Applier) lacks(ref model.Ref) bool {
	return !slices.ContainsFunc(a.Objects, func(o *Object) bool { return o.Ref == ref })
}
