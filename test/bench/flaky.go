package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	flakyRuns, flakyBaselineRuns = 1000, 100
	runsAtOnce                   = 8
	// Without source-controller, Flux cannot fetch the manifests that would scale it up again.
	victim = "source-controller"
)

func (b *bench) flaky(ctx context.Context) ([]row, error) {
	healthy, err := b.flakyRow(ctx, "healthy cluster", true, b.verify("--timeout=1m"))
	if err != nil {
		return nil, err
	}
	rows := []row{healthy}
	err = b.whileScaledToZero(ctx, func() error {
		broken, err := b.flakyRow(ctx, victim+" scaled to zero", false, b.verify("--timeout=0"))
		if err == nil {
			rows = append(rows, broken)
		}
		return err
	})
	return rows, err
}

// flakyRow is passesRow beside `flux check`.
func (b *bench) flakyRow(ctx context.Context, state string, shouldPass bool, verify command) (row, error) {
	r, err := b.passesRow(ctx, state, shouldPass, verify, b.scaled(flakyRuns))
	if err != nil {
		return r, err
	}
	runs := b.scaled(flakyBaselineRuns)
	passes, err := b.countPasses(ctx, b.check("--timeout=20s"), runs, func(int, sample) {})
	r.baseline = fmt.Sprintf("%d of %d (%s)", passes, runs, fluxCheck)
	return r, err
}

func (b *bench) passesRow(ctx context.Context, state string, shouldPass bool, verify command, runs int) (row, error) {
	passes, err := b.countPasses(ctx, verify, runs, func(seed int, s sample) {
		if (s.exitCode == 0) != shouldPass {
			log.Printf("%s, seed %d: exit code %d\n%s", state, seed, s.exitCode, s.output)
		}
	})
	goal := 0
	if shouldPass {
		goal = runs
	}
	return row{
		measure: "Passes with one request in ten failing, " + state,
		plugin:  fmt.Sprintf("%d of %d", passes, runs),
		goal:    fmt.Sprintf("%d of %d", goal, runs),
		met:     passes == goal,
	}, err
}

// countPasses gives each run a link of its own, seeded with the run's number.
func (b *bench) countPasses(ctx context.Context, c command, runs int, inspect func(seed int, s sample)) (int, error) {
	var passes atomic.Int64
	err := inParallel(ctx, runs, runsAtOnce, func(ctx context.Context, seed int) error {
		r, err := b.openRoute(link.Options{Rules: []link.Rule{link.Flaky(0.1, uint64(seed))}}, 1)
		if err != nil {
			return err
		}
		defer r.close()
		s, err := b.run(ctx, r, c)
		if err != nil {
			return err
		}
		if s.exitCode == 0 {
			passes.Add(1)
		}
		inspect(seed, s)
		return nil
	})
	return int(passes.Load()), err
}

// inParallel calls do for 0 to count-1, and stops at the first error.
func inParallel(parent context.Context, count, atOnce int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(parent)
	group.SetLimit(atOnce)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return errors.Join(group.Wait(), parent.Err())
}

func (b *bench) whileScaledToZero(ctx context.Context, do func() error) (err error) {
	client, err := kubernetes.NewForConfig(b.cluster)
	if err != nil {
		return err
	}
	deployments := client.AppsV1().Deployments(namespace)
	before, err := deployments.GetScale(ctx, victim, metav1.GetOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scale(context.WithoutCancel(ctx), deployments, before.Spec.Replicas)) }()
	if err := scale(ctx, deployments, 0); err != nil {
		return err
	}
	return do()
}

// scale returns once the victim has that many replicas.
func scale(ctx context.Context, deployments appsclient.DeploymentInterface, replicas int32) error {
	patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
	if _, err := deployments.Patch(ctx, victim, types.MergePatchType, patch, metav1.PatchOptions{}, "scale"); err != nil {
		return fmt.Errorf("scaling %s to %d: %w", victim, replicas, err)
	}
	return wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		now, err := deployments.GetScale(ctx, victim, metav1.GetOptions{})
		return err == nil && now.Status.Replicas == replicas, err
	})
}
