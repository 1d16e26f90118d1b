package build

import (
	"fmt"
	"strings"
	"testing"
)

func describeDifference(d *Difference) []string {
	var lines []string
	for _, c := range d.Changes {
		line := fmt.Sprintf("%s %s by %s in %s %s", c.Action, c.ID.Name, c.By.ID.Name, c.File, strings.Join(c.Fields, " "))
		if c.MovedFrom != nil {
			line += "from " + c.MovedFrom.ID.Name
		} else if c.BeforeUnknown {
			line += "perhaps"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	for _, c := range d.Conflicts {
		lines = append(lines, fmt.Sprintf("%d owners of %s, new: %v", len(c.Owners), c.ID.Name, c.New))
	}
	for _, f := range d.NewFaults {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("new %s %s", f.Reason, f.Variable)))
	}
	for _, f := range d.OldFaults {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("old %s %s", f.Reason, f.Variable)))
	}
	return lines
}

func TestDiff(t *testing.T) {
	x := configMap("x", "a: b, c.d: e")
	files := tree{"root/a.yaml": layer("a", "postBuild: {substitute: {A: a}}"), "root/b.yaml": layer("b"), "a/x.yaml": x, "a/keep": "-", "b/keep": "-"}
	for name, tc := range map[string]struct {
		before, after tree
		want          []string
	}{
		"nothing":        {},
		"a renamed file": {after: tree{"a/x.yaml": "", "a/y.yaml": x + "# comment"}},
		"an update":      {after: tree{"a/x.yaml": configMap("x", "a: c, f: g")}, want: []string{"update x by a in a/x.yaml data.a data[c.d] data.f"}},
		"a create and a delete": {
			after: tree{"a/x.yaml": configMap("z", "")}, want: []string{"delete x by a in a/x.yaml", "create z by a in a/x.yaml"},
		},
		"a removed Kustomization": {after: tree{"root/a.yaml": ""}, want: []string{"delete x by a in a/x.yaml", "delete a by root in root/a.yaml"}},
		"a move":                  {after: tree{"a/x.yaml": "", "b/x.yaml": x}, want: []string{"update x by b in b/x.yaml from a"}},
		"a second owner":          {after: tree{"b/x.yaml": x}, want: []string{"create x by b in b/x.yaml", "2 owners of x, new: true"}},
		"two owners all along":    {before: tree{"b/x.yaml": x}, after: tree{"b/x.yaml": x}, want: []string{"2 owners of x, new: false"}},
		"one owner in each cluster": {
			before: tree{"root/b.yaml": layer("b", "kubeConfig: {secretRef: {name: edge}}")},
			after:  tree{"root/b.yaml": layer("b", "kubeConfig: {secretRef: {name: edge}}"), "b/x.yaml": x},
			want:   []string{"create x by b in b/x.yaml"},
		},
		"a broken build deletes nothing":  {after: tree{"a/x.yaml": "["}, want: []string{"new BuildFailed"}},
		"a broken parent deletes nothing": {after: tree{"root/a.yaml": "["}, want: []string{"new BuildFailed"}},
		"a mended build":                  {before: tree{"a/x.yaml": "["}, want: []string{"create x by a in a/x.yaml perhaps"}},
		"a new fault beside an old one": {
			before: tree{"a/x.yaml": configMap("x", "a: 'x${B}'")}, after: tree{"a/x.yaml": configMap("x", "a: 'x${B}${C}'")},
			want: []string{"new VariableUnset C", "old VariableUnset B"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var b Builder
			before := mustBuild(t, &b, inputFor(t, layer("root"), "", map[string]tree{"fleet": files.with(tc.before)}))
			after := mustBuild(t, &b, inputFor(t, layer("root"), "", map[string]tree{"fleet": files.with(tc.after)}))
			equal(t, tc.want, describeDifference(Diff(before, after)))
		})
	}
}

func TestDiffWithNoBefore(t *testing.T) {
	after := mustBuild(t, new(Builder), inputFor(t, layer("root"), "", map[string]tree{"fleet": {"root/a.yaml": layer("a")}}))
	equal(t, []string{"create a by root in root/a.yaml perhaps", "new PathNotFound"}, describeDifference(Diff(nil, after)))
}

func TestChangedFieldsInLists(t *testing.T) {
	before := decode(t, object("v1", "A", "a", "spec: {same: [{a: 1}, {b: 1}], longer: [1], type: 1}"))[0]
	after := decode(t, object("v1", "A", "a", "spec: {same: [{a: 1}, {b: 2}], longer: [0, 1], type: '1', empty: null}"))[0]
	equal(t, []string{"spec.empty", "spec.longer", "spec.same[1].b", "spec.type"}, changedFields("", before.Object, after.Object))
}

func TestChangedFiles(t *testing.T) {
	files := tree{"charts/app/Chart.yaml": "1", "charts/app-two/Chart.yaml": "1", "charts/gone/Chart.yaml": "1", "charts/same/Chart.yaml": "1"}
	changed, err := ChangedFiles(files.write(t), files.with(tree{"charts/app/new": "1", "charts/app-two/Chart.yaml": "2", "charts/gone/Chart.yaml": ""}).write(t))
	must(t, err)
	equal(t, Files{"charts/app-two/Chart.yaml", "charts/app/new", "charts/gone/Chart.yaml"}, changed)
	for path, want := range map[string]bool{"./charts/app/": true, "charts/gone": true, "charts/app/new": true, "./": true, "charts/same": false, "charts/ap": false} {
		if got := changed.AnyIn(path); got != want {
			t.Errorf("AnyIn(%s) = %v", path, got)
		}
	}
}
