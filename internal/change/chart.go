package change

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// rendered are the parts of a chart that bear on what it installs.
var rendered = []string{"templates", "values.yaml", "charts", "crds"}

// checkChartVersion finds an edit that Flux will never package, because the chart's version stays as it is.
// No status shows that: the HelmChart says that it has seen the new revision.
func (c *Comparison) checkChartVersion(release *FluxObject, source *checkout) {
	spec := Field[struct{ Chart, ReconcileStrategy string }](release.Manifest, "spec", "chart", "spec")
	if source == nil || source.before == nil || release.Suspended || spec.ReconcileStrategy == "Revision" ||
		!slices.ContainsFunc(rendered, func(part string) bool { return source.changed.AnyIn(path.Join(spec.Chart, part)) }) {
		return
	}
	// A HelmChart whose own spec is new is packaged anew.
	if o := c.Applied[release.Ref]; o != nil && o.Change != nil &&
		(o.Before() == nil || slices.ContainsFunc(o.Change.Fields, func(field string) bool { return strings.HasPrefix(field, "spec.chart") })) {
		return
	}
	file := path.Join(".", path.Clean("/"+spec.Chart), "Chart.yaml")
	if version := chartVersion(source.after, file); version != "" && version == chartVersion(source.before, file) {
		c.Predict(model.Prediction{
			Code: cause.NotDelivered.Name, Subject: release.Ref, Origin: file, Harmless: c.Head == "",
			Message: fmt.Sprintf("the chart of %s is edited, and its version is the same", release.Ref),
			Title:   "Flux does not package an edited chart again", Advice: "Raise the chart's version, or set reconcileStrategy to Revision.",
		})
	}
}

// chartVersion is empty if it cannot be read.
func chartVersion(tree *gitrepo.Tree, name string) string {
	file, err := os.Open(filepath.Join(tree.Dir(), filepath.FromSlash(name)))
	if err != nil {
		return ""
	}
	defer file.Close()
	var chart struct{ Version string }
	if content, err := new(safeyaml.Budget).Read(file); err != nil || yaml.Unmarshal(content, &chart) != nil {
		return ""
	}
	return chart.Version
}
