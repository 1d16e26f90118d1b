package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// changeList is what a change does to some clusters, in the order in which a reviewer wants it.
type changeList struct {
	apps     []app
	cautions []string
}

// app is the part of a change that one Kustomization or HelmRelease applies.
type app struct {
	name  string
	chart verify.Chart
	// file is set if all of the app comes from one.
	file       string
	objects    []object
	relabelled int
	// where names the clusters that get just this, if there are several.
	where string
}

type object struct {
	verify.Change
	// fields begin with the images, and hold no noise.
	fields             []verify.FieldChange
	hasImage, destroys bool
	noise              int
}

const imagePath = "image"

func listChanges(reports []*verify.Report) changeList {
	list := changeList{cautions: shareLines(reports, cautionsIn)}
	for _, s := range share(reports, appsIn, func(a app) string { return fmt.Sprint(a) }) {
		if len(reports) > 1 {
			s.item.where = "in " + s.clusters(len(reports))
		}
		list.apps = append(list.apps, s.item)
	}
	slices.SortStableFunc(list.apps, func(a, b app) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name)) })
	return list
}

func cautionsIn(r *verify.Report) (lines []string) {
	add := func(subject string, cautions []string) {
		for _, caution := range cautions {
			lines = append(lines, subject+": "+caution)
		}
	}
	for _, c := range r.Charts {
		add(c.Release, c.Cautions)
	}
	for _, c := range r.Changes {
		add(c.Subject, c.Cautions)
	}
	return lines
}

func appsIn(r *verify.Report) (apps []app) {
	byName := map[string]*app{}
	named := func(name string) *app {
		if byName[name] == nil {
			byName[name] = &app{name: name}
		}
		return byName[name]
	}
	images := map[string][]verify.FieldChange{}
	for _, image := range r.Images {
		for _, subject := range image.Subjects {
			images[subject] = append(images[subject], verify.FieldChange{Path: imagePath, From: image.From, To: image.To})
		}
	}
	for _, c := range r.Charts {
		named(c.Release).chart = c
	}
	for _, c := range r.Changes {
		named(c.By).objects = append(named(c.By).objects, newObject(c, images[c.Subject]))
	}
	for _, group := range comparisonOf(r).Relabelled {
		named(group.By).relabelled += len(group.Subjects)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		a := byName[name]
		slices.SortStableFunc(a.objects, func(x, y object) int { return cmp.Compare(x.rank(), y.rank()) })
		if a.file = a.chart.Origin; len(a.objects) > 0 && !slices.ContainsFunc(a.objects, func(o object) bool { return o.Origin != a.objects[0].Origin }) {
			a.file = cmp.Or(a.objects[0].Origin, a.file)
		}
		apps = append(apps, *a)
	}
	return apps
}

func newObject(c verify.Change, images []verify.FieldChange) object {
	o := object{Change: c, fields: slices.Clone(images), hasImage: len(images) > 0, destroys: c.Action == "delete" || c.Action == "replace"}
	for _, d := range c.Diff {
		isImage := strings.HasSuffix(d.Path, "]."+imagePath)
		switch {
		case d.Noise:
			o.noise++
		case !isImage:
			o.fields = append(o.fields, d)
		case !slices.ContainsFunc(images, func(image verify.FieldChange) bool { return image.From == d.From && image.To == d.To }):
			o.fields, o.hasImage = slices.Insert(o.fields, len(images), d), true
		}
	}
	// A recording of an earlier release has no values.
	if len(c.Diff) == 0 {
		for _, path := range c.Fields {
			o.fields = append(o.fields, verify.FieldChange{Path: path})
		}
	}
	return o
}

func (a app) rank() int {
	return firstTrue(a.chart.To != "", slices.ContainsFunc(a.objects, func(o object) bool { return o.hasImage }), len(a.objects) > 0)
}

func (o object) rank() int { return firstTrue(o.hasImage, o.destroys, o.Action == "update") }

func firstTrue(conditions ...bool) int { return slices.Index(append(conditions, true), true) }

// summary holds no text but our own.
func (l changeList) summary() string {
	destroyed := 0
	for _, a := range l.apps {
		for _, o := range a.objects {
			if o.destroys {
				destroyed++
			}
		}
	}
	line := "The changes to " + counted(len(l.apps), "app")
	if destroyed > 0 {
		line += ", which delete or replace " + counted(destroyed, "object")
	}
	return line
}

// abridged keeps some objects, and no more apps than that. What destroys is the last to be left out.
func (l changeList) abridged(limit int) (apps []app, leftOut []string) {
	weight := func(o object) int { return firstTrue(o.destroys, len(o.Cautions) > 0, o.hasImage) }
	var weights []int
	for _, a := range l.apps {
		for _, o := range a.objects {
			weights = append(weights, weight(o))
		}
	}
	slices.Sort(weights)
	room := map[int]int{}
	for _, w := range weights[:min(len(weights), limit)] {
		room[w]++
	}
	bare := 0
	for _, a := range l.apps {
		a.objects = slices.DeleteFunc(slices.Clone(a.objects), func(o object) bool {
			room[weight(o)]--
			return room[weight(o)] < 0
		})
		if len(a.objects) == 0 {
			if bare++; bare > limit || (a.chart.To == "" && a.relabelled == 0) {
				continue
			}
		}
		apps = append(apps, a)
	}
	if more := len(weights) - limit; more > 0 {
		return apps, []string{andMore(more, "change")}
	}
	if more := len(l.apps) - len(apps); more > 0 {
		return apps, []string{andMore(more, "app")}
	}
	return apps, nil
}
