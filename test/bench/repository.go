package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
)

const (
	smallRepository, largeRepository = 20, 200 // Kustomizations

	rootFolder    = "clusters/test/"
	fluxFolder    = rootFolder + "flux-system/"
	syncManifests = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "https://git.invalid/fleet", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m, path: ./clusters/test, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`
	layerManifests = `apiVersion: v1
kind: Namespace
metadata: {name: LAYER}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: LAYER, namespace: flux-system}
spec: {interval: 10m, path: ./apps/LAYER, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`
)

// repository is a clone whose root applies layers. A layer is a namespace, and a Kustomization for a folder under apps.
type repository struct {
	*gitfixture.Repository
	registry *registry
	layers   []string
	files    gitfixture.Files
}

func (b *bench) newRepository(t *lifetime) (*repository, error) {
	dir, err := os.MkdirTemp(b.dir, "fleet-")
	if err != nil {
		return nil, err
	}
	registry, err := b.startRegistry(t)
	return &repository{Repository: gitfixture.New(t, dir), registry: registry, files: gitfixture.Files{fluxFolder + "gotk-sync.yaml": syncManifests}}, err
}

// addLayers returns the names of those that it adds to have that many.
func (r *repository) addLayers(total int) []string {
	first := len(r.layers)
	for i := first; i < total; i++ {
		layer := fmt.Sprint("layer-", i)
		r.layers, r.files[rootFolder+layer+".yaml"] = append(r.layers, layer), strings.ReplaceAll(layerManifests, "LAYER", layer)
	}
	return r.layers[first:]
}

func layerFolder(layer string) string { return "apps/" + layer + "/" }

// manifests returns all in a folder, as one stream.
func (r *repository) manifests(folder string) string {
	var documents []string
	for name, content := range r.files {
		if strings.HasPrefix(name, folder) {
			documents = append(documents, content)
		}
	}
	slices.Sort(documents)
	return strings.Join(documents, "---\n")
}

// merge commits the files, and leaves the cluster as kustomize-controller would. Of the layers, only those named have changed.
func (s *simulation) merge(ctx context.Context, r *repository, changed []string) (err error) {
	// Flux is in the root's inventory, so it must be in Git. The installation applies it, so it is not among the files.
	r.Write(gitfixture.Files{fluxFolder + "gotk-components.yaml": string(flux.Export(s.lifetime, s.install.Options))})
	commit, sync := r.Commit("Change the apps", r.files), s.install.Sync
	if sync.Applied, err = flux.Entries(r.manifests(rootFolder)); err != nil {
		return err
	}
	if err := s.applier.Apply(ctx, namespace, namespace, r.manifests(rootFolder)); err != nil {
		return err
	}
	sync.Fetch(commit)
	sync.Apply()
	return inParallel(ctx, len(r.layers), writesAtOnce, func(ctx context.Context, i int) error {
		layer := r.layers[i]
		manifests := r.manifests(layerFolder(layer))
		if slices.Contains(changed, layer) {
			if err := s.applier.Apply(ctx, namespace, layer, manifests); err != nil {
				return err
			}
		}
		return s.applier.Reconciled(ctx, client.ObjectKey{Namespace: namespace, Name: layer}, sync.Revision(commit), manifests)
	})
}

// expectImages holds a run to seeing that many new images. A pass that saw less would be fast for nothing.
func (b *bench) expectImages(ctx context.Context, r *route, c command, want int) error {
	s, err := b.runToPass(ctx, r, slices.Concat(command{"sh", "-c", `"$@" --output=json 2>/dev/null`, "sh"}, c))
	if err != nil {
		return err
	}
	var report struct {
		Images   []struct{ Found bool }
		Warnings []struct{}
	}
	if err := json.Unmarshal([]byte(s.output), &report); err != nil {
		return fmt.Errorf("reading the report of %v: %w", c, err)
	}
	// Only a preflight looks them up.
	unfound := slices.Contains(c, "preflight") && slices.Contains(report.Images, struct{ Found bool }{false})
	if len(report.Images) != want || unfound || len(report.Warnings) > 0 {
		return fmt.Errorf("%v should find %d images, and warn of nothing:\n%s", c, want, s.output)
	}
	return nil
}
