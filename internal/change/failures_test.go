package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// breaker notes each thing that a run does, and makes one of them fail.
type breaker struct {
	tools  state.Tools
	broken string

	mu   sync.Mutex
	done map[string]bool
}

func (b *breaker) fails(what string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done[what] = true
	return what == b.broken
}

var errBroken = errors.New("no space left on device")

type brokenKustomize struct{ *breaker }

func (b brokenKustomize) Build(ctx context.Context, in kustomize.Input) (*build.Result, error) {
	if b.fails("build " + in.Kustomization.Name + " " + in.Tree.Digest(".")[:4]) {
		return nil, errBroken
	}
	return b.tools.Kustomize.Build(ctx, in)
}

type brokenHelm struct{ *breaker }

func (b brokenHelm) Build(ctx context.Context, in helm.Input) (*build.Result, error) {
	if b.fails("render " + in.Chart.Version) {
		return nil, errBroken
	}
	return b.tools.Helm.Build(ctx, in)
}

func (b brokenHelm) IgnoredValues(ctx context.Context, before *helm.Input, after helm.Input) ([]field.Path, error) {
	if b.fails("try the values") {
		return nil, errBroken
	}
	return b.tools.Helm.IgnoredValues(ctx, before, after)
}

func passes(summary *model.Change) bool {
	return len(summary.Errors) == 0 && !slices.ContainsFunc(summary.Predictions, func(f model.Prediction) bool { return !f.Old && !f.Harmless })
}

// A healthy change that calls for every kind of request and build is judged once for each of them, with that one failing.
func TestNoFailureGivesAPassOrAnAlarm(t *testing.T) {
	t.Parallel()
	p := scenario{
		cluster: refusing("no"),
		before: all(withRelease("", shopChart("1.0.0", settings("", "a: b"))), files{
			appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"), "infra/v.yaml": vars("N: '2'"),
			"infra/old.yaml": object("v1 ConfigMap apps/old"), "infra/role.yaml": tenantRole("configmaps"),
			"flux-system/tenant.yaml": layer("tenant", "serviceAccountName: tenant"), "tenant/s.yaml": object("v1 ConfigMap apps/own"),
		}),
		after: all(shopChart("2.0.0", settings("", "a: c")), files{
			"apps/web.yaml": web("replicas: 2", usesIt), "apps/w.yaml": widget("size: 1"), "apps/s.yaml": service("app: web", ""),
			"infra/old.yaml": "", "tenant/s.yaml": object("v1 ConfigMap apps/own", "data: {a: b}"), "infra/role.yaml": tenantRole("configmaps, services"),
		}),
	}.prepare(t)
	w := p.open()
	run := func(broken string) (*model.Change, []string) {
		b := &breaker{broken: broken, done: map[string]bool{}}
		w.instrument = func(tools *state.Tools) {
			b.tools, tools.Kustomize, tools.Helm = *tools, brokenKustomize{b}, brokenHelm{b}
		}
		p.cluster.asked = func(what string) *model.Error {
			if b.fails(what) {
				return &model.Error{Reason: model.Failed, Request: model.Request{Verb: what}}
			}
			return nil
		}
		return p.judge(w), slices.Sorted(maps.Keys(b.done))
	}
	healthy, steps := run("")
	if !passes(healthy) || len(steps) < 40 {
		t.Fatalf("with nothing failing, %d steps give %+v", len(steps), healthy.Predictions)
	}
	for _, step := range steps {
		summary, _ := run(step)
		if passes(summary) {
			t.Errorf("it passes although this fails: %s", step)
		}
		for _, f := range summary.Predictions {
			if f.Code != cause.ExpectationUnverifiable.Name && f.Code != cause.NotChecked.Name && !f.Old && !f.Harmless {
				t.Errorf("when %q fails, it finds the fault %s", step, fmt.Sprint(f.Code, " ", f.Message))
			}
		}
	}
}

func TestATemporaryFolderThatCannotBeWrittenIsNoPass(t *testing.T) {
	p := scenario{after: files{"apps/web.yaml": web("replicas: 2", "")}}.prepare(t)
	t.Setenv("TMPDIR", p.repo.Dir+"/apps/web.yaml")
	if got := faultsOf(p.judge(p.open())); got != "ExpectationUnverifiable flux-system" {
		t.Errorf("the faults are %q", got)
	}
}
