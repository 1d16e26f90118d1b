package observe

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// discovery is either form of /apis, with only the fields that are needed: the
// aggregated one lists every resource of the cluster.
type discovery struct {
	Kind  string `json:"kind"`
	Items []struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Versions []struct {
			Version   string `json:"version"`
			Resources []struct {
				Resource string   `json:"resource"`
				Verbs    []string `json:"verbs"`
			} `json:"resources"`
		} `json:"versions"`
	} `json:"items"`
	Groups []metav1.APIGroup `json:"groups"`
}

func (d *draft) readKubernetesVersion(ctx context.Context) {
	info, stamp, err := kube.Get[version.Info](ctx, d.client, kube.Request{Path: "/version"})
	if !d.Want.WantsFlux() {
		d.ServerTime = stamp.Date
	}
	switch {
	case err != nil:
		d.Kubernetes.Err = err
	case profile.ParseVersion(info.GitVersion) == nil:
		d.Kubernetes.Err = &evidence.Error{Reason: evidence.Failed, Request: evidence.Request{Verb: "get", Path: "/version"}, Message: "the reply holds no version"}
	default:
		d.Kubernetes = evidence.ReadOf(info.GitVersion, nil)
	}
}

// readAPIs keeps to the groups that profiles name, so an unrelated API that is
// down costs nothing.
func (o *Observer) readAPIs(ctx context.Context) (_ evidence.Read[snapshot.APIs], terminating []string) {
	document, _, err := kube.Get[discovery](ctx, o.client, kube.Request{Path: "/apis", Accept: acceptAggregated})
	if err == nil && !strings.HasPrefix(document.Kind, "APIGroup") {
		err = &evidence.Error{Reason: evidence.Failed, Request: evidence.Request{Verb: "get", Path: "/apis"}, Message: "the reply is not a discovery document"}
	}
	if err != nil {
		return evidence.Read[snapshot.APIs]{Err: err}, nil
	}

	apis := snapshot.APIs{}
	add := func(crd, version string, verbs []string) {
		apis[crd] = append(apis[crd], version)
		// The API server stops offering to create objects of a CRD that is being deleted.
		if len(verbs) > 0 && !slices.Contains(verbs, "create") && !slices.Contains(terminating, crd) {
			terminating = append(terminating, crd)
		}
	}
	for _, group := range document.Items {
		if !o.isKnownGroup(group.Metadata.Name) {
			continue
		}
		for _, v := range group.Versions {
			for _, r := range v.Resources {
				add(r.Resource+"."+group.Metadata.Name, v.Version, r.Verbs)
			}
		}
	}
	err = o.readGroups(ctx, document.Groups, add)
	return evidence.ReadOf(apis, err), terminating
}

// readGroups serves Kubernetes before 1.27, which needs a request for each group version.
func (o *Observer) readGroups(ctx context.Context, groups []metav1.APIGroup, add func(crd, version string, verbs []string)) *evidence.Error {
	var paths []string
	for _, group := range groups {
		for _, v := range group.Versions {
			if o.isKnownGroup(group.Name) {
				paths = append(paths, "/apis/"+v.GroupVersion)
			}
		}
	}
	for _, read := range waiters.Each(maxAtOnce, paths, func(path string) evidence.Read[*metav1.APIResourceList] {
		resources, _, err := kube.Get[metav1.APIResourceList](ctx, o.client, kube.Request{Path: path})
		return evidence.ReadOf(resources, err)
	}) {
		if read.Err.Has(evidence.NotFound) {
			continue
		}
		if read.Err != nil {
			return read.Err
		}
		group, groupVersion, _ := strings.Cut(read.Value.GroupVersion, "/")
		for _, r := range read.Value.APIResources {
			if !strings.Contains(r.Name, "/") {
				add(r.Name+"."+group, groupVersion, r.Verbs)
			}
		}
	}
	return nil
}

func (o *Observer) isKnownGroup(group string) bool {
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
		ctx, cancel = d.client.Briefly(ctx)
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

	stored := map[string]snapshot.Storage{}
	for i, read := range waiters.Each(maxAtOnce, names, func(name string) evidence.Read[*crd] {
		object, _, err := kube.Get[crd](ctx, d.client, kube.Request{Rule: access.GetCRD, Name: name})
		return evidence.ReadOf(object, err)
	}) {
		if read.Err != nil {
			d.StoredVersions.Err = read.Err
			return
		}
		storage := snapshot.Storage{Stored: read.Value.Status.StoredVersions}
		for _, v := range read.Value.Spec.Versions {
			if v.Storage {
				storage.Current = v.Name
			}
		}
		stored[names[i]] = storage
	}
	d.StoredVersions = evidence.ReadOf(stored, nil)
}
