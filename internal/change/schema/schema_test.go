package schema

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func parse(tb testing.TB, manifest string) *unstructured.Unstructured {
	tb.Helper()
	if manifest == "" {
		return nil
	}
	object := new(unstructured.Unstructured)
	must(tb, yaml.Unmarshal([]byte("---\n"+manifest), &object.Object))
	return object
}

// example is a manifest, the one that it replaces, and the start of each line that summarize gives.
type example struct {
	manifest, old string
	want          []string
}

func (e example) check(t *testing.T, c Conformance) {
	t.Helper()
	must(t, c.Err)
	if got := summarize(c); !slices.EqualFunc(got, e.want, strings.HasPrefix) {
		t.Errorf("%s:\n%s", e.manifest, cmp.Diff(e.want, got))
	}
}

func summarize(c Conformance) (lines []string) {
	for _, path := range c.Dropped {
		lines = append(lines, "dropped "+path)
	}
	for _, path := range c.Undeclared {
		lines = append(lines, "undeclared "+path)
	}
	for _, path := range c.Nulls {
		lines = append(lines, "null "+path)
	}
	for _, violation := range c.Invalid {
		lines = append(lines, violation.String())
	}
	return lines
}

func judged(manifest string, want ...string) example { return example{manifest: manifest, want: want} }

func object(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q}, %s}", apiVersion, kind, name, fields)
}

func deployment(spec, labels, container string) string {
	return object("apps/v1", "Deployment", "web", "spec: {"+spec+", template: {metadata: {labels: {"+labels+"}}, spec: {containers: [{name: a, image: a, "+container+"}]}}}")
}

