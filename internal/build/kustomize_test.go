package build

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/kustomize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// asFlux builds "app" with the calls that kustomize-controller makes.
func asFlux(t *testing.T, files tree, fields []string) []*unstructured.Unstructured {
	root, definition := files.write(t), *decode(t, layer("app", fields...))[0]
	folder := filepath.Join(root, "app")
	_, err := kustomize.NewGenerator(root, definition).WriteFile(folder)
	must(t, err)
	resources, err := kustomize.SecureBuild(root, folder, false)
	must(t, err)
	for _, resource := range resources.Resources() {
		_, err := kustomize.SubstituteVariables(t.Context(), nil, definition, resource, kustomize.SubstituteWithDryRun(true))
		must(t, err)
	}
	content, err := resources.AsYaml()
	must(t, err)
	objects := decode(t, string(content))
	labels, _, _ := unstructured.NestedStringMap(definition.Object, "spec", "commonMetadata", "labels")
	ssautils.SetCommonMetadata(objects, labels, nil)
	return objects
}

func TestBuildAgreesWithFlux(t *testing.T) {
	deployment := object("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: a, image: web, envFrom: [{configMapRef: {name: g}}]}]}}}")
	sidecar := object("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: b, image: b}]}}}")
	component := "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nconfigMapGenerator: [{name: g, namespace: ns, literals: [a=b]}]"
	for name, tc := range map[string]struct {
		files  tree
		fields []string
	}{
		"the fields of the spec": {
			tree{"app/web.yaml": deployment, "extra/kustomization.yaml": component},
			[]string{
				"targetNamespace: other", "namePrefix: a-", "nameSuffix: -z", "images: [{name: web, newTag: '2'}]",
				"components: [../extra, ../absent]", "ignoreMissingComponents: true", "commonMetadata: {labels: {a: b}}",
				"patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 2}'}]",
			},
		},
		"a scan": {files: tree{
			"app/z.yaml": configMap("z", "a: &a 1.0, b: *a, c: on, d: 010, e: 2001-01-01"), "app/a/b.yml": deployment, "app/c.json": "[", "app/empty.yaml": "# none",
			"app/sub/Kustomization": "resources: [in.yaml]", "app/sub/in.yaml": configMap("in", ""), "app/sub/out.yaml": configMap("out", ""),
			"app/list.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: ns, annotations: {}}}]}",
		}},
		"an empty folder":         {files: tree{"app/README.md": "a"}},
		"nothing but a generator": {files: tree{"app/kustomization.yaml": "configMapGenerator: [{name: g, files: [logo=logo@2x], envs: [../env]}]", "app/logo@2x": "\xff\xfe", "env": "A=b"}},
		"each kind of file": {files: tree{
			"app/kustomization.yaml": `
resources: [web@2.yaml]
patches: [{path: sidecar.yaml}]
replacements: [{path: replacement.yaml}]
configurations: [config.yaml]
generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g, namespace: ns}, files: [config.yaml]}']
transformers: [../plugins]`,
			"app/web@2.yaml": deployment, "app/sidecar.yaml": sidecar, "app/config.yaml": "namePrefix: []",
			"app/replacement.yaml":       "{source: {kind: Deployment}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.image]}]}",
			"app/replicas.yaml":          "- {op: add, path: /spec/replicas, value: 2}",
			"plugins/kustomization.yaml": "resources: [patch.yaml]",
			"plugins/patch.yaml":         "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: replicas.yaml, target: {kind: Deployment}}",
		}},
		"a schema of its own": {files: tree{
			"app/kustomization.yaml": "resources: [web.yaml]\npatches: [{path: sidecar.yaml}]\nopenapi: {path: schema.json}",
			"app/web.yaml":           deployment, "app/sidecar.yaml": sidecar, "app/schema.json": `{"definitions": {}}`,
		}},
		"variables": {
			tree{
				"app/a.yaml": configMap("a", `number: "${N}", long: "${N} `+strings.Repeat("word ", 30)+`", escaped: "$${N} $N \\n", sub: "${S:1:2}${S//b/x}${U:=u}", lines: "${L}\nb"`),
				"app/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {a: '${N}'}}",
				"app/c.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {a: '${U}'}}",
			},
			[]string{`postBuild: {substitute: {"N": "2", S: abcd, L: "a\nb"}}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := buildApp(t, tc.files, tc.fields...)
			if !k.Built || len(k.Faults) > 0 {
				t.Fatal(k.Faults, k.NotChecked)
			}
			var got []*unstructured.Unstructured
			for _, object := range k.Objects {
				got = append(got, object.Manifest)
			}
			equal(t, asFlux(t, tc.files, tc.fields), got)
		})
	}
}
