package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const gitHubLimit = 65_536

func numbered[T any](n int, item func(name string) T) (all []T) {
	for i := range n {
		all = append(all, item(fmt.Sprintf("n%04d", i)))
	}
	return all
}

func TestACommentFitsAndKeepsEveryFaultsFirstLine(t *testing.T) {
	long := strings.Repeat("k/", 1000)
	longNames := func(n int) []string { return numbered(n, func(name string) string { return name + long }) }
	faults := func(n int, prefix string) []verify.Cause {
		return numbered(n, func(name string) verify.Cause {
			return verify.Cause{Code: "ApplyFailed", Summary: "Deployment/" + prefix + name + ": the API server would refuse it", Evidence: longNames(3), Advice: long, Commands: longNames(2)}
		})
	}
	changes := func(n, fields int) []verify.Change {
		diff := numbered(fields, func(name string) verify.FieldChange {
			return verify.FieldChange{Path: name + long, From: "a", To: long[:200]}
		})
		return numbered(n, func(name string) verify.Change {
			return verify.Change{Action: "update", Subject: "ConfigMap/a/" + name, By: "Kustomization/a/" + name[:4], Diff: diff, Cautions: []string{"suspended"}}
		})
	}
	for name, tc := range map[string]struct {
		clusters int
		edit     func(r *verify.Report)
	}{
		"1,500 trailers":     {1, func(r *verify.Report) { r.Comparison.Ignored = longNames(1500) }},
		"50 very long keys":  {1, func(r *verify.Report) { r.Changes = changes(50, 50) }},
		"5,000 changes":      {1, func(r *verify.Report) { r.Changes = changes(5000, 3) }},
		"hundreds of faults": {1, func(r *verify.Report) { r.Causes, r.Warnings = faults(700, "a/"), faults(700, "b/") }},
		"hundreds of long first lines": {1, func(r *verify.Report) {
			r.Causes = faults(400, "a/")
			for i := range r.Causes {
				r.Causes[i].Summary += " " + long
			}
		}},
		"many clusters": {200, func(r *verify.Report) {
			r.Causes, r.Changes, r.Comparison.NotChecked = faults(2, r.Cluster.Context+"/"), changes(10, 2), longNames(3)
		}},
		"all that is not a change": {1, func(r *verify.Report) {
			r.Expected.Merge, r.Cluster.Context, r.Omitted = false, long, longNames(500)
			r.Controllers = numbered(300, func(name string) verify.Controller { return verify.Controller{Name: name + long} })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			reports := numbered(tc.clusters, chartUpgrade)
			for _, r := range reports {
				tc.edit(r)
			}
			got := write(t, Markdown, reports...)
			if len(got) > gitHubLimit {
				t.Errorf("it has %d bytes", len(got))
			}
			for _, r := range reports {
				for _, c := range r.Causes {
					if subject, _, _ := strings.Cut(c.Summary, ":"); !strings.Contains(got, "`"+subject+"`") {
						t.Fatalf("it lacks %s", subject)
					}
				}
			}
		})
	}
}

func TestEverySubjectOfAFaultOutlastsTheChanges(t *testing.T) {
	r := chartUpgrade("prod")
	r.Changes = numbered(300, func(name string) verify.Change {
		return verify.Change{Action: "update", Subject: name, Fields: numbered(20, func(name string) string { return strings.Repeat(name, 20) })}
	})
	r.Causes[0].Subjects = numbered(600, func(name string) string { return name })
	r.Causes[0].Evidence = numbered(600, func(name string) string {
		return "PersistentVolumeClaim/apps/" + name + " would be deleted, and it is bound"
	})
	got := write(t, Markdown, r)
	if kept := strings.Count(got, "and it is bound"); kept != 600 || len(got) > gitHubLimit {
		t.Errorf("%d bytes, with %d faults", len(got), kept)
	}
}

func TestFaultsThatCannotFitAreCounted(t *testing.T) {
	r := chartUpgrade("prod")
	r.Causes = numbered(5000, func(name string) verify.Cause { return verify.Cause{Code: "ApplyFailed", Summary: name} })
	got := write(t, Markdown, r)
	if more := fmt.Sprintf("and %d more faults", 5000-strings.Count(got, "ApplyFailed")); len(got) > gitHubLimit || !strings.Contains(got, more) {
		t.Errorf("%d bytes, ending with %s", len(got), got[len(got)-300:])
	}
}
