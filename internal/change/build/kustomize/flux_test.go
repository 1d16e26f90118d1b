package kustomize

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/kustomize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// asFlux builds "app" with the calls that kustomize-controller makes.
func asFlux(t *testing.T, content files, in Input) []*unstructured.Unstructured {
	top := t.TempDir()
	for name, text := range content {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(top, name), []byte(text), 0o600))
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(in.Kustomization)
	must(t, err)
	definition, folder := unstructured.Unstructured{Object: fields}, filepath.Join(top, "app")
	_, err = kustomize.NewGenerator(top, definition).WriteFile(folder)
	must(t, err)
	resources, err := kustomize.SecureBuild(top, folder, false)
	must(t, err)
	for _, resource := range resources.Resources() {
		_, err := kustomize.SubstituteVariables(t.Context(), nil, definition, resource, kustomize.SubstituteWithDryRun(true))
		must(t, err)
	}
	text, err := resources.AsYaml()
	must(t, err)
	objects := decode(t, string(text))
	if common := in.Kustomization.Spec.CommonMetadata; common != nil {
		ssautils.SetCommonMetadata(objects, common.Labels, common.Annotations)
	}
	return objects
}

func manifestsOf(t *testing.T, in Input) (manifests []*unstructured.Unstructured) {
	for _, object := range mustBuild(t, in).Objects {
		manifests = append(manifests, object.Manifest)
	}
	return manifests
}

func manyConfigMaps(prefix string, count int) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(configMap(fmt.Sprint(prefix, i), "a: b"))
	}
	return all.String()
}

func TestBuildAgreesWithFlux(t *testing.T) {
	deployment := object("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: a, image: web, envFrom: [{configMapRef: {name: g}}]}]}}}")
	sidecar := object("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: b, image: b}]}}}")
	component := "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nconfigMapGenerator: [{name: g, namespace: ns, literals: [a=b]}]"
	for name, tc := range map[string]struct {
		files  files
		fields []string
	}{
		"the fields of the spec": {
			files{"app/web.yaml": deployment, "extra/kustomization.yaml": component},
			[]string{
				"targetNamespace: other", "namePrefix: a-", "nameSuffix: -z", "images: [{name: web, newTag: '2'}]",
				"components: [../extra, ../absent]", "ignoreMissingComponents: true", "commonMetadata: {labels: {a: b}}",
				"patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 2}'}]",
			},
		},
		"a scan": {files: files{
			"app/z.yaml": configMap("z", "a: &a 1.0, b: *a, c: on, d: 010, e: 2001-01-01"), "app/a/b.yml": deployment, "app/c.json": "[", "app/empty.yaml": "# none",
			"app/sub/Kustomization": "resources: [in.yaml]", "app/sub/in.yaml": configMap("in", ""), "app/sub/out.yaml": configMap("out", ""),
			"app/list.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: ns, annotations: {}}}]}",
		}},
		"an empty folder":         {files: files{"app/README.md": "a"}},
		"nothing but a generator": {files: files{"app/kustomization.yaml": "configMapGenerator: [{name: g, files: [logo=logo@2x], envs: [../env]}]", "app/logo@2x": "\xff\xfe", "env": "A=b"}},
		"each kind of file": {files: files{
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
		"a schema of its own": {files: files{
			"app/kustomization.yaml": "resources: [web.yaml]\npatches: [{path: sidecar.yaml}]\nopenapi: {path: schema.json}",
			"app/web.yaml":           deployment, "app/sidecar.yaml": sidecar, "app/schema.json": `{"definitions": {}}`,
		}},
		"variables": {
			files{
				"app/a.yaml": configMap("a", `number: "${N}", long: "${N} `+strings.Repeat("word ", 30)+`", escaped: "$${N} $N \\n", sub: "${S:1:2}${S//b/x}${U:=u}", lines: "${L}\nb"`),
				"app/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {a: '${N}'}}",
				"app/c.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {a: '${U}'}}",
			},
			[]string{`postBuild: {substitute: {"N": "2", S: abcd, L: "a\nb"}}`},
		},
		"images": {
			files{root: "resources: [web.yaml]\nimages: [{name: web, newName: site, digest: 'sha256:1'}]", "app/web.yaml": deployment},
			[]string{"images: [{name: web, newTag: '2'}, {name: other, newName: another}]"},
		},
		"what Flux passes over in the root": {files: files{root: "resources: [web.yaml]\nunknown: 1\nnameSuffix: 2", "app/web.yaml": deployment}},
		"origins":                           {files{"app/web.yaml": deployment}, []string{"buildMetadata: [originAnnotations, transformerAnnotations]", "namePrefix: a-"}},
		"a patch for all":                   {files{"app/web.yaml": deployment}, []string{"patches: [{target: {}, patch: '- {op: add, path: /spec/replicas, value: 2}'}]"}},
		"an edited plugin": {files: files{
			root: "resources: [web.yaml]\ntransformers: [../plugins]", "app/web.yaml": deployment,
			"plugins/kustomization.yaml": "resources: [p.yaml]\nnamespace: edited",
			"plugins/p.yaml":             "{apiVersion: builtin, kind: NamespaceTransformer, metadata: {name: p}}",
		}},
		"more documents than a shard has": {files: files{
			"app/a.yaml": manyConfigMaps("a", 70), "app/b/kustomization.yaml": "resources: [../../c.yaml, web.yaml]", "app/b/web.yaml": deployment,
			"c.yaml":     "# none\n---\n---\n" + configMap("c", "") + "--- # more\r\n{apiVersion: v1, kind: Namespace, metadata: {name: ns, annotations: {a: 1.0}}}\n---",
			"app/d.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: d}}]}\n" + manyConfigMaps("d", 3),
		}},
		"as many, in a new namespace": {
			files{
				root:         "resources: [a.yaml, b.yaml, c.yaml]\ncommonLabels: {a: b}\ncommonAnnotations: {c: d}",
				"app/a.yaml": object("v1", "ServiceAccount", "a", "") + object("v1", "Service", "a", "") + configMap("g", ""), "app/b.yaml": manyConfigMaps("b", 70),
				"app/c.yaml": deployment +
					object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "a", "subjects: [{kind: ServiceAccount, name: a, namespace: ns}, {kind: ServiceAccount, name: b, namespace: ns}]") +
					object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "a", "webhooks: [{clientConfig: {service: {name: a, namespace: ns}}}]"),
			},
			[]string{"targetNamespace: other", "images: [{name: web, newTag: '2'}]"},
		},
		"as many, with new names": {files{"app/a.yaml": configMap("g", "") + manyConfigMaps("a", 70) + deployment}, []string{"namePrefix: a-"}},
		"as many, with one that is dropped": {files: files{
			"app/a.yaml": manyConfigMaps("a", 70),
			"app/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, annotations: {config.kubernetes.io/local-config: 'true'}}}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputFor(t, tc.files, tc.fields...)
			if result := mustBuild(t, in); !result.Complete || len(result.Faults)+len(result.Gaps) > 0 {
				t.Fatal(result.Faults, result.Gaps)
			}
			equal(t, asFlux(t, tc.files, in), manifestsOf(t, in))
		})
	}
}
