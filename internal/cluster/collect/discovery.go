package collect

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

func (d *draft) readKubernetesVersion(ctx context.Context) {
	info, stamp, err := kube.Get[version.Info](ctx, d.client, kube.Request{Path: "/version"})
	if !d.Want.WantsFlux() {
		d.ServerTime = stamp.Date
	}
	switch {
	case err != nil:
		d.Kubernetes.Err = err
	case profile.ParseVersion(info.GitVersion) == nil:
		d.Kubernetes.Err = &model.Error{Reason: model.Failed, Request: model.Request{Verb: "get", Path: "/version"}, Message: "the reply holds no version"}
	default:
		d.Kubernetes = model.ReadOf(info.GitVersion, nil)
	}
}

// readAPIs keeps to the groups that profiles name, so an unrelated API that is
// down costs nothing.
func (d *draft) readAPIs(ctx context.Context) {
	if d.discovery, d.APIs.Err = d.client.Discover(ctx); d.APIs.Err != nil {
		return
	}
	kinds, apis := d.discovery.Kinds(ctx, d.isKnownGroup), model.APIs{}
	for _, group := range kinds.Groups {
		for _, v := range group.Group.Versions {
			for _, r := range group.VersionedResources[v.Version] {
				if strings.Contains(r.Name, "/") {
					continue
				}
				crd := r.Name + "." + group.Group.Name
				apis[crd] = append(apis[crd], v.Version)
				// The API server stops offering to create objects of a CRD that is being deleted.
				if len(r.Verbs) > 0 && !slices.Contains(r.Verbs, "create") && !slices.Contains(d.Terminating, crd) {
					d.Terminating = append(d.Terminating, crd)
				}
			}
		}
	}
	d.APIs = model.ReadOf(apis, kinds.WhyUnknown(""))
}

func (o *Collector) isKnownGroup(group string) bool {
	return profile.IsFluxGroup(group) || slices.ContainsFunc(o.Registry.All(), func(p *profile.Profile) bool {
		return slices.ContainsFunc(p.APIs, func(api profile.API) bool { return api.Group() == group })
	})
}

// crd leaves out the schemas, which are most of a CRD.
type crd struct {
	Spec struct {
		Versions []struct {
			Name    string `json:"name"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

// readStoredVersions gets CRDs by name, because a list costs the API server as
// much as all the cluster's CRDs.
func (d *draft) readStoredVersions(ctx context.Context) {
	if !d.Plan.Has(access.GetCRD) || !d.APIs.OK {
		return
	}
	preflight := d.Want.Upgrade != nil
	if !preflight {
		var cancel context.CancelFunc
		ctx, cancel = d.client.WithRequestTimeout(ctx)
		defer cancel()
	}
	var names []string
	for name, served := range d.APIs.Value {
		// With one version there is nothing older to migrate from.
		if profile.IsFluxGroup(name) && (preflight || len(served) > 1) {
			names = append(names, name)
		}
	}
	slices.Sort(names)

	stored := map[string]model.Storage{}
	for i, read := range waiters.Each(maxAtOnce, names, func(name string) model.Read[*crd] {
		object, _, err := kube.Get[crd](ctx, d.client, kube.Request{Rule: access.GetCRD, Name: name})
		return model.ReadOf(object, err)
	}) {
		if read.Err != nil {
			d.StoredVersions.Err = read.Err
			return
		}
		storage := model.Storage{Stored: read.Value.Status.StoredVersions}
		for _, v := range read.Value.Spec.Versions {
			if v.Storage {
				storage.Current = v.Name
			}
		}
		stored[names[i]] = storage
	}
	d.StoredVersions = model.ReadOf(stored, nil)
}
