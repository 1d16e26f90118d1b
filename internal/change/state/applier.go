package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Applier is a Kustomization or a HelmRelease, with what it builds and what it has applied.
type Applier struct {
	*FluxObject
	Method
	// Controller is the one that watches it, or nil.
	Controller *install.Controller
	// Result is nil if it was not built, and Err then says why.
	Result *build.Result
	Err    error
	// Objects are those of Result or, if that is not applied, those that it had before.
	Objects []*Object
	// HeldBy is the suspended object that keeps it from applying Result, if any.
	HeldBy model.Ref
	// Tree is the artifact that it builds from, if that is at hand. Paths are the parts of it that are surely its own.
	Tree  *source.Tree
	Paths []string
	// Read are the files that its build rests on, even if that failed. readKnown is unset if they are not known.
	Read      []string
	readKnown bool
	// Release is nil for a Kustomization.
	Release *Release

	// inputs is a digest of all that the build rests on, but for a Kustomization's files. secrets is that of its Secrets alone.
	inputs, secrets digest
	// applied is set once Objects come from a build.
	applied bool
}

// Method is how a kind of applier builds, applies, orders and prunes. Wherever it takes a live object, that may be nil.
type Method interface {
	build(context.Context, *round, *Applier)

	// AsApplied returns a copy of one of an object's manifests, as the controller sends it.
	AsApplied(o *Object, manifest *unstructured.Unstructured) *unstructured.Unstructured
	// Write returns the request with which the controller brings an object to the desired manifest. before may be nil.
	Write(before, desired, live *unstructured.Unstructured) model.Write
	// Skips names the mark for which the controller leaves an object alone, if there is one.
	Skips(o *Object, live *unstructured.Unstructured) string
	// Recreates reports whether the controller deletes and creates an object whose immutable fields change.
	Recreates(o *Object, live *unstructured.Unstructured) bool
	// Stage orders objects. One helps another to be applied only if its stage is earlier.
	Stage(*Object) int
	// Deletes reports whether the controller deletes an object that it no longer applies. retired is set if it gives up all of them.
	Deletes(o *Object, live *unstructured.Unstructured, retired bool) bool
	// ServiceAccount is the one that the spec names, if any.
	ServiceAccount() string
	// CreatesNamespace reports whether the controller makes a namespace that is not there.
	CreatesNamespace(name string) bool
}

func newApplier(o *FluxObject, controllers []*install.Controller) *Applier {
	a := &Applier{FluxObject: o, Controller: install.CoverageOf(o.FluxObject, controllers).Watcher, Err: ErrNotBuilt}
	switch typed := o.Typed.(type) {
	case *kustomizev1.Kustomization:
		a.Method = kustomization{typed, a.Controller}
	case *helmv2.HelmRelease:
		a.Method = release{typed, a.Controller}
	}
	return a
}

// ErrNotBuilt is for an applier that would take a download or a chart to build, and that nobody has asked for.
var ErrNotBuilt = errors.New("it was not built")

// ErrDisagrees is for an applier that works on the cluster, and that does not build here from what it has applied.
var ErrDisagrees = errors.New("it builds on the cluster and not from the clone")

// compareWithLive passes a result on, unless the cluster shows that it is wrong.
func (r *round) compareWithLive(a *Applier, result *build.Result) (*build.Result, error) {
	at := slices.IndexFunc(result.Faults, stops)
	if at >= 0 && r.view.Inventories && a.Live != nil && a.Live.Ready.Status == model.True && !a.Live.NewSpec && !a.Live.Suspended {
		return nil, fmt.Errorf("%w: %s", ErrDisagrees, result.Faults[at].Error())
	}
	return result, nil
}

func stops(f build.Fault) bool { return f.Reason != build.Misread }

// Builds reports whether Result is complete, and has no fault at which the controller stops.
func (a *Applier) Builds() bool {
	return a.Result != nil && a.Result.Complete && !slices.ContainsFunc(a.Result.Faults, stops)
}

// Held reports whether a suspension keeps it from applying.
func (a *Applier) Held() bool { return a.HeldBy.Name != "" }

// Account returns the ServiceAccount that it applies as, and what names that. It is empty if the controller uses its own rights.
func (a *Applier) Account() (account model.Ref, why string) {
	name, why := a.ServiceAccount(), "its spec.serviceAccountName"
	if name == "" && a.Controller != nil {
		name, why = a.Controller.DefaultAccount(), "--default-service-account of "+a.Controller.Name
	}
	if name == "" || a.Remote {
		return model.Ref{}, ""
	}
	return KindAccount.Ref(a.Namespace, name), why
}

// gather looks up what an applier takes variables or values from, and notes the digests of all that it rests on.
func (r *round) gather(ctx context.Context, a *Applier) (build.Inputs, error) {
	inputs, all, secrets := build.Inputs{}, []digest{r.digestOfSources(a.FluxObject, 0)}, []digest(nil)
	for _, ref := range a.Values {
		found, err := r.last.Find(ctx, ref)
		if err == nil {
			inputs[ref] = found
		} else if err != ErrNotAsked && !err.Has(model.Forbidden) {
			return nil, err
		}
		if all = append(all, joined(r.digestOfData(found), digestOf(err == nil))); ref.Is(KindSecret) {
			secrets = append(secrets, all[len(all)-1])
		}
	}
	a.inputs, a.secrets = joined(all...), joined(secrets...)
	return inputs, nil
}

// digestOfSources covers an object's spec, and those of the sources that it rests on.
func (r *round) digestOfSources(o *FluxObject, depth int) digest {
	all := []digest{o.spec}
	for _, ref := range o.sources() {
		if upstream := r.source(ref); upstream != nil && depth < maxSourceDepth {
			all = append(all, r.digestOfSources(upstream, depth+1))
		}
	}
	return joined(all...)
}

// inventory returns objects of which only the names are known.
func inventory(o *FluxObject) (objects []*Object) {
	for _, entry := range o.Entries() {
		objects = append(objects, &Object{Ref: entry.Ref, Object: &build.Object{Ref: entry.Ref}, By: o.Ref})
	}
	return objects
}

// reconcileWith makes built objects agree with what a live applier says that it has applied.
func reconcileWith(live *FluxObject, built []*Object) (objects []*Object) {
	listed := map[model.Ref]bool{}
	for _, entry := range live.Entries() {
		listed[entry.Ref] = true
	}
	for _, o := range built {
		// What another cluster makes of a kind's scope is not known.
		if listed[o.Ref] || live.Remote || o.Hook || o.FromCRDs || !o.IsNamed() {
			objects = append(objects, o)
			listed[o.Ref] = listed[o.Ref] && o.Hook
		}
	}
	for _, o := range inventory(live) {
		if listed[o.Ref] {
			objects = append(objects, o)
		}
	}
	return objects
}
