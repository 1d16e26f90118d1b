package change

import (
	"fmt"
	"maps"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

type files = gitfixture.Files

var (
	root  = model.KindKustomization.Ref("flux-system", "flux-system")
	fleet = model.KindGitRepository.Ref("flux-system", "flux-system")
	shop  = model.KindHelmRelease.Ref("apps", "shop")
)

var rootSync = join(
	object("source.toolkit.fluxcd.io/v1 GitRepository flux-system/flux-system", `spec: {url: "https://example.com/fleet"}`),
	layer("flux-system", ""),
)

// base is the tree that every case starts from: the root applies the layers infra and apps.
var base = files{
	"flux-system/infra.yaml":      layer("infra", ""),
	"flux-system/apps.yaml":       layer("apps", "dependsOn: [{name: infra}]"),
	"flux-system/namespaces.yaml": join(namespace("apps", ""), namespace("flux-system", "")),
	"flux-system/flux.yaml":       controller("v1.8.5"),
	"infra/widgets.yaml":          widgets("size: {type: integer}, colour: {type: string, enum: [red], default: red}"),
	"apps/web.yaml":               web("", ""),
}

func join(documents ...string) string { return strings.Join(documents, "\n---\n") }

// object takes "APIVERSION KIND [NAMESPACE/]NAME [METADATA]", and further lines.
func object(head string, body ...string) string {
	words := append(strings.SplitN(head, " ", 4), "")
	namespace, name, namespaced := strings.Cut(words[2], "/")
	if !namespaced {
		namespace, name = `""`, namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %s, %s}\n%s\n", words[0], words[1], name, namespace, words[3], strings.Join(body, "\n"))
}

func mark(value string) string { return "annotations: {kustomize.toolkit.fluxcd.io/" + value + "}" }

func layer(name, spec string) string {
	if !strings.Contains(spec, "prune") {
		spec = "prune: true, " + spec
	}
	return object("kustomize.toolkit.fluxcd.io/v1 Kustomization flux-system/"+name, "spec: {path: "+name+", sourceRef: {kind: GitRepository, name: flux-system}, "+spec+"}")
}

func namespace(name, metadata string) string { return object("v1 Namespace " + name + " " + metadata) }

func web(spec, container string) string {
	return object("apps/v1 Deployment apps/web",
		"spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web, "+container+"}]}}, "+spec+"}")
}

func controller(tag string, args ...string) string {
	return object("apps/v1 Deployment flux-system/kustomize-controller", fmt.Sprintf(
		"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: manager, image: 'ghcr.io/fluxcd/kustomize-controller:%s', args: [%s]}]}}}", tag, strings.Join(args, ", ")))
}

func job(metadata, step string) string {
	return object("batch/v1 Job apps/migrate "+metadata, "spec: {template: {spec: {containers: [{name: app, args: ["+step+"]}]}}}")
}

func widgets(fields string) string {
	return object("apiextensions.k8s.io/v1 CustomResourceDefinition widgets.example.com", "spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},",
		"  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [colour], properties: {"+fields+"}}}}}}]}")
}

func widget(spec string) string {
	return object("example.com/v1 Widget apps/basket", "spec: {"+spec+"}")
}

func claim(metadata string) string { return object("v1 PersistentVolumeClaim apps/ledger " + metadata) }

func settings(metadata, data string) string {
	return object("v1 ConfigMap apps/settings "+metadata, "data: {"+data+"}")
}

func release(spec string) string {
	return object("helm.toolkit.fluxcd.io/v2 HelmRelease apps/shop",
		"spec: {chart: {spec: {chart: charts/shop, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}, "+spec+"}")
}

// shopChart returns the files of the chart that release names, with one template.
func shopChart(version string, templates ...string) files {
	return files{"charts/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: " + version + "}", "charts/shop/templates/all.yaml": join(templates...) + "\n"}
}

// withRelease adds the release to the files of its chart.
func withRelease(spec string, chart files) files {
	return all(chart, files{"apps/r.yaml": release(spec)})
}

func all(parts ...files) files {
	merged := files{}
	for _, part := range parts {
		maps.Copy(merged, part)
	}
	return merged
}

func service(selector, port string) string {
	return object("v1 Service apps/front", "spec: {selector: {"+selector+"}, ports: [{port: 80, "+port+"}]}")
}

func secret(body ...string) string { return object("v1 Secret apps/token", body...) }

// encrypted is a Secret as SOPS leaves it.
func encrypted(key string) string {
	return secret("stringData: {"+key+": 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]'}", "sops: {mac: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]'}")
}

// tenantRole lets the account flux-system/tenant do all to some resources in apps.
func tenantRole(resources string) string {
	return join(
		object("rbac.authorization.k8s.io/v1 Role apps/tenant", "rules: [{apiGroups: ['*'], verbs: [get, create, patch, delete], resources: ["+resources+"]}]"),
		binding("tenant", "Role", "tenant"))
}

func binding(name, kind, role string) string {
	return object("rbac.authorization.k8s.io/v1 RoleBinding apps/"+name,
		"roleRef: {kind: "+kind+", name: "+role+"}", "subjects: [{kind: ServiceAccount, namespace: flux-system, name: tenant}]")
}

// withV2 is the CRD of widgets with a further version.
func withV2(servesV1 string) string {
	return strings.Replace(base["infra/widgets.yaml"], "{name: v1, served: true", "{name: v2, served: true, schema: {openAPIV3Schema: {type: object}}}, {name: v1, served: "+servesV1, 1)
}
