package verify

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestVersionLabelsAreCountedAndNotListed(t *testing.T) {
	release := model.Ref{Kind: "HelmRelease", Namespace: "apps", Name: "blog"}.WithDefaultGroup()
	in := func(kind string) model.Ref { return model.Ref{Kind: kind, Namespace: "apps", Name: "blog"} }
	var r Report
	r.describeChange(&model.Change{
		Built: []model.Ref{release, in("Kustomization").WithDefaultGroup()},
		Objects: []model.ObjectChange{
			{Action: model.Update, Subject: in("Service"), By: release, Noise: true},
			{Action: model.Update, Subject: in("ConfigMap"), By: release, Noise: true},
			{Action: model.Replace, Subject: in("Job"), By: release, Noise: true, Diff: []model.FieldChange{{Path: "a", From: "1", To: "2", Noise: true}}},
		},
		Charts: []model.ChartChange{{Release: release, Chart: "blog", From: "1.4.2", To: "2.0.0"}},
		Images: []model.ImageChange{{To: "blog:2", Subjects: []model.Ref{in("Job"), in("Deployment"), in("Job")}}},
	})
	want := Report{
		Changes: []Change{{
			Action: "replace", Subject: "Job/apps/blog", By: "HelmRelease/apps/blog",
			Fields: []string{}, Cautions: []string{}, Diff: []FieldChange{{Path: "a", From: "1", To: "2", Noise: true}},
		}},
		Charts: []Chart{{Release: "HelmRelease/apps/blog", Chart: "blog", From: "1.4.2", To: "2.0.0", Cautions: []string{"major version of the chart blog, 1.4.2 → 2.0.0"}}},
		Images: []Image{{To: "blog:2", Subjects: []string{"Deployment/apps/blog", "Job/apps/blog"}}},
		Comparison: &Comparison{
			Kustomizations: 1, Ignored: []string{}, NotChecked: []string{},
			Relabelled: []Relabelled{{By: "HelmRelease/apps/blog", Subjects: []string{"ConfigMap/apps/blog", "Service/apps/blog"}}},
		},
	}
	if diff := cmp.Diff(want, r); diff != "" {
		t.Error(diff)
	}
}
