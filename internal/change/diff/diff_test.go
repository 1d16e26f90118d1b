package diff

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	configMap  = "apiVersion: v1\nkind: ConfigMap\n"
	secretHead = "apiVersion: v1\nkind: Secret\n"
	deployment = "apiVersion: apps/v1\nkind: Deployment\n"
	release    = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
	role       = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"
	binding    = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\n"
	crd        = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
	digest     = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
)

func object(t *testing.T, manifest string) *build.Object {
	t.Helper()
	if manifest == "" {
		return nil
	}
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &u.Object); err != nil {
		t.Fatalf("%v in:\n%s", err, manifest)
	}
	return &build.Object{Ref: build.RefOf(u), Manifest: u}
}

func pod(spec string) string       { return deployment + "spec: {template: {spec: {" + spec + "}}}" }
func container(rest string) string { return pod("containers: [{name: app, " + rest + "}]") }
func values(s string) string       { return release + "spec: {values: {" + s + "}}" }
func withFile(s string) string     { return fmt.Sprintf("%sdata: {f: %q}", configMap, s) }

// described returns a change as a report would hold it.
func described(t *testing.T, before, after *build.Object) model.ObjectChange {
	t.Helper()
	change, changed := Describe(before, after)
	if !changed {
		t.Fatal("found no change")
	}
	text.CleanFields(&change)
	return change
}

func lines(change model.ObjectChange) (all []string) {
	for _, d := range change.Diff {
		all = append(all, fmt.Sprintf("%s | %s | %s", strings.TrimPrefix(d.Path, "spec.template.spec."), d.From, d.To))
	}
	return all
}

func TestDiff(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		want          []string
	}{
		"an image and its digest": {
			container("image: 'ghcr.io/a/external-secrets:v1.2'"), container("image: 'ghcr.io/a/external-secrets:v1.3@" + digest + "'"),
			[]string{"containers[app].image | ghcr.io/a/external-secrets:v1.2 | ghcr.io/a/external-secrets:v1.3@" + digest},
		},
		"a variable in front of others": {
			container("env: [{name: B, value: b}, {name: C, value: c}]"), container("env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}]"),
			[]string{"containers[app].env[A] |  | value: a"},
		},
		"a reference to a Secret": {
			container("env: []"), container("env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]"),
			[]string{"containers[app].env[DB_PASSWORD] |  | valueFrom.secretKeyRef.key: password, valueFrom.secretKeyRef.name: db"},
		},
		"a volume of a Secret": {
			pod("volumes: [{name: tls, secret: {secretName: a}}]"), pod("volumes: [{name: tls, secret: {secretName: b}}]"),
			[]string{"volumes[tls].secret.secretName | a | b"},
		},
		"another order": {
			pod("initContainers: [{name: a}, {name: b}]"), pod("initContainers: [{name: b}, {name: a}]"),
			[]string{"initContainers | in the order a, b | in the order b, a"},
		},
		"two mounts of one volume": {
			container("volumeMounts: [{name: v, mountPath: /b}]"), container("volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]"),
			[]string{"containers[app].volumeMounts[/a] |  | name: v"},
		},
		"items with no name": {
			container("args: [--a, --b=1, --c], ports: [{containerPort: 80}]"), container("args: [--z, --a, --b=2, --c], ports: [{containerPort: 9}, {containerPort: 80}]"),
			[]string{"containers[app].args[0] |  | --z", "containers[app].args[2] | --b=1 | --b=2", "containers[app].ports[0] |  | containerPort: 9"},
		},
		"types and empty values": {
			values(`a: 1, b: "", c: {}, d: [x]`), values(`a: "1", b: x, d: {e: 1}`),
			[]string{`spec.values.a | 1 | "1"`, `spec.values.b | "" | x`, "spec.values.c | {} | ", "spec.values.d | [x] | e: 1"},
		},
		"ordinary settings near telling names": {
			values("auth: {existingSecret: a, tokenEnabled: false}, sealed-secrets: {image: {tag: 0.1.0}}, commit: a, policy: a"),
			values("auth: {existingSecret: b, tokenEnabled: true}, sealed-secrets: {image: {tag: 0.2.0}}, commit: " + digest[7:47] + ", policy: requiredDuringSchedulingIgnoredDuringExecution"),
			[]string{
				"spec.values.auth.existingSecret | a | b", "spec.values.auth.tokenEnabled | false | true", "spec.values.commit | a | " + digest[7:47],
				"spec.values.policy | a | requiredDuringSchedulingIgnoredDuringExecution", "spec.values.sealed-secrets.image.tag | 0.1.0 | 0.2.0",
			},
		},
		"a file": {
			withFile("a: 1\nb:\n  on: true\nc:\n  on: false\nd: 1\n"), withFile("new\na: 1\nb:\n  on: true\nc:\n  on: true\n"),
			[]string{"data.f (line 1) |  | new", "data.f (line 6) | on: false | on: true", "data.f (line 6) | d: 1 | "},
		},
		"a rule": {
			role, role + "rules: [{apiGroups: [''], resources: [secrets], verbs: [get, list]}]",
			[]string{`rules[0] |  | apiGroups: [""], resources: [secrets], verbs: [get, list]`},
		},
		"a new file": {configMap, withFile("a\nb\nc\n"), []string{"data.f |  | (3 lines)"}},
		"a long value": {
			withFile(strings.Repeat("ab ", 200) + "one"), withFile(strings.Repeat("ab ", 200) + "two"),
			[]string{"data.f | … " + strings.Repeat("ab ", 13) + "one | … " + strings.Repeat("ab ", 13) + "two"},
		},
		"a Secret": {
			secretHead + "stringData: {USER: a, old: b}", secretHead + "stringData: {USER: b, tls.key: c}\nimmutable: true",
			[]string{"immutable |  | ***", "stringData.USER | *** | ***", "stringData.old | *** | ", "stringData[tls.key] |  | ***"},
		},
		"a CRD": {
			crd + "spec: {versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {properties: {a: {type: string}, b: {properties: {c: {}}}}}}}]}",
			crd + "spec: {versions: [{name: v1, storage: false, schema: {openAPIV3Schema: {properties: {a: {type: integer}, d: {items: {}}}}}}, {name: v2, storage: true, schema: {openAPIV3Schema: {properties: {a: {}}}}}]}",
			[]string{
				"spec.versions[v1].schema (1 removed) | b | ", "spec.versions[v1].schema (1 added) |  | d", "spec.versions[v1].schema (1 with other rules) | a | a",
				"spec.versions[v1].storage | true | false", "spec.versions[v2] |  | schema: (2 fields), storage: true",
			},
		},
		"a CRD's descriptions": {
			crd + "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {description: a}}}]}", crd + "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {description: b}}}]}",
			[]string{"spec.versions | descriptions | descriptions"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := object(t, tc.before), object(t, tc.after)
			if diff := cmp.Diff(tc.want, lines(described(t, before, after))); diff != "" {
				t.Error(diff)
			}
			if !cmp.Equal(before, object(t, tc.before)) || !cmp.Equal(after, object(t, tc.after)) {
				t.Error("a manifest was written to")
			}
		})
	}
}

