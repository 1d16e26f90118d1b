package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	// A run of these measures takes seconds or tens of seconds, so they make do with fewer.
	slowRuns, slowestRuns = 5, 3

	chartScript = "`flux diff`, `helm template`, `kubectl diff`"
)

func (s *simulation) charts(ctx context.Context) ([]row, error) {
	repo, err := s.newReleases(s.lifetime)
	if err != nil {
		return nil, err
	}
	if err := s.installReleases(ctx, repo); err != nil {
		return nil, err
	}
	r, err := s.openRoute(link.Options{RoundTrip: roundTrip}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()

	var rows []row
	for _, step := range []func(context.Context, *route, *releases) ([]row, error){s.bumpOne, s.bumpAll, s.mergeOne} {
		taken, err := step(ctx, r, repo)
		if rows = append(rows, taken...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func (s *simulation) installReleases(ctx context.Context, repo *releases) error {
	log.Println("installing", len(repo.layers), "releases")
	if err := s.merge(ctx, repo.repository, repo.layers); err != nil {
		return err
	}
	if err := s.applier.Indexed(ctx, client.ObjectKey{Namespace: namespace, Name: chartRepository}); err != nil {
		return err
	}
	return inParallel(ctx, len(repo.layers), 2*runtime.NumCPU(), func(ctx context.Context, i int) error {
		return s.release(ctx, repo, repo.layers[i], oldVersion)
	})
}

// release leaves a layer's release working at the last of the versions that it has had.
func (s *simulation) release(ctx context.Context, repo *releases, layer string, versions ...string) error {
	rendered, err := s.runToPass(ctx, s.nowhere, repo.template(layer, versions[len(versions)-1]))
	if err != nil {
		return err
	}
	err = s.applier.Release(ctx, flux.HelmRelease{
		ObjectKey: client.ObjectKey{Namespace: layer, Name: releaseName}, Repository: client.ObjectKey{Namespace: namespace, Name: chartRepository},
		Chart: chartName, Versions: versions, Manifests: rendered.output,
	})
	if err != nil {
		return err
	}
	return s.node.RunApplied(ctx, layer, releaseName)
}

func (s *simulation) bumpOne(ctx context.Context, r *route, repo *releases) ([]row, error) {
	log.Println("bumping one chart")
	one, preflight := repo.layers[:1], s.verify("preflight", "--repo", repo.Dir)
	repo.Write(repo.filesAt(newVersion, one))
	if err := s.expectImages(ctx, r, preflight, 1); err != nil {
		return nil, err
	}
	taken, err := s.atMost(slowRuns).alternate(ctx, r,
		preflight, s.diffByHand(repo, one, repo.template), cold(preflight), cold(s.diffByHand(repo, one, repo.downloadAndTemplate)))
	if err != nil {
		return nil, err
	}
	measure := fmt.Sprintf("`preflight --repo`, one bumped chart among %d releases, warm cache, 100 ms round trip", len(repo.layers))
	return []row{
		ratioRow(measure, inSeconds, taken[0].seconds, taken[1].seconds, chartScript, 0.33),
		ratioRow("The same, with a cold cache", inSeconds, taken[2].seconds, taken[3].seconds, chartScript, 0.33),
	}, nil
}

func (s *simulation) bumpAll(ctx context.Context, r *route, repo *releases) ([]row, error) {
	log.Println("bumping every chart")
	preflight := s.verify("preflight", "--repo", repo.Dir)
	repo.Write(repo.filesAt(newVersion, repo.layers))
	if err := s.expectImages(ctx, r, preflight, len(repo.layers)); err != nil {
		return nil, err
	}
	ours, err := s.atMost(slowestRuns).takeTurns(ctx, r, preflight)
	if err != nil {
		return nil, err
	}
	tenth := repo.layers[:s.scaled(smallRepository)]
	log.Println("running the script on", len(tenth), "releases")
	script, err := s.runToPass(ctx, r, s.diffByHand(repo, tenth, repo.template))
	if err != nil {
		return nil, err
	}
	theirs := script.duration.Seconds() * float64(len(repo.layers)) / float64(len(tenth))
	return []row{
		ratioRow(fmt.Sprintf("All %d charts bumped", len(repo.layers)), inSeconds, ours[0].seconds, theirs, "the same script, from a tenth", 0.5),
		limitRow("Its peak memory, with its workers", "MiB", ours[0].mebibytes, 600),
	}, nil
}

func (s *simulation) mergeOne(ctx context.Context, r *route, repo *releases) ([]row, error) {
	log.Println("merging one bump")
	one := repo.layers[:1]
	maps.Copy(repo.files, repo.filesAt(newVersion, one))
	if err := s.merge(ctx, repo.repository, one); err != nil {
		return nil, err
	}
	if err := s.release(ctx, repo, one[0], oldVersion, newVersion); err != nil {
		return nil, err
	}
	since := s.verify("--repo", repo.Dir, "--since", "HEAD~1", "--timeout=1m", "--stable-for=0")
	if err := s.expectImages(ctx, r, since, 1); err != nil {
		return nil, err
	}
	taken, err := s.atMost(slowRuns).takeTurns(ctx, r, since)
	if err != nil {
		return nil, err
	}
	measure := fmt.Sprintf("`--since`, one upgraded release among %d, 100 ms round trip", len(repo.layers))
	return []row{{measure: measure, plugin: fmt.Sprintf(inSeconds, taken[0].seconds)}}, nil
}

// diffByHand is what people run for a bumped chart, for one layer after another. It fails unless both diffs show the new version.
func (s *simulation) diffByHand(repo *releases, layers []string, template func(layer, version string) command) command {
	const showsBump = ` >"$HOME/diff" || test $? = 1; grep -qF ` + newVersion + ` "$HOME/diff"`
	var lines []string
	for _, layer := range layers {
		lines = append(lines,
			command{s.flux, "diff", "kustomization", layer, "--path", filepath.Join(repo.Dir, layerFolder(layer)), "--progress-bar=false"}.quoted()+showsBump,
			template(layer, oldVersion).quoted()+` >"$HOME/old.yaml"`,
			template(layer, newVersion).quoted()+` >"$HOME/new.yaml"`,
			`kubectl diff --server-side --force-conflicts --filename "$HOME/new.yaml"`+showsBump)
	}
	return command{"sh", "-ec", strings.Join(lines, "\n")}
}

// cold gives each run of a command a new home, as on a fresh CI runner.
func cold(c command) command {
	return slices.Concat(command{"sh", "-ec", `HOME=$(mktemp -d "$HOME/cold-XXXXXX"); exec "$@"`, "sh"}, c)
}
