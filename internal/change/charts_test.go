package change

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

// published serves three versions of the chart shop. The second has a new image and no longer reads replicaCount, and the third drops the claim.
func published(t *testing.T) (server *chartserver.Server, at func(version, spec string) files) {
	server = chartserver.Start(t)
	server.PushImage("shop:1")
	server.PushImage("shop:2")
	deployment := object("apps/v1 Deployment apps/shop", "spec:", "  replicas: {{ .Values.COUNT }}", "  selector: {matchLabels: {app: shop}}", "  template:",
		"    metadata: {labels: {app: shop}}", "    spec: {containers: [{name: app, image: '"+server.Host+"/shop:{{ .Values.tag }}'}]}")
	for version, parts := range map[string][3]string{"1.0.0": {"1", "replicaCount", claim("")}, "2.0.0": {"2", "replicas", claim("")}, "3.0.0": {"2", "replicas", ""}} {
		server.Publish(map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: shop, version: " + version + "}", "values.yaml": "{tag: " + parts[0] + ", " + parts[1] + ": 1}",
			"values.schema.json": `{"properties": {"tag": {"type": "integer"}}}`, "templates/all.yaml": join(strings.Replace(deployment, "COUNT", parts[1], 1), parts[2]),
		})
	}
	return server, func(version, spec string) files {
		return files{
			"infra/charts.yaml": object("source.toolkit.fluxcd.io/v1 HelmRepository apps/charts", "spec: {url: '"+server.URL+"'}"),
			"apps/r.yaml":       object("helm.toolkit.fluxcd.io/v2 HelmRelease apps/shop", "spec: {chart: {spec: {chart: shop, version: '"+version+"', sourceRef: {kind: HelmRepository, name: charts}}}, "+spec+"}"),
		}
	}
}

func TestChartsOfARepository(t *testing.T) {
	server, at := published(t)
	elsewhere := chartserver.Start(t)
	t.Cleanup(func() {
		if requests := elsewhere.Requests(); len(requests) > 0 {
			t.Errorf("a private host that only the change names was asked %q", requests)
		}
	})
	moved := files{"infra/charts.yaml": strings.Replace(at("", "")["infra/charts.yaml"], server.URL, elsewhere.URL, 1)}
	scenarios := map[string]scenario{
		"a bump":                   {after: at("2.0.0", ""), changes: "update shop, update shop"},
		"a range":                  {after: at("2.x", ""), changes: "update shop, update shop"},
		"that drops the claim":     {after: at("3.0.0", ""), want: "DataPruned ledger"},
		"a version that is not":    {after: at("1.0.1", ""), want: "ReleaseFailed shop", says: "1.0.1", changes: "update shop"},
		"as it was not before":     {before: at("1.0.1", ""), after: at("1.0.1", "values: {tag: 2}"), want: "ExpectationUnverifiable shop, ~ReleaseFailed shop"},
		"a value against schema":   {after: at("1.0.0", "values: {tag: a}"), want: "ReleaseFailed shop", says: "tag"},
		"an image that is not":     {after: at("1.0.0", "values: {tag: 3}"), want: "ImagePullFailed shop", says: "shop:3"},
		"a misspelt value":         {after: at("1.0.0", "values: {replicaCont: 2}"), want: "ValueIgnored shop", says: "replicaCont"},
		"one that is read no more": {before: at("1.0.0", "values: {replicaCount: 2}"), after: at("2.0.0", "values: {replicaCount: 2}"), want: "ValueIgnored shop"},
		"a new private host":       {after: moved, want: "ExpectationUnverifiable shop", says: "--allow-host"},
	}
	for name, s := range scenarios {
		if s.fetches = true; s.before == nil {
			s.before = at("1.0.0", "")
		}
		scenarios[name] = s
	}
	for name, s := range maps.Clone(scenarios) {
		s.mode = NoCluster
		scenarios["without a cluster, "+name] = s
	}
	check(t, scenarios)
}

func TestOnlyTheReleasesThatAreReachedAreFetched(t *testing.T) {
	t.Parallel()
	server, at := published(t)
	p := scenario{before: at("1.0.0", ""), after: files{"apps/s.yaml": settings("", ""), "apps/r.yaml": at("1.0.0", "timeout: 1m")["apps/r.yaml"]}, fetches: true}.prepare(t)
	server.Requests()
	if summary := p.judge(p.openAhead()); faultsOf(summary) != "" || len(server.Requests()) > 0 {
		t.Errorf("a change that renders nothing has fetched, or has the faults %v", summary.Predictions)
	}

	p.repo.Write(at("2.0.0", ""))
	summary := p.judge(p.open())
	if want := (model.ChartChange{Release: shop, Chart: "shop", From: "1.0.0", To: "2.0.0", Origin: "apps/r.yaml"}); len(summary.Charts) != 1 || summary.Charts[0] != want {
		t.Errorf("the charts are %+v", summary.Charts)
	}
	if images := summary.Images; len(images) != 1 || images[0].From != server.Host+"/shop:1" || images[0].To != server.Host+"/shop:2" || images[0].Found == nil || !*images[0].Found {
		t.Errorf("the images are %+v", images)
	}

	// A repository that is down is no deletion, and no pass.
	p.repo.Write(at("3.0.0", ""))
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusUnauthorized); return true })
	if got := faultsOf(p.judge(p.open())); got != "ExpectationUnverifiable shop" {
		t.Errorf("with a repository that asks for a login, the faults are %q", got)
	}
	p.options.Disabled = true
	if summary := p.judge(p.open()); faultsOf(summary) != "" || !strings.Contains(strings.Join(summary.NotChecked, " "), "fetching is turned off") {
		t.Errorf("with fetching off, the faults are %v and the gaps %q", summary.Predictions, summary.NotChecked)
	}
}
