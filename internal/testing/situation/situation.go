package situation

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Situation is one state of a cluster, and the right judgement of it.
type Situation struct {
	name string
	// want is as Summarise writes it, with the time at which a cause settles, as in "fail BuildFailed @2s".
	want  string
	start func(testing.TB) *Cluster
	bend  func(*Cluster)
}

// OfFlux starts from Healthy.
func OfFlux(name, want string, bend func(*Cluster)) Situation {
	return Situation{name, want, Healthy, bend}
}

// OfManaged starts from Managed.
func OfManaged(name, want string, bend func(*Cluster)) Situation {
	return Situation{name, want, Managed, bend}
}

func (s Situation) cluster(t *testing.T) *Cluster {
	c := s.start(t)
	s.bend(c)
	c.Elapsed = 0
	return c
}

// Run requires each judgement, and the properties that all must have. The subjects of the causes go by a golden file.
func Run(t *testing.T, situations []Situation) {
	var subjects strings.Builder
	ran := 0
	for _, s := range situations {
		t.Run(s.name, func(t *testing.T) {
			ran++
			c := s.cluster(t)
			out := c.Judge()
			for _, found := range slices.Concat(out.Causes, out.Warnings) {
				named := sets.New[string]()
				for _, root := range found.Roots {
					named.Insert(root.Subject.String())
				}
				fmt.Fprintf(&subjects, "%s: %s: %s\n", s.name, found.Code, strings.Join(sets.List(named), " "))
			}
			if got := c.watch(); got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
				for _, f := range out.Findings {
					if f.Status != verdict.Pass {
						t.Log(f.Status, f.Check, f.Subject, f.Code, f.Message)
					}
				}
			}
			s.checkProperties(t)
		})
	}
	if ran == len(situations) {
		golden.Compare(t, filepath.Join("testdata", t.Name()+".txt"), subjects.String())
	}
}

// watch judges an unchanging cluster for 30 s. It summarises the first reading, and adds when a cause settled.
func (c *Cluster) watch() string {
	out := c.Judge()
	summary := Summarise(out)
	for _, at := range []time.Duration{verdict.Quickly - time.Second, verdict.Quickly, verdict.Slowly - time.Second, verdict.Slowly} {
		if out.Done {
			break
		}
		c.Pass(at - c.Elapsed)
		if out = c.Step(out); out.Done && out.Verdict != verdict.Pass {
			return fmt.Sprintf("%s @%s", summary, c.Elapsed)
		}
	}
	return summary
}
