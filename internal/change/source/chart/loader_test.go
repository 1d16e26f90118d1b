package chart

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-cmp/cmp"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

type files = map[string]string

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func start(t *testing.T) (*Loader, *chartserver.Server) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := chartserver.Start(t)
	return NewLoader(remote.New(remote.Options{CacheDir: t.TempDir(), AllowHosts: []string{server.Host}})), server
}

func chartOf(name, version string, more ...files) files {
	return merge(append([]files{{chartFile: fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version), valuesFile: "a: 1\n"}}, more...)...)
}

func merge(all ...files) files {
	merged := files{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}

func under(folder string, content files) files {
	moved := files{}
	for name, text := range content {
		moved[folder+"/"+name] = text
	}
	return moved
}

func packaged(chart files) string { return string(chartserver.Archive("any/", chart)) }

func treeOf(t *testing.T, content ...files) *source.Tree {
	tree, err := source.TreeOf(merge(content...))
	must(t, err)
	return tree
}

func helmChart(t *testing.T, spec string) *sourcev1.HelmChart {
	chart := &sourcev1.HelmChart{}
	chart.Generation = 3
	must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &chart.Spec))
	return chart
}

// summary gives a chart's name, version, values and other files, or the error and its sort.
func summary(chart *source.Chart, err error) string {
	if _, isFault := errors.AsType[source.Fault](err); isFault {
		return "fault: " + err.Error()
	} else if err != nil {
		return "error: " + err.Error()
	}
	values, _ := chart.Files.ReadFile(valuesFile)
	words := append([]string{chart.Name, chart.Version}, strings.Fields(string(values))...)
	for name, e := range chart.Files.Walk(".") {
		if !e.Folder && name != chartFile && !strings.HasSuffix(name, valuesFile) {
			words = append(words, name)
		}
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, want, got string) {
	t.Helper()
	if start, isPrefix := strings.CutSuffix(want, "…"); isPrefix && strings.HasPrefix(got, start) {
		return
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFromRepository(t *testing.T) {
	loader, server := start(t)
	server.Publish(chartOf("app", "1.0.0"))
	server.Publish(chartOf("app", "1.1.0+b", files{valuesFile: "a: 1\nm: {k: 1}", "big.yaml": "m: {l: 2}", "bad.yaml": "[", "templates/t.yaml": ""}))
	server.Publish(files{chartFile: "{name: bare, version: 1.0.0}", "b.yaml": ""})
	server.PublishArchive(helmchart.Metadata{Name: "cut", Version: "1.0.0"}, []byte(packaged(chartOf("cut", "1.0.0")))[:60])
	server.PublishArchive(helmchart.Metadata{Name: "escape", Version: "1.0.0"}, []byte(packaged(chartOf("escape", "1.0.0", files{"../../x": ""}))))
	server.PublishArchive(helmchart.Metadata{Name: "empty", Version: "1.0.0"}, []byte(packaged(files{"README": ""})))
	const rest = " bad.yaml big.yaml templates/t.yaml"
	for spec, want := range map[string]string{
		"chart: app, version: 1.0.0":                                      "app 1.0.0 a: 1",
		"chart: app, version: 1.0.0, reconcileStrategy: Revision":         "app 1.0.0 a: 1",
		"chart: app, version: 1.0.0, valuesFiles: [./values.yaml]":        "app 1.0.0 a: 1",
		"chart: app, version: 1.x":                                        "app 1.1.0+b a: 1 m: {k: 1}" + rest,
		"chart: app, valuesFiles: [big.yaml]":                             "app 1.1.0+3 m: l: 2" + rest,
		"chart: app, valuesFiles: [values.yaml, ./big.yaml]":              "app 1.1.0+3 a: 1 m: k: 1 l: 2" + rest,
		"chart: app, valuesFiles: [gone], ignoreMissingValuesFiles: true": "app 1.1.0+3 {}" + rest,
		"chart: app, valuesFiles: [gone]":                                 "fault: chart app 1.1.0+b: there is no values file gone",
		"chart: app, valuesFiles: [templates/t.yaml]":                     "fault: chart app 1.1.0+b: there is no values file templates/t.yaml",
		"chart: app, valuesFiles: [bad.yaml]":                             "fault: chart app 1.1.0+b: values file bad.yaml: …",
		"chart: bare, valuesFiles: [b.yaml]":                              "fault: chart bare 1.0.0: it has no values.yaml for valuesFiles to replace",
		"chart: App":                                                      `fault: "App" is not a valid name…`,
		"chart: empty":                                                    "fault: chart empty 1.0.0: it has no Chart.yaml",
		"chart: cut":                                                      "error: chart cut 1.0.0: the archive is damaged: unexpected EOF",
		"chart: escape":                                                   `error: chart escape 1.0.0: "any/../../x" leads out of the chart`,
	} {
		t.Run(spec, func(t *testing.T) {
			for _, repo := range []*sourcev1.HelmRepository{server.HelmRepository(), server.OCIHelmRepository()} {
				chart, err := loader.FromRepository(t.Context(), repo, helmChart(t, spec))
				expect(t, want, summary(chart, err))
				if again, _ := loader.FromRepository(t.Context(), repo, helmChart(t, spec)); again != chart {
					t.Error("the same inputs gave another chart")
				}
			}
		})
	}
}

func TestFromOCIRepository(t *testing.T) {
	loader, server := start(t)
	chart := chartOf("app", "1.0.0+b", files{"logo.png": ""})
	digest := server.Publish(chart)
	for _, tag := range []string{"latest", "2.0.0"} {
		server.PushLayer("charts/app:"+tag, chartserver.ChartMediaType, chartserver.Archive("app/", chart))
	}
	dotted := server.PushLayer("charts/app:dotted", chartserver.ChartMediaType, chartserver.Archive("./", chart))
	server.PushArtifact("charts/app:flat", chart)
	tracked, what := "app 1.0.0+"+digest[7:19]+" a: 1", "the chart in oci://"+server.Host+"/charts/app: "
	for name, tc := range map[string]struct {
		ref           sourcev1.OCIRepositoryRef
		copy, ignored bool
		want          string
	}{
		"a tag":                   {sourcev1.OCIRepositoryRef{Tag: "1.0.0_b"}, true, false, tracked + " logo.png"},
		"extracted, less images":  {sourcev1.OCIRepositoryRef{Tag: "1.0.0_b"}, false, false, tracked},
		"a digest":                {sourcev1.OCIRepositoryRef{Digest: digest}, false, false, tracked},
		"latest":                  {sourcev1.OCIRepositoryRef{}, false, false, tracked},
		"not tracked":             {sourcev1.OCIRepositoryRef{}, false, true, "app 1.0.0+b a: 1"},
		"a tag of another":        {sourcev1.OCIRepositoryRef{Tag: "2.0.0"}, true, true, "fault: " + what + "its version is 1.0.0+b, which does not match the tag 2.0.0"},
		"a dot serves for folder": {sourcev1.OCIRepositoryRef{Tag: "dotted"}, true, false, "app 1.0.0+" + dotted[7:19] + " a: 1 logo.png"},
		"no folder":               {sourcev1.OCIRepositoryRef{Tag: "flat"}, false, false, "fault: " + what + `"Chart.yaml" is at the top…`},
	} {
		t.Run(name, func(t *testing.T) {
			repo := server.OCIRepository("charts/app", tc.ref)
			if tc.copy {
				repo.Spec.LayerSelector = &sourcev1.OCILayerSelector{MediaType: chartserver.ChartMediaType, Operation: sourcev1.OCILayerCopy}
			}
			expect(t, tc.want, summary(loader.FromOCIRepository(t.Context(), repo, !tc.ignored)))
		})
	}
}

func TestFromArtifact(t *testing.T) {
	loader, tree := NewLoader(nil), treeOf(t, under("app", chartOf("app", "1.0.0")))
	for revision, want := range map[string]string{
		"latest@sha256:0123456789abcdef": "app 1.0.0+0123456789ab a: 1",
		"2.0.0":                          "app 1.0.0 a: 1",
		"2.0.0@sha256:0123456789abcdef":  "fault: the chart in the artifact: its version is 1.0.0, which does not match the tag 2.0.0",
		"sha1:0123":                      "fault: the chart in the artifact: helm-controller finds no single digest in the revision sha1:0123",
	} {
		expect(t, want, summary(loader.FromArtifact(tree, revision, true)))
	}
}

func TestArchivesWithinArchivesShareOneLimit(t *testing.T) {
	third := packaged(chartOf("sub", "1.0.0", files{"zeros": string(make([]byte, remote.MaxArchiveSize/3))}))
	tree := treeOf(t, under("app", chartOf("app", "1.0.0", files{"charts/a.tgz": third, "charts/b.tgz": third, "charts/c.tgz": third})))
	expect(t, "error: chart app: charts/c.tgz: its files are over the limit of 100 MiB",
		summary(NewLoader(nil).FromTree(t.Context(), tree, "", helmChart(t, "chart: app"), nil)))
}

func TestVersionsOfAChartShareTheirFiles(t *testing.T) {
	loader, server := start(t)
	var contents [][]byte
	var digests []string
	for _, version := range []string{"1.0.0", "2.0.0"} {
		server.Publish(chartOf("app", version))
		chart, err := loader.FromRepository(t.Context(), server.OCIHelmRepository(), helmChart(t, "chart: app, version: "+version))
		must(t, err)
		content, err := chart.Files.ReadFile(valuesFile)
		must(t, err)
		contents, digests = append(contents, content), append(digests, chart.Digest)
	}
	if &contents[0][0] != &contents[1][0] || digests[0] == digests[1] {
		t.Errorf("the values are at %p and %p, and the digests are %v", contents[0], contents[1], digests)
	}
}
