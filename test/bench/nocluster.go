package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

func (b *bench) noCluster(ctx context.Context) ([]row, error) {
	t := newLifetime()
	defer t.end()
	repo, err := b.newReleases(t)
	if err != nil {
		return nil, err
	}
	components, err := b.runToPass(ctx, b.nowhere, command{b.flux, "install", "--export"})
	if err != nil {
		return nil, err
	}
	repo.files[fluxFolder+"gotk-components.yaml"] = components.output
	repo.Commit("Bootstrap", repo.files)

	preflight := b.verify("preflight", "--repo", repo.Dir, "--no-cluster", "--base", "HEAD")
	var ours []medians
	for _, bumped := range [][]string{repo.layers[:1], repo.layers} {
		log.Println("bumping", len(bumped), "of", len(repo.layers), "charts")
		repo.Write(repo.filesAt(newVersion, bumped))
		if err := b.expectImages(ctx, b.nowhere, preflight, len(bumped)); err != nil {
			return nil, err
		}
		taken, err := b.atMost(slowRuns).takeTurns(ctx, b.nowhere, preflight)
		if err != nil {
			return nil, err
		}
		ours = append(ours, taken[0])
	}
	theirs, err := b.renderBothSides(ctx, repo)
	if err != nil {
		return nil, err
	}
	const baseline = "`flux build`, `helm template`"
	measure := fmt.Sprintf("`--no-cluster`, one changed file among %d Kustomizations with a release each, warm cache", len(repo.layers))
	return []row{
		ratioRow(measure, inSeconds, ours[0].seconds, theirs.Seconds(), baseline, 0.05),
		ratioRow("The same, with a change to all of them", inSeconds, ours[1].seconds, theirs.Seconds(), baseline, 0.5),
	}, nil
}

// renderBothSides builds and renders all of the last commit and of the working tree, with a program on each core.
func (b *bench) renderBothSides(ctx context.Context, repo *releases) (time.Duration, error) {
	log.Println("running flux build and helm template on both sides")
	base, err := os.MkdirTemp(b.dir, "base-")
	if err != nil {
		return 0, err
	}
	repo.Git("clone", "--quiet", ".", base)
	var commands []command
	for dir, version := range map[string]string{base: oldVersion, repo.Dir: newVersion} {
		build := func(name, folder, file string) command {
			return command{b.flux, "build", "kustomization", name, "--dry-run", "--path", filepath.Join(dir, folder), "--kustomization-file", filepath.Join(dir, rootFolder, file)}
		}
		for _, layer := range repo.layers {
			commands = append(commands, build(layer, layerFolder(layer), layer+".yaml"), repo.template(layer, version))
		}
		commands = append(commands, build(namespace, rootFolder, "flux-system/gotk-sync.yaml"))
	}
	start := time.Now()
	err = inParallel(ctx, len(commands), runtime.NumCPU(), func(ctx context.Context, i int) error {
		cmd := b.command(ctx, b.nowhere, commands[i])
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("running %v: %w\n%s", commands[i], err, output)
		}
		return nil
	})
	return time.Since(start), err
}
