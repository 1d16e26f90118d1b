package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	smallRepository, largeRepository = 20, 200 // Kustomizations
	appsPerKustomization             = 5
	objectsPerApp                    = 4

	layerManifests = `apiVersion: v1
kind: Namespace
metadata: {name: LAYER}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: LAYER, namespace: flux-system}
spec: {interval: 10m, path: ./apps/LAYER, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`
	appManifests = `apiVersion: v1
kind: ServiceAccount
metadata: {name: APP, namespace: LAYER}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: APP, namespace: LAYER}
data: {colour: blue}
---
apiVersion: v1
kind: Service
metadata: {name: APP, namespace: LAYER}
spec: {clusterIP: None, selector: {app: APP}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: APP, namespace: LAYER}
spec:
  selector: {matchLabels: {app: APP}}
  template:
    metadata: {labels: {app: APP}}
    spec:
      serviceAccountName: APP
      containers: [{name: app, image: "example.com/app:1", envFrom: [{configMapRef: {name: APP}}]}]
`
)

// repository is a clone whose every commit has been applied.
type repository struct {
	*simulation
	*gitfixture.Repository
	applier flux.ServerSide
	layers  int
}

func (s *simulation) change(ctx context.Context) ([]row, error) {
	dir, err := os.MkdirTemp(s.dir, "fleet-")
	if err != nil {
		return nil, err
	}
	repo := &repository{simulation: s, Repository: gitfixture.New(newLifetime(), dir)}
	if repo.applier, err = flux.NewServerSide(s.cluster); err != nil {
		return nil, err
	}
	r, err := s.openRoute(link.Options{RoundTrip: roundTrip}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()

	var ours []medians
	for _, size := range []int{smallRepository, largeRepository} {
		if err := repo.growTo(ctx, s.scaled(size)); err != nil {
			return nil, err
		}
		taken, err := s.alternate(ctx, r, s.verify("preflight", "--repo", dir))
		if err != nil {
			return nil, err
		}
		ours = append(ours, taken[0])
	}
	small, large, tenth := ours[0], ours[1], fmt.Sprint(s.scaled(smallRepository), " Kustomizations")
	rows := []row{
		limitRow("Its peak memory", "MiB", large.mebibytes, 300),
		ratioRow("Its time, against a tenth of the repository", inSeconds, large.seconds, small.seconds, tenth, 12),
		ratioRow("Its memory, against a tenth of the repository", inMebibytes, large.mebibytes, small.mebibytes, tenth, 12),
	}

	log.Println("running flux diff, once, as it takes two round trips for each object")
	diff, err := s.run(ctx, r, command{
		s.flux, "diff", "kustomization", namespace, "--path", filepath.Join(dir, "clusters/test"), "--recursive", "--progress-bar=false",
		"--timeout=1h", "--local-sources", "GitRepository/" + namespace + "/" + namespace + "=" + dir,
	})
	if err == nil && diff.exitCode != 1 {
		err = fmt.Errorf("flux diff should find a difference, and exited with %d:\n%s", diff.exitCode, diff.output)
	}
	if err != nil {
		return rows, err
	}
	measure := fmt.Sprintf("`preflight --repo`, one changed file among %d Kustomizations and %d objects, 100 ms round trip", repo.layers, repo.layers*appsPerKustomization*objectsPerApp)
	return append([]row{ratioRow(measure, inSeconds, large.seconds, diff.duration.Seconds(), "`flux diff kustomization --recursive`", 0.1)}, rows...), nil
}

// growTo commits and applies more Kustomizations, and leaves one file changed in the working tree.
func (r *repository) growTo(ctx context.Context, layers int) error {
	log.Println("growing the repository to", layers, "Kustomizations")
	first := r.layers
	files, applied := gitfixture.Files{}, make([]string, layers)
	for i := range layers {
		layer := fmt.Sprint("layer-", i)
		files["clusters/test/"+layer+".yaml"] = strings.ReplaceAll(layerManifests, "LAYER", layer)
		for j := range appsPerKustomization {
			app := fmt.Sprint("app-", j)
			manifests := strings.NewReplacer("LAYER", layer, "APP", app).Replace(appManifests)
			files["apps/"+layer+"/"+app+".yaml"], applied[i] = manifests, applied[i]+"---\n"+manifests
		}
	}
	r.layers = layers
	r.install.Sync.Fetch(r.Commit("Add layers", files))
	r.install.Sync.Apply()
	const changed = "apps/layer-0/app-0.yaml"
	r.Write(gitfixture.Files{changed: strings.Replace(files[changed], "app:1", "app:2", 1)})

	return inParallel(ctx, layers-first, writesAtOnce, func(ctx context.Context, i int) error {
		layer := fmt.Sprint("layer-", first+i)
		if err := r.applier.Apply(ctx, namespace, namespace, files["clusters/test/"+layer+".yaml"]); err != nil {
			return err
		}
		return r.applier.Apply(ctx, namespace, layer, applied[first+i])
	})
}
