package main

import (
	"embed"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

const (
	chartName, oldVersion, newVersion = "webapp", "1.0.0", "1.1.0"
	releaseName, chartRepository      = "web", "charts"

	repositoryManifest = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: flux-system}
spec: {interval: 1h, url: "https://HOST"}
`
	releaseManifest = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: LAYER}
spec:
  interval: 10m
  chart:
    spec: {chart: webapp, version: VERSION, sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}}
  values: VALUES
`
	releaseValues = `{image: {registry: "HOST", repository: LAYER}, env: {TEAM: LAYER}, config: {log: {level: warn}},
    ingress: {hosts: [{host: LAYER.example.com, paths: [{path: /, pathType: Prefix}]}]}, persistence: {size: 2Gi}}`
)

//go:embed all:testdata/chart
var embeddedChart embed.FS

// releases is a repository whose every layer has one release of the same chart, with an image of its own.
type releases struct {
	*repository
	// helmDir has what helm needs: CHART-VERSION.tgz, and each release's values as LAYER.yaml.
	helmDir string
}

func (b *bench) newReleases(t *lifetime) (*releases, error) {
	repo, err := b.newRepository(t)
	if err != nil {
		return nil, err
	}
	r := &releases{repository: repo}
	if r.helmDir, err = os.MkdirTemp(b.dir, "helm-"); err != nil {
		return nil, err
	}
	forHelm := map[string]string{}
	for _, version := range []string{oldVersion, newVersion} {
		chart, err := chartAt(version)
		if err != nil {
			return nil, err
		}
		r.registry.Publish(chart)
		forHelm[chartName+"-"+version+".tgz"] = string(chartserver.Archive(chartName+"/", chart))
	}
	r.files[rootFolder+"charts.yaml"] = strings.ReplaceAll(repositoryManifest, "HOST", r.registry.host)
	for _, layer := range r.addLayers(b.scaled(largeRepository)) {
		r.registry.PushImage(layer + ":" + newVersion)
		forHelm[layer+".yaml"] = r.values(layer)
	}
	maps.Copy(r.files, r.filesAt(oldVersion, r.layers))
	for name, content := range forHelm {
		if err := os.WriteFile(filepath.Join(r.helmDir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// chartAt returns the chart's files. Its version is also its app's, so a bump changes every object's labels, and the image.
func chartAt(version string) (map[string]string, error) {
	const root = "testdata/chart"
	files := map[string]string{}
	err := fs.WalkDir(embeddedChart, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := embeddedChart.ReadFile(name)
		files[strings.TrimPrefix(name, root+"/")] = string(content)
		return err
	})
	files["Chart.yaml"] = strings.ReplaceAll(files["Chart.yaml"], oldVersion, version)
	return files, err
}

func (r *releases) values(layer string) string {
	return strings.NewReplacer("HOST", r.registry.host, "LAYER", layer).Replace(releaseValues)
}

// filesAt returns the HelmReleases of some layers, at a version of the chart.
func (r *releases) filesAt(version string, layers []string) gitfixture.Files {
	files := gitfixture.Files{}
	for _, layer := range layers {
		files[layerFolder(layer)+"release.yaml"] = strings.NewReplacer("LAYER", layer, "VERSION", version, "VALUES", r.values(layer)).Replace(releaseManifest)
	}
	return files
}

// template renders a layer's release from an archive that is at hand.
func (r *releases) template(layer, version string) command {
	return r.templateFrom(layer, filepath.Join(r.helmDir, chartName+"-"+version+".tgz"))
}

// downloadAndTemplate renders it from the chart repository.
func (r *releases) downloadAndTemplate(layer, version string) command {
	return r.templateFrom(layer, chartName, "--repo", "https://"+r.registry.host, "--version", version)
}

func (r *releases) templateFrom(layer string, chart ...string) command {
	return append(command{"helm", "template", releaseName, "--namespace", layer, "--values", filepath.Join(r.helmDir, layer+".yaml")}, chart...)
}
