package collect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// revisedKinds leave out HelmRepository: a new index changes nothing until a HelmChart takes a version from it.
var revisedKinds = []*model.Kind{model.KindGitRepository, model.KindOCIRepository, model.KindBucket, model.KindExternalArtifact, model.KindHelmChart}

// sourceUsers are the other kinds that apply or build from a source.
var sourceUsers = []*model.Kind{model.KindKustomization, model.KindHelmRelease, model.KindArtifactGenerator}

// Surveyor reads the revisions of the sources and of Flux itself.
type Surveyor struct {
	collector *Collector
	// apis and present, the kinds that had objects, are from the last whole survey. They only decide what is read.
	apis    model.Read[model.APIs]
	present []*model.Kind
}

// NewSurveyor takes a collector that is set up for what Flux manages.
func NewSurveyor(collector *Collector) *Surveyor { return &Surveyor{collector: collector} }

// Identify tells which cluster this is.
func (s *Surveyor) Identify(ctx context.Context) (model.ClusterID, error) {
	d := s.newDraft(ctx)
	if d.identify(ctx); d.Objects.Identity.Err != nil {
		return model.ClusterID{}, d.Objects.Identity.Err
	}
	return d.Objects.Identity.Value, nil
}

// Survey fails unless every list was read. Unless it is whole, it lists only the kinds of source that the cluster has.
func (s *Surveyor) Survey(ctx context.Context, whole bool) (*model.Survey, error) {
	d, kinds := s.newDraft(ctx), s.present
	if whole = whole || !s.apis.OK; whole {
		if d.readAPIs(ctx); d.APIs.Err != nil {
			return nil, d.APIs.Err
		}
		kinds = slices.Concat(revisedKinds, sourceUsers)
	}
	together(
		func() { d.Flux.Owners, _ = d.listDeployments(ctx) },
		func() { d.readListed(ctx, d.inScope(kinds)) },
	)
	for _, listing := range append(d.Objects.Listings, model.Listing{Err: d.Flux.Owners.Err}) {
		if listing.Err != nil {
			// The versions that are served may have changed.
			s.apis.OK = s.apis.OK && !listing.Err.Has(model.NotFound)
			return nil, listing.Err
		}
	}
	if whole {
		s.apis, s.present = d.APIs, slices.DeleteFunc(slices.Clone(revisedKinds), func(kind *model.Kind) bool {
			return !slices.ContainsFunc(d.Objects.Flux, func(o model.FluxObject) bool { return o.Is(kind) })
		})
	}
	return d.survey(), nil
}

func (s *Surveyor) newDraft(ctx context.Context) *draft {
	s.collector.client.LogIn(ctx)
	s.collector.applied = sets.New[model.Ref]()
	return &draft{Collector: s.collector, Snapshot: &model.Snapshot{APIs: s.apis, Flux: model.Workloads{Namespace: s.collector.Want.Namespace}}}
}

func (d *draft) survey() *model.Survey {
	survey := &model.Survey{Deliverable: map[model.Ref]string{}, Artifacts: map[model.Ref]model.Artifact{}, Repositories: map[model.Ref][]string{}}
	used := sets.New[model.Ref]()
	for _, o := range d.Objects.Flux {
		used.Insert(o.Source).Insert(o.Sources...)
	}
	ignored := expect.NewPatterns(d.Want.Managed.Ignore)
	for _, o := range d.Objects.Flux {
		if !slices.Contains(revisedKinds, model.KindOf(o.Ref)) || ignored.Match(o.Ref) {
			continue
		}
		revision := model.Revision{Of: o.Ref, Name: o.Revision, Commit: o.OriginRevision, FetchedAt: o.ArtifactBuilt}
		if o.Is(model.KindGitRepository) {
			revision.Commit = o.Revision
		}
		survey.Revisions, survey.Repositories[o.Ref] = append(survey.Revisions, revision), o.Repositories
		if !o.Is(model.KindHelmChart) && o.Artifact.Digest != "" {
			survey.Artifacts[o.Ref] = o.Artifact
		}
		if _, err := profile.ParseRevision(o.Revision); err == nil && used.Has(o.Ref) && len(o.Repositories) > 0 {
			survey.Deliverable[o.Ref] = o.Revision
		}
	}
	for _, c := range install.WithRole(install.Find(d.Registry, &d.Flux), profile.RoleFlux) {
		survey.Revisions = append(survey.Revisions, model.Revision{Of: c.Ref(), Name: c.Spec.Image})
	}
	slices.SortFunc(survey.Revisions, func(a, b model.Revision) int { return a.Of.Compare(b.Of) })
	// They are compared with those of a state file, which is written clean.
	text.CleanFields(&survey.Revisions)
	return survey
}
