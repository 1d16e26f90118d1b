// Package helm renders a HelmRelease as helm-controller does.
//
// A Builder turns its Input into a request, which a worker in the sandbox serves. The worker reads no file and contacts
// no host. When it needs a chart, a schema or a lookup, it says so, and the Builder asks again with the answer.
package helm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/Masterminds/semver/v3"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Input is all that a release is rendered from.
type Input struct {
	Release *helmv2.HelmRelease
	// Definition is Release as its parent built it. It gives the file, and tells what is unknown.
	Definition *build.Object
	Chart      *source.Chart
	// Values are what valuesFrom names. A Secret with no keys at all is taken to have any.
	Values build.Inputs
	// Revision is that of the stored release, or 0 for an install.
	Revision    int
	KubeVersion string
	// AnyKubeVersion is set if KubeVersion is only a guess, for which no chart is refused.
	AnyKubeVersion bool
	// APIVersions are as Helm's capabilities list them, such as apps/v1 and apps/v1/Deployment. Those of the chart's crds folder are added.
	APIVersions []string
	// Version is that of helm-controller, or nil for the newest.
	Version      *semver.Version
	FeatureGates map[string]bool
	// Lookup returns the objects that match, or all of a kind if the name is empty. A build.Gap says that the caller
	// may not know. It is never called for a Secret. If it is nil, every lookup is unknown.
	Lookup func(ctx context.Context, gvk schema.GroupVersionKind, namespace, name string) ([]*unstructured.Unstructured, error)
	// Download returns what a schema's $ref points at. If it is nil, fetching is turned off.
	Download func(ctx context.Context, url string) ([]byte, error)
}

// Builder renders releases, and remembers what it has rendered. It is safe for concurrent use.
type Builder struct {
	run func(context.Context, request) (reply, error)
	// now is what every template takes for the time, so that two sides agree on it.
	now     time.Time
	charts  build.Memo[*shipment]
	crds    build.Memo[map[string][]*unstructured.Unstructured]
	replies build.Memo[*reply]
	results build.Memo[*build.Result]
}

// NewBuilder returns a Builder that renders in the workers of a pool.
func NewBuilder(pool *sandbox.Pool) *Builder {
	return &Builder{now: time.Now().UTC(), run: func(ctx context.Context, r request) (reply, error) { return job.Run(ctx, pool, r) }}
}

// Build returns the objects that helm-controller would store for a release, the hooks that it would run and the CRDs
// that it would apply. A hook may have the name of another object. The same inputs give the same Result.
func (b *Builder) Build(ctx context.Context, in Input) (*build.Result, error) {
	r, faults := newRequest(in, b.now)
	if len(faults) > 0 {
		return b.results.Get(ctx, build.KeyOf(faults), func() (*build.Result, error) { return &build.Result{Faults: faults}, nil })
	}
	answer, err := b.ask(ctx, in, r)
	if err != nil {
		return nil, err
	}
	return b.results.Get(ctx, answer.key, func() (*build.Result, error) { return b.result(ctx, in, r, answer) })
}

func (b *Builder) result(ctx context.Context, in Input, r request, answer *reply) (*build.Result, error) {
	result := &build.Result{Complete: answer.Complete, Faults: answer.Faults}
	for _, message := range answer.Gaps {
		result.Gaps = append(result.Gaps, build.Gap{File: r.File, Message: message})
	}
	if len(answer.CRDs) > 0 {
		crds, err := b.crds.Get(ctx, build.KeyOf(in.Chart.Digest), func() (map[string][]*unstructured.Unstructured, error) { return b.readCRDs(ctx, in) })
		if err != nil {
			return nil, err
		}
		for _, key := range answer.CRDs {
			for _, crd := range crds[key] {
				crd = withLabels(crd, r.PostRender.OriginLabels)
				result.Objects = append(result.Objects, &build.Object{Ref: build.RefOf(crd), Manifest: crd, File: r.File, FromCRDs: true})
			}
		}
		result.Objects = lastOfEach(result.Objects, func(o *build.Object) any { return o.Ref })
	}
	for _, o := range answer.Objects {
		manifest := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(o.JSON, &manifest.Object); err != nil {
			return nil, err
		}
		result.Objects = append(result.Objects, &build.Object{
			Ref: build.RefOf(manifest), Manifest: manifest, File: r.File, Hook: o.Hook,
			Unknown: o.Unknown, Random: o.Random, UnknownVariables: build.VariablesIn(string(o.JSON), r.Values.Variables),
		})
	}
	answer.Objects = nil // The reply is remembered, and its largest part is needed only once.
	return result, nil
}

// readCRDs returns the objects of each file in the crds folders of a chart. They are large, so all its releases share them.
func (b *Builder) readCRDs(ctx context.Context, in Input) (map[string][]*unstructured.Unstructured, error) {
	answer, err := b.send(ctx, in, request{Task: listCRDs, Chart: in.Chart.Digest})
	if err != nil {
		return nil, err
	}
	crds := map[string][]*unstructured.Unstructured{}
	for key, manifests := range answer.CRDFiles {
		for _, manifest := range manifests {
			crd := &unstructured.Unstructured{}
			if err := utiljson.Unmarshal(manifest, &crd.Object); err != nil {
				return nil, err
			}
			crds[key] = append(crds[key], crd)
		}
	}
	answer.CRDFiles = nil
	return crds, nil
}

// ReleaseName returns the name under which Helm stores a release. Flux shortens one that is too long for Helm.
func ReleaseName(release *helmv2.HelmRelease) string {
	const longest, kept = 53, 40
	name := release.GetReleaseName()
	if len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:longest]
}

// lastOfEach drops the items that a later one of the same key would overwrite.
func lastOfEach[T any](items []T, key func(T) any) (kept []T) {
	last := map[any]int{}
	for i, item := range items {
		last[key(item)] = i
	}
	for i, item := range items {
		if last[key(item)] == i {
			kept = append(kept, item)
		}
	}
	return kept
}
