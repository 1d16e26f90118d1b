// Package situation tests rules and assessors together. A situation is a change to
// a recording of a real, healthy cluster, with the judgement that is right for it.
package situation

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
)

// Cluster is a reading for a test to bend, and what the user asks of it.
type Cluster struct {
	*model.Snapshot
	Want expect.Expectations
	// Silent holds the names of the Leases that are not renewed as time passes.
	Silent []string
	// T is the test that it belongs to.
	T testing.TB

	last rules.Judgement
}

// Healthy is a Flux v2.8.8 that has been up for an hour.
func Healthy(t testing.TB) *Cluster { return recorded(t, "healthy") }

// Managed is Healthy with what Flux manages. The Kustomization apps depends on infra, and
// applies the Deployment web and the releases shop and cart. team-a is a tenant.
func Managed(t testing.TB) *Cluster {
	c := recorded(t, "healthy-managed")
	c.Want.Managed = &expect.Scope{}
	return c
}

// recorded starts from the last reading of a recording.
func recorded(t testing.TB, name string) *Cluster {
	content, err := os.ReadFile(filepath.Join(moduleRoot(t), "testdata", "recordings", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var entry recording.Entry
	lines := bytes.SplitAfter(bytes.TrimSpace(content), []byte("\n"))
	reader, err := recording.NewReader(bytes.NewReader(slices.Concat(lines[0], lines[len(lines)-2])))
	if err == nil {
		_, entry, err = reader.Read()
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{Snapshot: entry.Reading, Want: expect.Expectations{Namespace: "flux-system"}, T: t}
	c.Logs, c.Events = map[string]model.Read[model.Logs]{}, map[string]model.Read[[]model.Event]{}
	c.Pass(time.Hour)
	c.Elapsed = 0
	return c
}

// moduleRoot relies on a test running in its package's folder, which is below internal.
func moduleRoot(t testing.TB) string {
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	return folder[:strings.LastIndex(filepath.ToSlash(folder), "/internal/")]
}

// Step judges the cluster after an earlier reading.
func (c *Cluster) Step(last rules.Judgement) rules.Judgement {
	return rules.New(&c.Want, profile.Embedded()).Step(last, c.Snapshot)
}

// Judge judges the cluster as a run's first reading.
func (c *Cluster) Judge() rules.Judgement { return c.Step(rules.Judgement{}) }

// After lets time pass, and requires a summary of the run's next reading.
func (c *Cluster) After(d time.Duration, want string) rules.Judgement {
	c.T.Helper()
	c.Pass(d)
	if c.last = c.Step(c.last); Summarise(c.last) != want {
		c.T.Fatalf("at %s: got %q, want %q", c.Elapsed, Summarise(c.last), want)
	}
	return c.last
}

// Summarise gives the verdict, the root causes, and the warnings with a ~.
func Summarise(out rules.Judgement) string {
	words := []string{string(out.Verdict)}
	for _, c := range out.Causes {
		words = append(words, c.Code.Name)
	}
	for _, c := range out.Warnings {
		words = append(words, "~"+c.Code.Name)
	}
	return strings.Join(words, " ")
}
