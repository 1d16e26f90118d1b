package rules

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// situation is one state of a cluster, and the right judgement of it.
type situation struct {
	name string
	// want is as summarise writes it.
	want string
	bend func(t *testing.T, c *cluster)
}

func situations() []situation {
	return slices.Concat(componentSituations, podSituations, leaseSituations, probeSituations,
		versionSituations, serviceSituations, syncSituations, neighbourSituations, waitSituations, permissionSituations, revisionSituations,
		estateSituations, predictionSituations, commitSituations, baselineSituations, deliverySituations, appliedSituations, arrivalSituations, upgradeSituations, addonSituations)
}

// summarise gives the verdict, the root causes, and the warnings with a ~.
func summarise(out Judgement) string {
	words := []string{string(out.Verdict)}
	for _, c := range out.Causes {
		words = append(words, c.Code.Name)
	}
	for _, c := range out.Warnings {
		words = append(words, "~"+c.Code.Name)
	}
	return strings.Join(words, " ")
}

// watch judges an unchanging cluster for 30 s. It summarises the first reading, and
// adds when a cause settled.
func watch(c *cluster) string {
	out := c.step(Judgement{})
	summary := summarise(out)
	for _, at := range []time.Duration{verdict.Quickly - time.Second, verdict.Quickly, verdict.Slowly - time.Second, verdict.Slowly} {
		if out.Done {
			break
		}
		c.pass(at - c.Elapsed)
		if out = c.step(out); out.Done && out.Verdict != verdict.Pass {
			return fmt.Sprintf("%s @%s", summary, c.Elapsed)
		}
	}
	return summary
}

//go:generate go test -run TestSituations . -update

func TestSituations(t *testing.T) {
	var subjects strings.Builder
	defer func() {
		// A run of some situations has only their part.
		if !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
			golden.Compare(t, "testdata/subjects.txt", subjects.String())
		}
	}()
	for _, s := range situations() {
		t.Run(s.name, func(t *testing.T) {
			c := healthy(t)
			s.bend(t, c)
			c.Elapsed = 0
			out := c.step(Judgement{})
			for _, found := range slices.Concat(out.Causes, out.Warnings) {
				named := sets.New[string]()
				for _, root := range found.Roots {
					named.Insert(root.Subject.String())
				}
				fmt.Fprintf(&subjects, "%s: %s: %s\n", s.name, found.Code, strings.Join(sets.List(named), " "))
			}
			if got := watch(c); got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
				for _, f := range out.Findings {
					if f.Status != verdict.Pass {
						t.Log(f.Status, f.Check, f.Subject, f.Code, f.Message)
					}
				}
			}
		})
	}
}

func TestEveryCauseHasASituation(t *testing.T) {
	covered := strings.Fields(stabilityWants)
	for _, s := range situations() {
		covered = append(covered, strings.Fields(strings.ReplaceAll(s.want, "~", ""))...)
	}
	for _, c := range cause.All() {
		if !slices.Contains(covered, c.Name) {
			t.Errorf("no test has %s as a root cause", c)
		}
	}
}
