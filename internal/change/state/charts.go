package state

import (
	"cmp"
	"context"
	"errors"
	"path"
	"reflect"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/chart"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// chartLoader may have to download, so it is called only for a release that is wanted.
type chartLoader func() (*source.Chart, error)

// packagedChart is a chart in Git, as source-controller last packaged it.
type packagedChart struct {
	files    artifact
	spec     sourcev1.HelmChartSpec
	metadata chartv2.Metadata
	digest   digest
}

// chart finds a release's chart, and adds its files to the release's inputs if they are at hand. earlier may be nil.
func (h release) chart(ctx context.Context, r *round, a *Applier, earlier *Release) (chartLoader, error) {
	trackDigest := h.controller == nil || !h.controller.GateSettings()["DisableChartDigestTracking"]
	from, template := r.source(a.Upstream()), h.chartTemplate()
	if from != nil && from.Is(model.KindHelmChart) {
		template, from = from.Typed.(*sourcev1.HelmChart).DeepCopy(), r.source(from.Upstream())
	}
	var deployed helmv2.Snapshot
	if r.view.Inventories && a.Live != nil {
		deployed = *cmp.Or(deployedSnapshot(a.Live.Typed.(*helmv2.HelmRelease).Status), &deployed)
	}
	if from == nil {
		return nil, ErrNoSource
	}
	switch typed := from.Typed.(type) {
	case *sourcev1.OCIRepository:
		if deployed.OCIDigest != "" {
			typed = typed.DeepCopy()
			typed.Spec.Reference = &sourcev1.OCIRepositoryRef{Digest: deployed.OCIDigest}
		}
		return func() (*source.Chart, error) { return r.Charts.FromOCIRepository(ctx, typed, trackDigest) }, nil
	case *sourcev1.HelmRepository:
		if template == nil {
			return nil, ErrNoSource
		}
		if deployed.ChartVersion != "" && deployed.ChartVersion != template.Spec.Version {
			template.Spec.Chart, template.Spec.Version = deployed.ChartName, withoutMetadata(deployed.ChartVersion)
		}
		return func() (*source.Chart, error) { return r.Charts.FromRepository(ctx, typed, template) }, nil
	}
	files, err := r.artifact(ctx, a, from.Ref, nil, 0)
	if err != nil {
		return nil, err
	}
	if a.Tree = files.tree; template == nil {
		a.Paths, a.inputs = []string{"."}, digestOf(a.inputs, files.tree.Digest("."))
		return func() (*source.Chart, error) { return r.Charts.FromArtifact(files.tree, files.revision, trackDigest) }, nil
	}
	packaged := r.pack(a, files, template, earlier)
	a.Release.packaged, a.inputs = packaged, digestOf(a.inputs, packaged.digest)
	return func() (*source.Chart, error) {
		for _, dependency := range packaged.metadata.Dependencies {
			r.trust(dependency.Repository)
		}
		return r.Charts.FromTree(ctx, packaged.files.tree, packaged.files.revision, template, r.helmRepositories(from.Namespace))
	}, nil
}

// chartTemplate returns the HelmChart that helm-controller makes, or nil if the release refers to its chart.
func (h release) chartTemplate() *sourcev1.HelmChart {
	if h.Spec.Chart == nil {
		return nil
	}
	spec := h.Spec.Chart.Spec
	return &sourcev1.HelmChart{
		ObjectMeta: metav1.ObjectMeta{Namespace: h.Spec.Chart.GetNamespace(h.Namespace), Name: h.GetHelmChartName(), Generation: 1},
		Spec: sourcev1.HelmChartSpec{
			Chart: spec.Chart, Version: cmp.Or(spec.Version, "*"), SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: spec.SourceRef.Kind, Name: spec.SourceRef.Name},
			ReconcileStrategy: cmp.Or(spec.ReconcileStrategy, sourcev1.ReconcileStrategyChartVersion),
			ValuesFiles:       spec.ValuesFiles, IgnoreMissingValuesFiles: spec.IgnoreMissingValuesFiles,
		},
	}
}

// pack follows source-controller, which keeps the old package for as long as the chart's name and version and the HelmChart stand.
func (r *round) pack(a *Applier, files artifact, template *sourcev1.HelmChart, earlier *Release) *packagedChart {
	folder := r.chartFolder(files.tree, template)
	a.Paths = folder.paths
	now := &packagedChart{files: files, spec: template.Spec, metadata: folder.metadata, digest: folder.digest}
	if earlier == nil || earlier.packaged == nil || template.Spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision {
		return now
	}
	was := earlier.packaged
	if now.metadata.Version == "" || was.metadata.Name != now.metadata.Name || was.metadata.Version != now.metadata.Version || !reflect.DeepEqual(was.spec, now.spec) {
		return now
	}
	a.Release.Unpackaged = was.digest != now.digest
	return was
}

// chartFolder is what a tree shows of a chart without loading it.
type chartFolder struct {
	paths    []string
	metadata chartv2.Metadata
	digest   digest
}

func (r *round) chartFolder(tree *source.Tree, template *sourcev1.HelmChart) chartFolder {
	folder, _ := r.chartFolders.Get(treeKey{tree, digestOf(template.Spec)}, func() (chartFolder, error) {
		folder := chartFolder{paths: chart.Inputs(tree, template)}
		var files []string
		for _, within := range folder.paths {
			for name, e := range tree.Walk(within) {
				// Nothing renders a chart's README, so an edit to it needs no new version.
				if !strings.EqualFold(path.Base(name), "README.md") {
					files = append(files, name, e.Digest)
				}
			}
		}
		folder.digest = digestOf(files)
		// If it cannot be read, the chart counts as packaged anew, and loading it says why.
		if content, err := tree.ReadFile(source.Clean(path.Join(template.Spec.Chart, "Chart.yaml"))); err == nil && len(content) < maxChartFile {
			_ = yaml.Unmarshal(content, &folder.metadata)
		}
		return folder, nil
	})
	return folder
}

const maxChartFile = 1 << 20

func (r *round) helmRepositories(namespace string) (all []*sourcev1.HelmRepository) {
	for _, o := range Sorted(r.last.Flux) {
		if repository, _ := o.Typed.(*sourcev1.HelmRepository); repository != nil && o.Namespace == namespace {
			all = append(all, repository)
		}
	}
	return all
}

// blameSource says which of Flux's objects would fail to get a chart, unless a stand-in is to blame.
func (h release) blameSource(r *round, a *Applier, err error) error {
	if _, known := errors.AsType[SourceError](err); known {
		return err
	}
	of, upstream := a.Ref, r.source(a.Upstream())
	if h.Spec.ChartRef != nil {
		of = a.Upstream()
	}
	if !a.Built.Knows(field.NewPath("spec", "chart")) || (upstream != nil && !upstream.knowsAddress()) {
		return build.Gap{File: a.Built.File, Message: "which chart it takes may come from a Secret"}
	}
	return SourceError{of, err}
}

func withoutMetadata(version string) string {
	version, _, _ = strings.Cut(version, "+")
	return version
}

// ChartFile returns the Chart.yaml of a release whose chart is in Git.
func (a *Applier) ChartFile() string {
	packaged := a.Release.packaged
	e, _ := packaged.files.tree.Stat(source.Clean(path.Join(packaged.spec.Chart, "Chart.yaml")))
	return e.Origin
}