func builtInExamples() []example {
	const selector, pod = "selector: {matchLabels: {app: web}}", "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"
	return []example{
		judged(deployment(selector, "app: web", "env: null, resources: {limits: {cpu: 1, memory: 1.5Gi}}")),
		judged(deployment(selector+", replica: 2", "app: web", "Image: b"), "dropped spec.replica", "dropped spec.template.spec.containers[0].Image"),
		judged(deployment(selector+", replicas: '2'", "app: web", "env: [{name: a, value: 1}], resources: {limits: {example.com/gpu: 1GB}}"),
			"spec.replicas: must be a 32-bit integer, and is a string",
			"spec.template.spec.containers[0].env[0].value: must be a string, and is a number",
			"spec.template.spec.containers[0].resources.limits[example.com/gpu]: must be a quantity"),
		judged(deployment(selector, "app: other", ""), "spec.template.metadata.labels: do not match the selector app=web"),
		judged(deployment("replicas: 1", "app: web", ""), "spec.selector: Required value"),
		judged(deployment("selector: {}", "app: web", ""), "spec.selector: must not be empty"),
		judged(deployment(selector, "app: web, example.com/v: 1+2", ""), `spec.template.metadata.labels[example.com/v]: Invalid value: "1+2"`),
		judged(deployment(selector, "app: web", "ports: [{name: fifteen-letters, containerPort: 65535, hostPort: 0}], livenessProbe: {tcpSocket: {port: fifteen-letters}}")),
		judged(deployment(selector, "app: web", "ports: [{containerPort: 80800}]"), "spec.template.spec.containers[0].ports[0].containerPort: Invalid value: 80800"),
		judged(deployment(selector, "app: web", "ports: [{containerPort: 80, hostPort: -1}]"), "spec.template.spec.containers[0].ports[0].hostPort: Invalid value: -1"),
		judged(deployment(selector, "app: web", "ports: [{name: prometheus-metrics, containerPort: 80}]"), `spec.template.spec.containers[0].ports[0].name: Invalid value: "prometheus-metrics"`),
		judged(deployment(selector, "app: web", "readinessProbe: {httpGet: {port: '80'}}"), `spec.template.spec.containers[0].readinessProbe.httpGet.port: Invalid value: "80"`),
		judged(deployment(selector, "app: web", "startupProbe: {tcpSocket: {port: 70000}}"), "spec.template.spec.containers[0].startupProbe.tcpSocket.port: Invalid value: 70000"),
		judged(object("v1", "Pod", "a", "spec: {containers: [{name: my_app, image: a}]}"), `spec.containers[0].name: Invalid value: "my_app"`),
		judged(object("v1", "Pod", "a", "spec: {containers: [{name: a, image: a}], volumes: [{name: app.conf}]}"), `spec.volumes[0].name: Invalid value: "app.conf"`),
		judged(object("v1", "Service", "a", "spec: {ports: [{name: prometheus-metrics, port: 80, targetPort: 0}]}")),
		judged(object("v1", "Service", "a", "spec: {ports: [{name: HTTP, port: 80}]}"), `spec.ports[0].name: Invalid value: "HTTP"`),
		judged(object("v1", "Service", "a", "spec: {ports: [{port: 80800, targetPort: '80'}]}"), "spec.ports[0].port: Invalid value: 80800", `spec.ports[0].targetPort: Invalid value: "80"`),
		judged(object("v1", "ConfigMap", "Upper", ""), `metadata.name: Invalid value: "Upper"`),
		judged(object("v1", "ConfigMap", "a.b", "data: {a b: c, d: e}, binaryData: {d: ZQ==}"), "binaryData.d: is in data too", "data.a b: is not a valid key"),
		judged("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {a: "+strings.Repeat("a", 256<<10)+"}}}", "metadata.annotations: size 262145"),
		judged(object("v1", "Secret", "a", "data: {a: ZQ==}, stringData: {a: b}")),
		judged(object("v1", "Secret", "a", "data: {a: not base64}"), "data.a: must be a string in base64"),
		judged(object("v1", "Service", "a.b", "spec: {ports: [{port: 80, targetPort: http}]}"), "metadata.name: "),
		judged(object("v1", "Namespace", "a", "status: {phase: 1}")),
		judged(object("batch/v1", "Job", strings.Repeat("a", 63), "spec: {"+pod+"}")),
		judged(object("batch/v1", "Job", strings.Repeat("a", 64), "spec: {"+pod+"}"), "metadata.name: "),
		judged(object("batch/v1", "CronJob", strings.Repeat("a", 53), "spec: {schedule: '@daily', jobTemplate: {spec: {"+pod+"}}}"), "metadata.name: "),
		judged(object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:Any", "")),
		judged(object("rbac.authorization.k8s.io/v1", "Role", "a", "rule: []"), "undeclared rule"),
	}
}

func TestOfBuiltIn(t *testing.T) {
	for _, e := range append(builtInExamples(), judged(object("apps/v1", "Deployment", "another-tools", "spec: {replicas: 3}")), judged(widgets("", ""))) {
		c, known := OfBuiltIn(parse(t, e.manifest))
		if e.check(t, c); !known {
			t.Errorf("%s is not known", e.manifest)
		}
	}
	if _, known := OfBuiltIn(parse(t, widget("{}"))); known {
		t.Error("a custom resource is known")
	}
}

func TestOfBuiltInQuotesNoSecret(t *testing.T) {
	for _, fields := range []string{
		"data: {a: hunter2!}", "data: {a: 2222}", "data: hunter2", "data: {a: {hunter2: b}}", "data: {hunter2=: 1}", "stringData: {a/hunter2: b}", "a=hunter2: b",
		"metadata: {labels: {a: hunter2!}}", "metadata: {annotations: {hunter2!: a}}", "metadata: {creationTimestamp: hunter2}", "metadata: {generation: 2222.5}",
	} {
		c, _ := OfBuiltIn(parse(t, "{apiVersion: v1, kind: Secret, "+fields+"}"))
		if said := strings.Join(summarize(c), "\n"); said == "" || strings.Contains(said, "hunter2") || strings.Contains(said, "2222") {
			t.Errorf("%s gave %q", fields, said)
		}
	}
}

// widgets is a CRD with more fields in its spec, and more in the schema of that.
func widgets(properties, more string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", `spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
    status: {type: object, properties: {ready: {type: boolean}}},
    spec: {type: object, required: [size, mode], `+more+` properties: {`+properties+`
      size: {type: integer, minimum: 1},
      mode: {type: string, default: fast, enum: [fast, slow]},
      class: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]},
      empty: {type: object},
      anything: {x-kubernetes-preserve-unknown-fields: true},
      amount: {x-kubernetes-int-or-string: true},
      values: {type: object, x-kubernetes-preserve-unknown-fields: true},
      hosts: {type: object, additionalProperties: {type: object, properties: {port: {type: integer}}}},
      ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}
  }}}}}}]}`)
}

const slowIsSmall = `x-kubernetes-validations: [{rule: "self.mode == 'fast' || self.size < 5", message: a slow one must be small}],`

func widget(spec string) string { return object("example.com/v1", "Widget", "a", "spec: "+spec) }

func customExamples() []example {
	return []example{
		judged(widget("{size: 9, values: {any: [thing]}}")),
		judged(widget("{size: 1, mode: null, values: {a: null}, anything: null}")),
		judged(widget("{size: 1, values: null}"), "null spec.values"),
		judged(widget("{size: 1, hosts: {a: null}}"), "null spec.hosts.a"),
		judged(widget("{size: 1, amount: null}"), "null spec.amount"),
		judged(widget("{size: 1}, status: {ready: true}")),
		judged(widget("{}"), "spec.size: Required value"),
		judged(widget("{size: 0}"), "spec.size: Invalid value: 0: should be greater than or equal to 1"),
		judged(widget("{size: 1, mode: quick}"), `spec.mode: Unsupported value: "quick"`),
		judged(widget("{size: 9, mode: slow}"), "spec: Invalid value: a slow one must be small"),
		judged(widget("{size: 1, empty: {a: b}}"), "dropped spec.empty.a"),
		judged(widget("{size: 1, ports: [{name: a, port: 1}]}, top: 1"), "undeclared spec.ports[0].port", "undeclared top"),
		judged(widget("{size: 1, ports: [{name: a}, {name: a}]}"), "spec.ports[1]: Duplicate value"),
		judged(widget("{size: 1, hosts: {a: {}, a.b: {port: http, prot: 1}}}"), "undeclared spec.hosts[a.b].prot", "spec.hosts[a.b].port: Invalid value"),
		judged("{apiVersion: example.com/v1, kind: Widget, metadata: {name: 'a:b', label: {}}}", "undeclared metadata.label", "metadata.name: "),
		{widget("{size: 1, class: b}"), widget("{size: 1, class: a}"), []string{"spec.class: Invalid value"}},
		{widget("{size: 2, class: a}"), widget("{size: 1, class: a}"), nil},
	}
}

func TestValidate(t *testing.T) {
	v, err := NewValidator(parse(t, widgets("", slowIsSmall)), "v1")
	must(t, err)
	// These were valid when they were made.
	ratcheted := []example{
		{widget("{size: 0, class: a}"), widget("{size: 0}"), nil},
		{widget("{size: 9, mode: slow}"), widget("{size: 9, mode: slow}"), nil},
		{widget("{size: 8, mode: slow}"), widget("{size: 9, mode: slow}"), []string{"spec: Invalid value"}},
	}
	for i, e := range append(customExamples(), ratcheted...) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			manifest := parse(t, e.manifest)
			e.check(t, v.Validate(t.Context(), manifest, parse(t, e.old)))
			if diff := cmp.Diff(parse(t, e.manifest), manifest); diff != "" {
				t.Errorf("the manifest was changed:\n%s", diff)
			}
		})
	}
}

func TestValidateSaysWhenItCannotTell(t *testing.T) {
	nested := "{type: string}"
	for range 12 {
		nested = "{type: array, default: [{}, {}, {}, {}, {}, {}], items: {type: object, properties: {a: " + nested + "}}}"
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for properties, ctx := range map[string]context.Context{"many: " + nested + ",": t.Context(), "": cancelled} {
		v, err := NewValidator(parse(t, widgets(properties, slowIsSmall)), "v1")
		must(t, err)
		if c := v.Validate(ctx, parse(t, widget("{size: 1}")), nil); c.Err == nil || len(c.Invalid) > 0 {
			t.Errorf("got %v", c)
		}
	}
	for crd, version := range map[string]string{widgets("", ""): "v2", widgets("list: {type: array},", ""): "v1"} {
		if _, err := NewValidator(parse(t, crd), version); err == nil {
			t.Errorf("%s of %s gave no error", version, crd)
		}
	}
}

func crdExamples() []example {
	crd := widgets("", slowIsSmall)
	edited := func(from, to string, want ...string) example {
		return example{strings.Replace(crd, from, to, 1), crd, want}
	}
	return []example{
		edited("minimum: 1", "minimum: 2"),
		edited("plural: widgets", "plural: gadgets", "metadata.name: must be gadgets.example.com"),
		edited("storage: true", "storage: false", "spec.versions: must have exactly one"),
		edited("name: v1", "name: v2", "spec.versions: must keep v1"),
		edited("empty: {type: object}", "empty: {}", "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.empty.type: Required value"),
	}
}

func TestValidateCRD(t *testing.T) {
	for _, e := range crdExamples() {
		e.check(t, Conformance{Invalid: ValidateCRD(t.Context(), parse(t, e.manifest), parse(t, e.old))})
	}
}

// The clientset has the resource and scope of kinds that the tests' API server is too old or too new to serve.
func TestResourcesAgreeWithTheClientset(t *testing.T) {
	want, got := map[schema.GroupVersionKind]API{}, map[schema.GroupVersionKind]API{}
	// As in AppsV1().Deployments(namespace).Create(ctx, deployment).
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for resource := range group.Type.Out(0).Methods() {
			if resource.Type.NumOut() == 0 {
				continue
			}
			if create, creates := resource.Type.Out(0).MethodByName("Create"); creates {
				kinds, _, err := scheme.Scheme.ObjectKinds(reflect.New(create.Type.Out(0).Elem()).Interface().(runtime.Object))
				must(t, err)
				want[kinds[0]] = API{Resource: schema.GroupResource{Group: kinds[0].Group, Resource: strings.ToLower(resource.Name)}, Namespaced: resource.Type.NumIn() == 1}
			}
		}
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if api, isResource := resourceOf(kind); isResource {
			got[kind] = api
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBuiltInAPIsFollowTheRelease(t *testing.T) {
	for _, tc := range []struct{ release, kind, want string }{
		{"1.24", "CronJob.batch", "v1 v1beta1"},
		{"1.25", "CronJob.batch", "v1"},
		{"1.29", "ValidatingAdmissionPolicy.admissionregistration.k8s.io", ""},
		{"1.30", "ValidatingAdmissionPolicy.admissionregistration.k8s.io", "v1"},
		{"1.31", "FlowSchema.flowcontrol.apiserver.k8s.io", "v1 v1beta3"},
	} {
		if got := BuiltInAPIs(semver.MustParse(tc.release))[schema.ParseGroupKind(tc.kind)].Versions; strings.Join(got, " ") != tc.want {
			t.Errorf("%v gave %v", tc, got)
		}
	}
}
