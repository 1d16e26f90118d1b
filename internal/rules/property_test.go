package rules

import (
	"encoding/json"
	"errors"
	"flag"
	"log"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// CI tries the same cases each time. Pass -rapid.seed=0 for new ones.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// forEachSituation gives a property a fresh copy of the cluster for each try.
func forEachSituation(t *testing.T, property func(*rapid.T, *cluster)) {
	var encoded [][]byte
	var wants []expect.Expectations
	for _, s := range situations() {
		c := healthy(t)
		s.bend(t, c)
		content, err := json.Marshal(c.Snapshot)
		if err != nil {
			t.Fatal(err)
		}
		encoded, wants = append(encoded, content), append(wants, c.want)
	}
	const situationsPerTry = 2
	rapid.Check(t, func(t *rapid.T) {
		for range situationsPerTry {
			i := rapid.IntRange(0, len(encoded)-1).Draw(t, "situation")
			t.Log(situations()[i].name)
			c := &cluster{want: wants[i]}
			if err := json.Unmarshal(encoded[i], &c.Snapshot); err != nil {
				t.Fatal(err)
			}
			property(t, c)
		}
	})
}

func (c *cluster) step(last Judgement) Judgement {
	return New(&c.want, profile.Embedded()).Step(last, c.Snapshot)
}

func (c *cluster) judge() Judgement { return c.step(Judgement{}) }

// spoilers has a function for each read, which turns it into an error. A denial
// is left to the reads that are required: a caller may be denied the others.
func (c *cluster) spoilers(t *rapid.T) []func() {
	transient := rapid.SampledFrom([]model.Reason{model.Failed, model.Unreachable}).Draw(t, "transient")
	anyReason := rapid.SampledFrom([]model.Reason{transient, model.Forbidden, model.Unauthorized}).Draw(t, "reason")
	all := []func(){
		spoiler(&c.APIs, anyReason), spoiler(&c.Root, anyReason), spoiler(&c.Source, anyReason), spoiler(&c.Flux.Owners, anyReason),
		spoiler(&c.Flux.Endpoints, anyReason), spoiler(&c.Kubernetes, transient), spoiler(&c.Instance, transient),
		spoiler(&c.Addons, transient), spoiler(&c.Elsewhere, transient), spoiler(&c.StoredVersions, transient), spoiler(&c.Webhooks, transient),
		spoiler(&c.Accounts, transient), spoiler(&c.Grants, transient),
	}
	for _, w := range c.workloads() {
		all = append(all, spoiler(&w.ReplicaSets, anyReason), spoiler(&w.Pods, anyReason), spoiler(&w.Leases, anyReason), spoiler(&w.Services, anyReason))
	}
	return slices.Concat(all, keySpoilers(c.Nodes, transient), keySpoilers(c.Answers, transient), keySpoilers(c.Logs, anyReason), keySpoilers(c.Events, anyReason))
}

func spoiler[T any](read *model.Read[T], reason model.Reason) func() {
	return func() { spoil(read, reason) }
}

func keySpoilers[T any](reads map[string]model.Read[T], reason model.Reason) (all []func()) {
	for _, key := range slices.Sorted(maps.Keys(reads)) {
		all = append(all, func() { reads[key] = model.Read[T]{Err: failure(reason)} })
	}
	return all
}

func TestAnErrorNeverMakesAPassOrAFault(t *testing.T) {
	forEachSituation(t, func(t *rapid.T, c *cluster) {
		if c.want.Wait != nil {
			return
		}
		before, spoilers := c.judge(), c.spoilers(t)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(spoilers)-1), 1, 3).Draw(t, "reads") {
			spoilers[i]()
		}
		after := c.judge()
		if (before.Verdict != verdict.Pass && after.Verdict == verdict.Pass) || (before.Verdict == verdict.Pass && after.Verdict == verdict.Fail) {
			t.Fatalf("%q became %q", summarise(before), summarise(after))
		}
	})
}

func shuffle[T any](t *rapid.T, list *[]T) { *list = rapid.Permutation(*list).Draw(t, "order") }

func TestTheOrderOfListsNeverChangesTheOutcome(t *testing.T) {
	forEachSituation(t, func(t *rapid.T, c *cluster) {
		before := c.judge()
		shuffle(t, &c.Addons.Value)
		shuffle(t, &c.Webhooks.Value)
		for _, w := range c.workloads() {
			shuffle(t, &w.Owners.Value)
			shuffle(t, &w.ReplicaSets.Value)
			shuffle(t, &w.Pods.Value)
			shuffle(t, &w.Leases.Value)
			shuffle(t, &w.Services.Value)
			shuffle(t, &w.Endpoints.Value)
		}
		for namespace, events := range c.Events {
			shuffle(t, &events.Value)
			c.Events[namespace] = events
		}
		if diff := cmp.Diff(before.Outcome, c.judge().Outcome); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTheOrderOfRulesNeverChangesTheOutcome(t *testing.T) {
	forEachSituation(t, func(t *rapid.T, c *cluster) {
		inOrder, shuffled := New(&c.want, profile.Embedded()), New(&c.want, profile.Embedded())
		shuffle(t, &shuffled.engine.Rules)
		var want, got Judgement
		for range 2 {
			want, got = inOrder.Step(want, c.Snapshot), shuffled.Step(got, c.Snapshot)
			if diff := cmp.Diff(want.Outcome, got.Outcome); diff != "" {
				t.Fatal(diff)
			}
			c.pass(verdict.Slowly)
		}
	})
}

func TestRulesHaveDistinctIDs(t *testing.T) {
	for _, table := range [][]row{verifying, waiting} {
		seen := map[string]bool{}
		for _, row := range table {
			if seen[row.ID] {
				t.Errorf("two rules would share the memory of %q", row.ID)
			}
			seen[row.ID] = true
		}
	}
}