func TestFieldsArePathsAsTheAPIServerWritesThem(t *testing.T) {
	change := described(t, object(t, container("image: a, args: [a]")), object(t, container("image: b, args: [a, b]")))
	if diff := cmp.Diff([]string{"spec.template.spec.containers[0].args", "spec.template.spec.containers[0].image"}, change.Fields); diff != "" {
		t.Error(diff)
	}
}

func TestRandomAndUnknownFields(t *testing.T) {
	build := func(version, token, host string) *build.Object {
		o := object(t, fmt.Sprintf("%smetadata: {labels: {helm.sh/chart: blog-%s}}\ndata: {id: %s, host: '%s'}", configMap, version, token, host))
		o.Random, o.Unknown = []field.Path{field.NewPath("data", "id")}, []field.Path{field.NewPath("data", "host")}
		return o
	}
	if change, changed := Describe(build("1", "a", "${A}"), build("1", "b", "${A}")); changed {
		t.Errorf("a random field is a change: %+v", change)
	}
	if change := described(t, build("1", "a", "${A}"), build("2", "b", "${A}")); !change.Noise || len(change.Fields) != 1 {
		t.Errorf("a random field and a label are more than noise: %+v", change)
	}
	got := lines(described(t, object(t, configMap+"metadata: {labels: {helm.sh/chart: blog-1}}\ndata: {host: a}"), build("1", "a", "${B}")))
	if diff := cmp.Diff([]string{"data.host | a | (unknown)", "data.id |  | (random)"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestNoise(t *testing.T) {
	const label = "{helm.sh/chart: a-VERSION}"
	for manifest, want := range map[string][]bool{
		secretHead + "metadata: {labels: " + label + "}":                                                              {true},
		deployment + "metadata: {labels: " + label + "}\nspec: {selector: {matchLabels: " + label + "}}":              {false, true},
		deployment + "spec: {template: {metadata: {labels: " + label + "}}}":                                          {false},
		deployment + "spec: {template: {metadata: {labels: " + label + "}, spec: {hostname: aVERSION}}}":              {false, true},
		"apiVersion: v1\nkind: Service\nspec: {selector: " + label + "}":                                              {false},
		"apiVersion: apps/v1\nkind: StatefulSet\nspec: {volumeClaimTemplates: [{metadata: {labels: " + label + "}}]}": {false},
	} {
		change := described(t, object(t, strings.ReplaceAll(manifest, "VERSION", "1")), object(t, strings.ReplaceAll(manifest, "VERSION", "2")))
		var got []bool
		for _, d := range change.Diff {
			got = append(got, d.Noise)
		}
		if !cmp.Equal(got, want) || change.Noise != want[0] {
			t.Errorf("%s: %+v", manifest, change)
		}
	}
}

func TestNoCredentialIsShown(t *testing.T) {
	const weak, strong = "hunter2", "Zx81kQp0Lm3VbN7tRw2Y"
	places := map[string][]string{
		weak: {
			secretHead + "stringData: {a: VALUE}", secretHead + "stringData: {'DB_URL: VALUE': ''}", secretHead + "stringData: {VALUE: ''}",
			secretHead + "stringData: {VALUE: }\ntype: a", secretHead + "data: {VALUE: PQ==}", secretHead + "data: VALUE", secretHead + "data: [{name: VALUE}]",
			secretHead + "stringData: {a: {VALUE: b}}", secretHead + "VALUE: a", secretHead + "metadata: {VALUE: a}", secretHead + "type: VALUE",
			secretHead + "metadata: {annotations: {a: VALUE}}", secretHead + "stringData: {a: \"b\\nVALUE\\n\"}", secretHead + "stringData: {'a b': c, VALUE: d}",
			container("env: [{name: DB_PASSWORD, value: VALUE}]"), container("env: [{name: apiToken, value: VALUE}]"), container("args: [--db-password, VALUE]"),
			container("args: [--token=VALUE]"), container("env: [{name: URL, value: 'postgres://a:VALUE@db/c'}]"),
			values("adminPass: VALUE"), values("secrets: {db: VALUE}"), values("passwords: [VALUE]"), values("tls.key: VALUE"), values("secret: {key: VALUE}"),
			values("extra: [{kind: Secret, data: {name: VALUE}}]"), values("extra: [{stringData: {path: VALUE}}]"), values("patch: [{path: /spec/password, value: VALUE}]"),
			withFile("a\npassword: VALUE\n"), withFile("a\nrequirepass VALUE\n"), withFile("a\nexport API_KEY=VALUE\n"), withFile("token: |\n  VALUE\n"),
			withFile("credentials:\n  db: VALUE\n"), withFile("- name: DB_PASSWORD\n  value: VALUE\n"), withFile("kind: Secret\ndata:\n  a: VALUE\n"),
			withFile("- op: add\n  path: /stringData/a\n  value: VALUE\n"), withFile("args:\n- --password\n- VALUE\n"), withFile("{\n  \"clientSecret\": \"VALUE\"\n}"),
			withFile("{kind: Secret, data: {a: VALUE}}"), values("patches: [{target: {kind: Secret}, patch: \"- path: /data\\n  value: {a: VALUE}\"}]"),
			withFile("a\n-----BEGIN PRIVATE KEY-----\nVALUE\n-----END PRIVATE KEY-----\n"),
		},
		strong:                             {values("a: VALUE"), values("hookPath: /VALUE"), withFile("a\nb VALUE\n"), secretHead + "stringData: {VALUE: a}"},
		"0cc175b9c0f1b6a831c399e269772661": {values("a: VALUE")},
		"ghp_abcdefghijkl":                 {values("name: VALUE")},
	}
	for value, manifests := range places {
		for _, manifest := range manifests {
			with := object(t, strings.ReplaceAll(manifest, "VALUE", value))
			bare := object(t, fmt.Sprintf("{apiVersion: %s, kind: %s}", with.Manifest.GetAPIVersion(), with.Manifest.GetKind()))
			for _, other := range []*build.Object{object(t, strings.ReplaceAll(manifest, "VALUE", "other")), bare} {
				forth, _ := Describe(other, with)
				back, _ := Describe(with, other)
				if shown := fmt.Sprint(forth, back); strings.Contains(shown, value) {
					t.Errorf("%s\nshows %s", manifest, shown)
				}
			}
		}
	}
}

// An env file makes a key of each line, and some lines of base64 are valid keys.
func TestAKeyPastedIntoAnEnvFileIsNotShown(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := 200; size < 300; size++ {
		key := make([]byte, size)
		_, _ = random.Read(key)
		data := map[string]any{}
		for rest := base64.StdEncoding.EncodeToString(key); rest != ""; rest = rest[min(len(rest), 64):] {
			name, value, _ := strings.Cut(rest[:min(len(rest), 64)], "=")
			data[name] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		after := object(t, secretHead)
		after.Manifest.Object["data"] = data
		change := described(t, object(t, secretHead+"data: {}"), after)
		if !cmp.Equal(change.Fields, []string{"data.***"}) || !cmp.Equal(lines(change), []string{"data.*** |  | ***"}) {
			t.Fatalf("%+v", change)
		}
	}
}

func TestADiffIsBounded(t *testing.T) {
	many := func(value string) *build.Object {
		data := map[string]any{"file": strings.Repeat(value+"\n", 5000)}
		for i := range 500 {
			data[fmt.Sprint(strings.Repeat("k", 300), i)] = strings.Repeat(value+" ", 1000)
		}
		o := object(t, configMap)
		o.Manifest.Object["data"] = data
		return o
	}
	change := described(t, many("a"), many("é"))
	if last := change.Diff[len(change.Diff)-1]; len(change.Diff) != maxDifferences+1 || last.Path != "(459 more fields)" {
		t.Errorf("%d lines, ending with %+v", len(change.Diff), last)
	}
	for _, d := range change.Diff {
		if max(len(d.Path), len(d.From), len(d.To)) > maxValueLength {
			t.Errorf("too long: %+v", d)
		}
	}
}

func TestCautions(t *testing.T) {
	const reader = "rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]"
	for _, tc := range []struct{ before, after, want string }{
		{container("image: a/books:3.1"), container("image: b/books:v4.0-alpine"), "major version of the image books, 3.1 → v4.0-alpine"},
		{container("image: books:3.1"), container("image: books:3.2"), ""},
		{container("image: books:2026.12.1"), container("image: books:2027.1.0"), ""},
		{container("image: books:1234abc"), container("image: books:99fe210"), ""},
		{container("image: redis:7"), container("image: valkey:8"), ""},
		{role + reader, role + "rules: [{apiGroups: [''], resources: [pods, secrets], verbs: [get, list]}]", "wider RBAC: get, list on secrets"},
		{role + "rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]", role + reader, ""},
		{role, role + "metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}", "wider RBAC: its rules join the role view"},
		{role, role + fmt.Sprintf("rules: [{apiGroups: [%[1]s], resources: [%[1]s], verbs: [%[1]s]}]", strings.Repeat("a,", 999)), "wider RBAC: perhaps, as it has too many rules to compare"},
		{"", binding + "roleRef: {kind: ClusterRole, name: admin}\nsubjects: [{kind: User, name: jo}]", "wider RBAC: User/jo gets ClusterRole/admin"},
		{container("image: a"), container("securityContext: {privileged: true, capabilities: {add: [NET_RAW]}}"), "new privilege: app is privileged; new privilege: app has the capability NET_RAW"},
		{pod("hostNetwork: true"), pod("hostNetwork: true, volumes: [{name: a, hostPath: {path: /}}]"), "new privilege: the node's path /"},
		{deployment + "spec: {replicas: 2}", deployment + "spec: {replicas: 0}", "replicas at zero"},
		{deployment + "spec: {replicas: 0}", deployment + "spec: {replicas: 0, a: b}", ""},
		{release, release + "spec: {suspend: true}", "suspended"},
		{release + "spec: {suspend: true}", "", ""},
	} {
		if got := strings.Join(described(t, object(t, tc.before), object(t, tc.after)).Cautions, "; "); got != tc.want {
			t.Errorf("%.200s: got %q, want %q", tc.after, got, tc.want)
		}
	}
}

func TestImages(t *testing.T) {
	o := object(t, `{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {
		initContainers: [{name: a, image: 'a:1', resources: {limits: {cpu: lots}}}], containers: [{name: b, image: 'b:${TAG}'}, {name: c, image: 'c:1'}]}}}}}}`)
	o.Unknown = field.Find(o.Manifest.Object, func(s string) bool { return strings.Contains(s, "${") })
	if diff := cmp.Diff(map[string]string{"a": "a:1", "c": "c:1"}, Images(o)); diff != "" {
		t.Error(diff)
	}
	if images := Images(object(t, "apiVersion: example.com/v1\nkind: Deployment\nspec: {template: {spec: {containers: [{name: a, image: a}]}}}")); len(images) > 0 {
		t.Errorf("a custom kind has the images %v", images)
	}
}
