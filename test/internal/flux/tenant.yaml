{{- /* A template for the Flux objects of a Tenant. Each gets the API version that the release stores. */ -}}

{{- define "ready"}}
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "True", reason: Succeeded, message: "reconciled {{.Revision}}", observedGeneration: 1, lastTransitionTime: "{{.Now}}"}
{{- end}}

{{- define "artifact"}}
    digest: {{digest .Namespace}}
    path: {{.Namespace}}/latest.tar.gz
    url: http://source-controller.flux-system.svc.cluster.local./{{.Namespace}}/latest.tar.gz
    lastUpdateTime: "{{.Now}}"
{{- end}}

{{- define "inventory"}}
  inventory:
    entries:
    {{- range .Apps}}
      - {id: {{.Namespace}}_{{.Name}}_{{.GroupVersionKind.Group}}_{{.Kind}}, v: v1}
      - {id: {{.Namespace}}_{{.Name}}__Service, v: v1}
      - {id: {{.Namespace}}_{{.Name}}__ServiceAccount, v: v1}
      - {id: {{.Namespace}}_{{.Name}}__ConfigMap, v: v1}
    {{- end}}
{{- end -}}

kind: GitRepository
metadata: {name: config}
spec: {url: "ssh://git@git.example.com/{{.Namespace}}", interval: 1m0s, ref: {branch: main}, secretRef: {name: git}}
status: {{- template "ready" .}}
  artifact: {{- template "artifact" .}}
    revision: "{{.Revision}}"
---
kind: HelmRepository
metadata: {name: charts}
spec: {url: "https://charts.example.com", interval: 1h0m0s}
status: {{- template "ready" .}}
  artifact: {{- template "artifact" .}}
    revision: {{digest "index"}}
{{- range .Kustomizations}}
---
kind: Kustomization
metadata: {name: {{.Name}}}
spec:
  sourceRef: {kind: GitRepository, name: config}
  path: ./{{.Name}}
  interval: 10m0s
  prune: true
  {{- if eq .Name "apps"}}
  dependsOn: [{name: infra}]
  {{- end}}
status: {{- template "ready" $}}
  lastAppliedRevision: "{{$.Revision}}"
  lastAttemptedRevision: "{{$.Revision}}"
  history:
  {{- range 5}}
    - digest: {{digest (print .)}}
      firstReconciled: "{{$.Now}}"
      lastReconciled: "{{$.Now}}"
      lastReconciledDuration: 1.2s
      lastReconciledStatus: ReconciliationSucceeded
      totalReconciliations: 12
      metadata: {revision: "{{$.Revision}}"}
  {{- end}}
  {{- template "inventory" .}}
  {{- if eq .Name "apps"}}{{range $.Releases}}
      - {id: {{$.Namespace}}_{{.Name}}_helm.toolkit.fluxcd.io_HelmRelease, v: v2}
  {{- end}}{{range $.Custom}}
      - {id: {{.GetNamespace}}_{{.GetName}}_{{.GroupVersionKind.Group}}_{{.GetKind}}, v: v1}
  {{- end}}{{end}}
{{- end}}
{{- range $release := .Releases}}
---
kind: HelmChart
metadata: {name: {{$.Namespace}}-{{.Name}}}
spec: {chart: {{.Name}}, version: 1.x, interval: 1h0m0s, sourceRef: {kind: HelmRepository, name: charts}}
status: {{- template "ready" $}}
  observedChartName: {{.Name}}
  observedSourceArtifactRevision: {{digest "index"}}
  artifact: {{- template "artifact" $}}
    revision: 1.4.2
---
kind: HelmRelease
metadata:
  name: {{.Name}}
  labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: {{$.Namespace}}}
spec:
  interval: 10m0s
  chart:
    spec: {chart: {{.Name}}, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}
  values:
  {{- range .Apps}}
    {{.Name}}: {replicaCount: 1, image: {tag: 1.4.2}, resources: {requests: {cpu: 100m, memory: 128Mi}}}
  {{- end}}
status: {{- template "ready" $}}
  helmChart: {{$.Namespace}}/{{$.Namespace}}-{{.Name}}
  lastAttemptedRevision: 1.4.2
  lastAttemptedReleaseAction: upgrade
  history:
  {{- range 2}}
    - name: {{$release.Name}}
      namespace: {{$.Namespace}}
      chartName: {{$release.Name}}
      chartVersion: 1.4.2
      configDigest: {{digest "values"}}
      digest: {{digest (print .)}}
      firstDeployed: "{{$.Now}}"
      lastDeployed: "{{$.Now}}"
      status: deployed
      version: {{.}}
  {{- end}}
  {{- template "inventory" .}}
{{- end}}
