package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAReleaseOfTheInstanceChartIsAFluxInstance(t *testing.T) {
	const (
		chart  = "chart: {spec: {chart: flux-instance}}, "
		inline = "values: {instance: {distribution: {version: 2.8.x}, components: [helm-controller]}}, "
		others = `---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: flux, namespace: flux-system}
spec: {url: "oci://ghcr.io/controlplaneio-fluxcd/charts/flux-instance"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: values}
data:
  version: v2.9.1
  values.yaml: |
    instance:
      distribution: {version: 2.7.x}
      components: [kustomize-controller]
      cluster: {multitenant: true}
      kustomize:
        patches:
        - patch: '[{op: add, path: /spec/template/spec/containers/0/args/-, value: --concurrent=9}]'
`
	)
	for _, tc := range []struct{ name, spec, want string }{
		{"inline values", chart + inline, "2.8.x helm-controller[]"},
		{"the chart's defaults", chart, "2.x helm-controller[] kustomize-controller[] notification-controller[] source-controller[]"},
		{"a source of the chart", "chartRef: {kind: OCIRepository, name: flux}, " + inline, "2.8.x helm-controller[]"},
		{"a source that is not given", "chartRef: {kind: OCIRepository, name: flux-instance}, " + inline, "2.8.x helm-controller[]"},
		{"a ConfigMap", chart + "valuesFrom: [{kind: ConfigMap, name: values}]", "2.7.x kustomize-controller[concurrent default-service-account no-cross-namespace-refs]"},
		{"inline values over a ConfigMap", chart + inline + "valuesFrom: [{kind: ConfigMap, name: values}]", "2.8.x helm-controller[concurrent default-service-account no-cross-namespace-refs]"},
		{
			"one path over inline values",
			chart + inline + "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: version, targetPath: instance.distribution.version}]",
			"v2.9.1 helm-controller[]",
		},
		{"an optional ConfigMap", chart + inline + "valuesFrom: [{kind: ConfigMap, name: absent, optional: true}]", "2.8.x helm-controller[]"},
		{"a Secret beside a version", chart + inline + "valuesFrom: [{kind: Secret, name: values}]", "2.8.x helm-controller[]"},

		{"a Secret alone", chart + "valuesFrom: [{kind: Secret, name: values}]", "may come from a Secret"},
		{"a ConfigMap that is not given", chart + inline + "valuesFrom: [{kind: ConfigMap, name: absent}]", "the ConfigMap absent; pass that too"},
		{"a bad version", chart + "values: {instance: {distribution: {version: soon}}}", "spec.values.instance.distribution.version"},
		{"aliases in a patch", chart + "values: {instance: {kustomize: {patches: [{patch: 'a: &a [*a]'}]}}}", "patches: YAML aliases expand"},
		{"another chart", "chart: {spec: {chart: podinfo}}, values: {instance: 1}", "none of the 3 objects"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			release := "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a, namespace: flux-system}\nspec: {" + tc.spec + "}\n"
			file, err := readFlux(strings.NewReader(release + others))
			if err != nil {
				if !strings.Contains(err.Error(), tc.want) {
					t.Errorf("got %v, want %q", err, tc.want)
				}
				return
			}
			got := file.Version
			for _, c := range file.Controllers {
				got += fmt.Sprintf(" %s%v", c.Profile, slices.Sorted(maps.Keys(c.Flags)))
			}
			if got != tc.want || !file.FromInstance {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
