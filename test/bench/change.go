package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	appsPerKustomization = 5
	objectsPerApp        = 4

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
      containers: [{name: app, image: "HOST/app:1", envFrom: [{configMapRef: {name: APP}}]}]
`
)

func (s *simulation) change(ctx context.Context) ([]row, error) {
	repo, err := s.newRepository(s.lifetime)
	if err != nil {
		return nil, err
	}
	repo.registry.PushImage("app:2")
	r, err := s.openRoute(link.Options{RoundTrip: roundTrip}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()

	few, many := s.scaled(smallRepository), s.scaled(largeRepository)
	small, err := s.changeOneApp(ctx, r, repo, few)
	if err != nil {
		return nil, err
	}
	log.Println("running flux diff, once and on the small repository, as it takes two round trips for each object")
	diff, err := s.run(ctx, r, command{
		s.flux, "diff", "kustomization", namespace, "--path", filepath.Join(repo.Dir, rootFolder), "--recursive", "--progress-bar=false",
		"--timeout=1h", "--ignore-paths=flux-system", "--local-sources", "GitRepository/" + namespace + "/" + namespace + "=" + repo.Dir,
	})
	if err == nil && (diff.exitCode != 1 || !strings.Contains(diff.output, "app:2")) {
		err = fmt.Errorf("flux diff should find the new image, and exited with %d:\n%s", diff.exitCode, diff.output)
	}
	if err != nil {
		return nil, err
	}
	large, err := s.changeOneApp(ctx, r, repo, many)
	if err != nil {
		return nil, err
	}
	theirs, tenth := diff.duration.Seconds()*float64(many)/float64(few), fmt.Sprint(few, " Kustomizations")
	measure := fmt.Sprintf("`preflight --repo`, one changed file among %d Kustomizations and %d objects, 100 ms round trip", many, many*appsPerKustomization*objectsPerApp)
	return []row{
		ratioRow(measure, inSeconds, large.seconds, theirs, "`flux diff kustomization --recursive`, from a tenth", 0.1),
		limitRow("Its peak memory", "MiB", large.mebibytes, 300),
		ratioRow("Its time, against a tenth of the repository", inSeconds, large.seconds, small.seconds, tenth, 12),
		ratioRow("Its memory, against a tenth of the repository", inMebibytes, large.mebibytes, small.mebibytes, tenth, 12),
	}, nil
}

// changeOneApp grows the repository to that many layers, changes one image in the working tree, and measures the preflight.
func (s *simulation) changeOneApp(ctx context.Context, r *route, repo *repository, layers int) (medians, error) {
	log.Println("growing the repository to", layers, "Kustomizations")
	added := repo.addLayers(layers)
	for _, layer := range added {
		for i := range appsPerKustomization {
			app := fmt.Sprint("app-", i)
			repo.files[layerFolder(layer)+app+".yaml"] = strings.NewReplacer("LAYER", layer, "APP", app, "HOST", repo.registry.host).Replace(appManifests)
		}
	}
	if err := s.merge(ctx, repo, added); err != nil {
		return medians{}, err
	}
	changed, preflight := layerFolder(repo.layers[0])+"app-0.yaml", s.verify("preflight", "--repo", repo.Dir)
	repo.Write(gitfixture.Files{changed: strings.Replace(repo.files[changed], "app:1", "app:2", 1)})
	if err := s.expectImages(ctx, r, preflight, 1); err != nil {
		return medians{}, err
	}
	taken, err := s.takeTurns(ctx, r, preflight)
	if err != nil {
		return medians{}, err
	}
	return taken[0], nil
}
