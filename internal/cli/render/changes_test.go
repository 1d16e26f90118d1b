package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func write(t *testing.T, format string, reports ...*verify.Report) string {
	t.Helper()
	content, err := Result{Reports: reports, Fleet: len(reports) != 1}.render(format, Style{Program: "kubectl fluxverify"})
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// preflight is one with no cluster, of a change that does nothing.
func preflight(context string) *verify.Report {
	return &verify.Report{
		Verdict: verify.Pass, DurationSeconds: 1.2, Cluster: verify.Cluster{Context: context}, Expected: verify.Expected{Merge: true},
		Comparison: &verify.Comparison{Base: "fb34d73a0c", Kustomizations: 4},
	}
}

func chartUpgrade(context string) *verify.Report {
	const books, file, apps = "HelmRelease/apps/books", "apps/books/release.yaml", "Kustomization/flux-system/apps"
	label := verify.FieldChange{Path: "metadata.labels[helm.sh/chart]", From: "books-1.4.2", To: "books-2.0.0", Noise: true}
	image := "example.com/books:4.0@sha256:" + strings.Repeat("9f86d081", 8)
	r := preflight(context)
	r.Verdict = verify.Fail
	r.Charts = []verify.Chart{{Release: books, Chart: "books", From: "1.4.2", To: "2.0.0", Origin: file, Cautions: []string{"major version of the chart books, 1.4.2 → 2.0.0"}}}
	r.Images = []verify.Image{{From: "example.com/books:3.1", To: image, Subjects: []string{"Deployment/apps/books"}}}
	r.Changes = []verify.Change{
		{Action: "update", Subject: "ConfigMap/apps/proxy", By: apps, Origin: "apps/proxy.yaml", Diff: []verify.FieldChange{
			{Path: "data[nginx.conf] (line 12)", To: "gzip on;"}, {Path: "data.debug", From: "true"}, {Path: "data.token", From: "***", To: "***"},
		}},
		{Action: "update", Subject: books, By: apps, Origin: file, Diff: []verify.FieldChange{{Path: "spec.chart.spec.version", From: "1.4.2", To: "2.0.0"}}},
		{Action: "create", Subject: "PersistentVolumeClaim/apps/books", By: books, Origin: file},
		{Action: "delete", Subject: "PersistentVolumeClaim/apps/books-config", By: books, Origin: file},
		{Action: "update", Subject: "Deployment/apps/books", By: books, Origin: file, Cautions: []string{"major version of the image books, 3.1 → 4.0"}, Diff: []verify.FieldChange{
			{Path: "spec.replicas", From: "2", To: "1"}, {Path: "spec.template.spec.containers[app].image", From: "example.com/books:3.1", To: image}, label,
		}},
	}
	r.Comparison.Relabelled = []verify.Relabelled{{By: books, Subjects: []string{"Service/apps/books", "ServiceAccount/apps/books"}}}
	r.Comparison.NotChecked = []string{"what only a cluster would show"}
	r.Causes = []verify.Cause{{
		Code: "DataPruned", Summary: "PersistentVolumeClaim/apps/books-config: the change would delete data",
		Evidence: []string{"PersistentVolumeClaim/apps/books-config would be deleted"}, Advice: "Put it back. Look in " + file + ".",
	}}
	r.Warnings = []verify.Cause{{
		Code: "ValueIgnored", Summary: books + ": the chart does not read a value",
		Evidence: []string{"chart 2.0.0 no longer reads replicaCount"}, Advice: "Look up the value's new name.",
	}}
	return r
}

func TestWhatAReviewerSees(t *testing.T) {
	unreached := preflight("edge")
	unreached.Verdict, unreached.Comparison = verify.Inconclusive, nil
	unreached.Causes = []verify.Cause{{Code: "ClusterUnreachable", Inconclusive: true, Summary: "the API server does not answer", Advice: "Check the network."}}
	for format, extension := range map[string]string{Text: "txt", Markdown: "md"} {
		golden.Compare(t, "../../../testdata/golden/chart-upgrade."+extension, write(t, format, chartUpgrade("production")))
		golden.Compare(t, "../../../testdata/golden/chart-upgrade-fleet."+extension,
			write(t, format, preflight("dev"), unreached, chartUpgrade("production"), chartUpgrade("staging")))
	}
}

func TestNoChangeIsSaidOnlyWhenItIsKnown(t *testing.T) {
	failed := []verify.Cause{{Code: "BuildFailed"}}
	for want, edit := range map[string]func(r *verify.Report){
		"PASS: no change to prod\n": func(*verify.Report) {},
		"PASS: no change to prod in what was checked, with 1 thing not checked\n": func(r *verify.Report) { r.Comparison.NotChecked = []string{"a"} },
		"FAIL: 1 fault in the change to prod\n":                                   func(r *verify.Report) { r.Verdict, r.Causes = verify.Fail, failed },
		"PASS: no fault in the change to prod, with 1 warning\n":                  func(r *verify.Report) { r.Warnings = failed },
		"PASS: no fault in the change to prod\n":                                  func(r *verify.Report) { r.Comparison.Relabelled = make([]verify.Relabelled, 1) },
		"INCONCLUSIVE: could not judge the change to prod\n":                      func(r *verify.Report) { r.Verdict = verify.Inconclusive },
		"INCONCLUSIVE: could not judge the change to the cluster\n":               func(r *verify.Report) { r.Verdict, r.Comparison, r.Cluster.Context = verify.Inconclusive, nil, "" },
	} {
		r := preflight("prod")
		edit(r)
		for _, format := range []string{Text, Markdown} {
			if got := write(t, format, r); !strings.Contains(got, want) {
				t.Errorf("want %q in:\n%s", want, got)
			}
			if got := write(t, format, preflight("dev"), r); strings.Contains(got, "no change") != strings.Contains(want, "no change") {
				t.Errorf("beside another cluster, %q is:\n%s", want, got)
			}
		}
	}
}

func TestAChangeThatReachesNoCluster(t *testing.T) {
	for format, want := range map[string]string{Text: "PASS: no change to any cluster", Markdown: "PASS: no change to any cluster", JSON: `"items": []`} {
		if got := write(t, format); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestADeletionIsNeverAmongWhatIsLeftOut(t *testing.T) {
	r := preflight("prod")
	for i := range 500 {
		r.Changes = append(r.Changes, verify.Change{Action: "update", Subject: fmt.Sprint("ConfigMap/a/", i), By: "Kustomization/a/a"})
	}
	r.Changes = append(r.Changes, verify.Change{Action: "delete", Subject: "Namespace/z", By: "Kustomization/z/z"})
	if got := write(t, Markdown, r); !strings.Contains(got, "<summary>The changes to 2 apps, which delete or replace 1 object</summary>") {
		t.Errorf("the fold hides the deletion:\n%.200s", got)
	}
	for format, more := range map[string]string{Text: "and 451 more changes", Markdown: "and 301 more changes"} {
		if got := write(t, format, r); !strings.Contains(got, "Namespace/z") || !strings.Contains(got, more) {
			t.Errorf("%s", got)
		}
	}
}

func TestACutMessageKeepsTheValueThatWasRefused(t *testing.T) {
	const refused = `spec.ports[0].name: Invalid value: "my_port"`
	for _, before := range []int{0, 30, 300} {
		for _, after := range []int{0, 30, 300} {
			message := "start " + strings.Repeat("before ", before) + refused + strings.Repeat(" after", after) + " end"
			got := abridge(message, maxEvidenceLength)
			if len(got) > maxEvidenceLength || !strings.Contains(got, refused) || !strings.HasPrefix(got, "start ") || !strings.HasSuffix(got, " end") {
				t.Errorf("%d bytes: %s", len(got), got)
			}
		}
	}
}

func TestMarkdownQuotesNoLogOfAnApp(t *testing.T) {
	line := "the end of " + verdict.QuoteLog("hunter2")
	for _, c := range []verify.Cause{{Evidence: []string{line}}, {History: []string{line}}, {Consequences: []verify.Consequence{{Message: line}}}} {
		r := &verify.Report{Verdict: verify.Fail, Causes: []verify.Cause{c}, Warnings: []verify.Cause{c}}
		if got := write(t, Markdown, r) + write(t, Markdown, r, r); strings.Contains(got, "hunter2") {
			t.Errorf("%s", got)
		}
		if !strings.Contains(write(t, Text, r), "hunter2") || !strings.Contains(write(t, JSON, r), "hunter2") {
			t.Errorf("text or JSON lacks the line of %+v", c)
		}
	}
}
