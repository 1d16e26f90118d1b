package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/diff"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Change is what the commits in a clone do to one object.
type Change struct {
	// Action is create, update, replace or delete.
	Action  string `json:"action"`
	Subject string `json:"subject"`
	// By is the Kustomization or the HelmRelease that applies it.
	By string `json:"by"`
	// Origin is its file, or that of its HelmRelease. It is empty for a deleted object that only an inventory names.
	Origin string `json:"origin"`
	// Fields are the paths that differ, never their values.
	Fields []string `json:"fields"`
	// Diff has the values, for a person to read. They come from the two builds, and never from a Secret.
	Diff []FieldChange `json:"diff"`
	// Cautions say what a reviewer should look at twice. They fail nothing.
	Cautions []string `json:"cautions"`
}

// FieldChange is one line of a diff. From or To is empty where the field is absent. They are
// equal if what differs is masked, and both empty if Path only counts what was left out.
type FieldChange struct {
	// Path names an item of a list where it can, as in spec.containers[app].image.
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
	// Noise is set for a version label that has no effect of its own.
	Noise bool `json:"noise,omitempty"`
}

// Chart is a release's move from one version of a chart to another. From is empty for a new release.
type Chart struct {
	Release string `json:"release"`
	Chart   string `json:"chart"`
	From    string `json:"from"`
	To      string `json:"to"`
	// Origin is the file of the release.
	Origin   string   `json:"origin"`
	Cautions []string `json:"cautions"`
}

// Image is one that the change brings. From is the one that it replaces, if any.
type Image struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Subjects []string `json:"subjects"`
	// Found is nil unless its registry said whether it has the image.
	Found *bool `json:"found"`
}

// Comparison says what Report.Changes rest on.
type Comparison struct {
	// Base is the commit that was compared with. It is empty if the clone lacks it, and everything then counts as changed.
	Base string `json:"base"`
	// Kustomizations is how many were built.
	Kustomizations int `json:"kustomizations"`
	// Relabelled are the objects that differ only in version labels. Report.Changes leaves them out.
	Relabelled []Relabelled `json:"relabelled"`
	// Ignored are the values of the commits' Fluxverify-Ignore trailers.
	Ignored []string `json:"ignored"`
	// NotChecked names what could not be known. It fails nothing.
	NotChecked []string `json:"notChecked"`
}

// Relabelled are those of one Kustomization or HelmRelease.
type Relabelled struct {
	By       string   `json:"by"`
	Subjects []string `json:"subjects"`
}

func (r *Report) describeChange(c *model.Change) {
	r.Changes, r.Charts, r.Images = []Change{}, each(c.Charts, describeChart), each(c.Images, describeImage)
	slices.SortStableFunc(r.Charts, func(a, b Chart) int { return cmp.Compare(a.Release, b.Release) })
	slices.SortStableFunc(r.Images, func(a, b Image) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From)) })
	relabelled := map[string][]string{}
	for _, o := range c.Objects {
		// An object that is deleted and created for the sake of a label is worth a line.
		if by := o.By.String(); o.Noise && o.Action == model.Update {
			relabelled[by] = append(relabelled[by], o.Subject.String())
			continue
		}
		r.Changes = append(r.Changes, Change{
			Action: string(o.Action), Subject: o.Subject.String(), By: o.By.String(), Origin: o.Origin, Fields: distinct(o.Fields),
			Diff: each(o.Diff, func(d model.FieldChange) FieldChange { return FieldChange(d) }), Cautions: distinct(o.Cautions),
		})
	}
	r.Comparison = &Comparison{
		Base: c.Base, Ignored: distinct(c.Trailers), NotChecked: distinct(c.NotChecked),
		Kustomizations: len(slices.DeleteFunc(slices.Clone(c.Built), func(applier model.Ref) bool { return applier.Is(model.KindHelmRelease) })),
		Relabelled: each(slices.Sorted(maps.Keys(relabelled)), func(by string) Relabelled {
			return Relabelled{By: by, Subjects: slices.Sorted(slices.Values(relabelled[by]))}
		}),
	}
}

func describeChart(c model.ChartChange) Chart {
	chart := Chart{Release: c.Release.String(), Chart: c.Chart, From: c.From, To: c.To, Origin: c.Origin, Cautions: []string{}}
	if diff.IsMajor(c.From, c.To) {
		chart.Cautions = []string{fmt.Sprintf("major version of the chart %s, %s → %s", c.Chart, c.From, c.To)}
	}
	return chart
}

func describeImage(i model.ImageChange) Image {
	return Image{From: i.From, To: i.To, Subjects: distinct(slices.Sorted(slices.Values(each(i.Subjects, model.Ref.String)))), Found: i.Found}
}
