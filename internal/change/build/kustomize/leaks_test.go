package kustomize

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// shown is all of a build that may reach a report.
func shown(t *testing.T, result *build.Result, err error) string {
	lines := summarize(result, err)
	for _, object := range cmp.Or(result, &build.Result{}).Objects {
		lines = append(lines, fmt.Sprint(object.Ref, object.UnsetVariables, result.Files))
		if object.Ref.Kind != "Secret" {
			text, err := json.Marshal(object.Manifest)
			must(t, err)
			lines = append(lines, string(text), fmt.Sprint(object.UnknownVariables))
			continue
		}
		for _, section := range secretSections {
			values, _ := object.Manifest.Object[section].(map[string]any)
			lines = slices.AppendSeq(lines, maps.Keys(values))
		}
	}
	return strings.Join(lines, "\n")
}

func leaks(text, value string) bool {
	return strings.Contains(text, value) || strings.Contains(text, strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]")) ||
		strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(value[:6])))
}

func TestFaultsQuoteNoSecret(t *testing.T) {
	const generator, manifest = "BuildFailed app/kustomization.yaml: ", "BuildFailed app/s.yaml: "
	patched := func(patch string) files {
		return files{root: "resources: [s.yaml]\npatches: [{target: {kind: Secret}, patch: '" + patch + "'}]", "app/s.yaml": secret("stringData: {a: hunter2}")}
	}
	env := func(lines string) files {
		return files{root: "secretGenerator: [{name: s, envs: [env], options: {disableNameSuffixHash: true}}]", "app/env": lines}
	}
	const pem = "KEY=\"-----BEGIN PRIVATE KEY-----\nhunter2AAA\nhunter2+B/\nhunter2=\n-----END PRIVATE KEY-----\"\n"
	for name, tc := range map[string]struct {
		files files
		want  string
	}{
		"a key in an env file":        {env("USER=web\n" + pem), "BuildFailed app/env: line 4: Secret/s would get a key that is not valid"},
		"two such keys":               {env(pem + strings.ReplaceAll(pem, "KEY=", "OTHER=")), "BuildFailed app/env: line 2: a Secret would get a key"},
		"an env line with a colon":    {env("DB_URL: hunter2"), "BuildFailed app/env: line 1: Secret/s would get a key that is not valid"},
		"a value on its own line":     {env("A=\nhunter2"), "Misread app/env: line 2: Secret/s would get a key with no value"},
		"base64 with padding":         {env("hunter2AAA=="), "Misread app/env: line 1"},
		"base64 merged into a Secret": {files{root: "resources: [s.yaml]\nsecretGenerator: [{name: s, namespace: ns, behavior: merge, envs: [env]}]", "app/s.yaml": secret(""), "app/env": "hunter2AAA=="}, "Misread app/env: line 1"},
		"base64 as a literal":         {files{root: "secretGenerator:\n- name: s\n  literals: [hunter2AAA==]"}, "Misread app/kustomization.yaml: line 3"},
		"an env file":                 {env("A=hunter2\xff"), "BuildFailed app/env: the env file is not in UTF-8"},
		"a value as a file":           {files{root: "secretGenerator: [{name: s, files: [pw=hunter2]}]"}, generator + "the file for the key pw of the secretGenerator s is not in the source"},
		"so, with no key":             {files{root: "secretGenerator: [{name: s, files: [/hunter2]}]"}, generator + "file 1 of the secretGenerator s is outside"},
		"so, with two =":              {files{root: "secretGenerator: [{name: s, files: [pw=hunter2=]}]"}, generator + "line 1: the secretGenerator s has a file that is neither"},
		"a value as an env file":      {files{root: "secretGenerator: [{name: s, envs: [pw=hunter2]}]"}, generator + "env file 1 of the secretGenerator s is not"},
		"a literal with no key":       {files{root: "secretGenerator: [{name: s, literals: [a=b, hunter2]}]"}, generator + "line 1: the secretGenerator s has a literal that is not KEY=VALUE"},
		"a repeated key":              {files{root: "secretGenerator: [{name: s, literals: [a=hunter2, a=hunter2]}]"}, generator + "configmap s illegally repeats the key `a`"},
		"literals as a map":           {files{root: "secretGenerator: [{name: s, literals: [{a: hunter2}]}]"}, "cannot unmarshal object"},
		"a literal as an alias":       {files{root: "secretGenerator: [{name: s, literals: [*hunter2]}]"}, generator},
		"a literal as a field":        {files{root: "resources: [../b]", "b/kustomization.yaml": "secretGenerator: [{name: s, a=hunter2}]"}, "BuildFailed b/kustomization.yaml"},
		"a merge with nothing":        {files{root: "secretGenerator: [{name: s, behavior: merge, literals: [a=hunter2]}]"}, "does not exist; cannot merge or replace"},
		"a generator made twice":      {files{root: "secretGenerator: [{name: s, literals: [a=hunter2]}, {name: s, literals: [b=hunter2]}]"}, "behavior must be merge or replace"},
		"a generator in a base":       {files{root: "components: [../b]", "b/kustomization.yaml": "kind: Component\nsecretGenerator: [{literals: [a=hunter2]}]"}, "BuildFailed b/kustomization.yaml: a configmap must have a name"},
		"an inline plugin":            {files{root: "generators: ['{apiVersion: builtin, kind: SecretGenerator, literals: [a=hunter2]}']"}, "missing metadata.name"},
		"text after a separator":      {files{"app/s.yaml": secret("--- hunter2")}, manifest + "line 5: invalid document separator"},
		"an invalid key":              {files{"app/s.yaml": secret("stringData:\n  a: b\n  c hunter2: d")}, manifest + "line 7: Secret/ns/s would get a key that is not valid"},
		"a value as an alias":         {files{"app/s.yaml": secret("stringData: {a: *hunter2}")}, manifest + "line 1: the document has an alias"},
		"a value with a tag":          {files{"app/s.yaml": secret("stringData: {a: !!int hunter2}")}, manifest},
		"a value as a key":            {files{"app/s.yaml": secret("stringData: {a: {{hunter2}}}")}, manifest},
		"a repeated field":            {files{"app/s.yaml": secret("stringData: {a: hunter2, a: hunter2}")}, manifest},
		"no name":                     {files{"app/s.yaml": "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}"}, manifest + "line 1: missing metadata.name"},
		"no apiVersion":               {files{"app/s.yaml": "{kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}"}, manifest + "an object lacks its apiVersion"},
		"a patch that is no YAML":     {patched("{stringData: [hunter2"), generator},
		"a patch that fails":          {patched(`[{"op": "test", "path": "/stringData/a", "value": "hunter2x"}]`), generator + "kustomize fails on what is in a Secret"},
		"a patch of another type":     {patched("{kind: Secret, metadata: {name: s}, stringData: [hunter2]}"), generator},
		"a replacement":               {files{root: "resources: [s.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.a, options: {delimiter: x, index: 5}}, targets: [{select: {kind: Secret}}]}]", "app/s.yaml": secret("stringData: {a: hunter2}")}, generator + "options.index 5 is out of bounds for value (the rest"},
		"a broken expression":         {files{"app/s.yaml": secret("stringData: {a: '${hunter2'}")}, manifest + "Secret/ns/s has a variable that is not well formed"},
		"a substitution":              {files{"app/s.yaml": secret("stringData: {a: '${STAR}hunter2'}")}, manifest + "Secret/ns/s is not valid YAML"},
		"what looks like a variable":  {files{"app/s.yaml": secret("stringData: {a: 'a${hunter2}b'}")}, "VariableUnset app/s.yaml: Secret/ns/s uses a variable that is not set"},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustBuild(t, inputFor(t, tc.files, "postBuild: {substitute: {STAR: '*'}}"))
			if text := shown(t, result, nil); len(result.Faults) != 1 || leaks(text, "hunter2") || !strings.Contains(text, tc.want) {
				t.Errorf("got %s\nwant %s", text, tc.want)
			}
		})
	}
}

func TestSecretsThatBuild(t *testing.T) {
	const copied = "replacements: [{source: {kind: Secret, fieldPath: data.a%s}, targets: [{select: {kind: Pod}, fieldPaths: [spec.hostname]}]}]\n" +
		"resources: [a.yaml]\nsecretGenerator: [{name: s, namespace: ns, literals: [a=hunter2]}]"
	pod := object("v1", "Pod", "a", "spec: {hostname: a, imagePullSecrets: [{name: s}]}")
	for name, tc := range map[string]struct {
		files files
		want  []string
	}{
		"a variable in a value": {files{"app/s.yaml": secret("stringData: {a: 'a${hunter2}b', b: b}")}, []string{"Secret/s in app/s.yaml unknown[stringData.a]"}},
		"a variable in a key":   {files{"app/s.yaml": secret("stringData: {'${hunter2}': a}")}, []string{"Secret/s in app/s.yaml unknown[stringData]"}},
		"empty values":          {files{root: "secretGenerator: [{name: s, envs: [env]}]", "app/env": "A=hunter2==\nPWD=\ndatabasePasswordFile=\nOPTIONAL_TOKEN\n# hunter2\r\n"}, []string{"Secret/s-"}},
		"a copy of a value":     {files{root: fmt.Sprintf(copied, ""), "app/a.yaml": pod}, []string{"Pod/a in app/a.yaml unknown[spec.hostname]", "Secret/s-"}},
		"a copy of a part":      {files{root: fmt.Sprintf(copied, ", options: {delimiter: M, index: 1}"), "app/a.yaml": pod}, []string{"gap app/kustomization.yaml: a replacement copies"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputFor(t, tc.files, fromSecret)
			want(t, in, tc.want...)
			if text := shown(t, mustBuild(t, in), nil); leaks(text, "hunter2") {
				t.Errorf("got %s", text)
			}
		})
	}
	objects := mustBuild(t, inputFor(t, files{root: fmt.Sprintf(copied, ""), "app/a.yaml": pod})).Objects
	reference, _ := field.NewPath("spec", "imagePullSecrets").Index(0).Child("name").Get(objects[0].Manifest.Object)
	equal(t, objects[1].Ref.Name, reference)
}

func TestPlainErrorsStayWholeBesideASecret(t *testing.T) {
	for message, content := range map[string]files{
		"did not find expected '-' indicator":      {"app/a.yaml": "a:\n  - b\n  c: d"},
		"did not find expected ',' or '}'":         {"app/a.yaml": secret("stringData: {a: b")},
		"unknown anchor 'values' referenced":       {"app/a.yaml": object("v1", "Pod", "a", "spec: {secretName: *values}")},
		`json: unknown field "resource"`:           {"app/b/kustomization.yaml": "resource: []\nsecretGenerator: [{name: b, literals: [a=resource]}]"},
		"doc is missing path: \"/data/not/found\"": {"app/b/kustomization.yaml": "configMapGenerator: [{name: b}]\npatches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/not/found, value: a}'}]"},
		"invalid literal source plain":             {"app/b/kustomization.yaml": "configMapGenerator: [{name: b, literals: [plain]}]"},
	} {
		content["app/s.yaml"] = object("v1", "Secret", "other", "stringData: {a: 'did not find - expected path plain'}")
		if got := shown(t, mustBuild(t, inputFor(t, content)), nil); !strings.Contains(got, message) || strings.Contains(got, withheld) {
			t.Errorf("got %s, want %s", got, message)
		}
	}
}

// TestNoSecretIsShown plants a secret, dressed as it may be mistyped, in each place of each file where one belongs.
func TestNoSecretIsShown(t *testing.T) {
	estate := files{
		root: `resources: [s.yaml, list.yaml, ../base]
components: [../component]
generators: [generator.yaml]
patches:
- path: merge.yaml
- {path: json.yaml, target: {kind: Secret, name: s}}
- target: {name: s}
  patch: |
    - op: add
      path: /stringData/inline
      value: @
patchesStrategicMerge:
- |
  apiVersion: v1
  kind: Secret
  metadata: {name: s, namespace: ns}
  stringData:
    old: @
secretGenerator:
- name: g
  literals:
  - a=@
`,
		"app/s.yaml":                   configMap("before", "a: b") + secret("stringData:\n  a: @\n  b: |\n    @\ndata: {c: @}") + configMap("after", "a: b"),
		"app/list.yaml":                "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  metadata: {name: item}\n  data:\n    a: @\n",
		"app/merge.yaml":               secret("stringData:\n  merged: @"),
		"app/json.yaml":                "- op: add\n  path: /stringData/json\n  value: @\n",
		"app/generator.yaml":           "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: p}\nliterals:\n- a=@\n",
		"base/kustomization.yaml":      "secretGenerator:\n- name: b\n  envs: [env]\n  files: [file]\n  literals:\n  - c=@\n",
		"base/env":                     "A=@\nB=@\n",
		"base/file":                    "@",
		"component/kustomization.yaml": "kind: Component\nsecretGenerator:\n- name: b\n  behavior: merge\n  literals: [d=@]\n",
		"spec":                         "- op: add\n  path: /stringData/spec\n  value: @\n",
	}
	dresses := []string{
		"*@", "!@ a", "!!int @", "!!binary @!", "&@ *@", "{@", "[@]", "{{@}}", "'@", `"\@"`, "@: a: b", "a${@}b", "${@", "${STAR}@", "@\xff", "@\x00", "%@", "|@",
		"a\n@", "a\n@ @: b", "a\n--- @", "a\n---\n@", "a\n---\nb: @", "a\n  - @", "a\n@AAA==", "a\n\t@", "{@: a, @: b}", "{<<: @}", "[@, null]", "{$patch: @}", "a\n  @ @: b",
	}
	breaks := []string{
		"", "", "",
		"\nreplacements: [{source: {kind: Secret, name: s, fieldPath: stringData.a}, targets: [{select: {name: after}, fieldPaths: [data.a]}]}]",
		"\nreplacements: [{source: {kind: Secret, name: s, fieldPath: stringData.b, options: {delimiter: '#', index: 9}}, targets: [{select: {name: after}}]}]",
		"\nreplacements: [{source: {kind: Secret}, targets: [{select: {name: after}}]}]",
		"\npatchesJson6902: [{target: {kind: Secret, name: s}, patch: '- {op: move, from: /stringData, path: /metadata/labels/a/b}'}]",
	}
	random, builder, failed := rand.New(rand.NewPCG(1, 2)), NewBuilder(pool), 0
	names := slices.Sorted(maps.Keys(estate))
	const rounds = 200
	for round := range rounds {
		value, content := fmt.Sprintf("Zq%06dx", random.IntN(1e6)), files{}
		for i, name := range names {
			parts := strings.Split(estate[name], "@")
			if i == round%len(names) {
				at := 1 + random.IntN(len(parts)-1)
				parts[at-1], parts[at] = parts[at-1]+"\x01", "\x02"+parts[at]
			}
			text := strings.Replace(strings.Join(parts, "@"), "\x01@\x02", dresses[random.IntN(len(dresses))], 1)
			content[name] = strings.ReplaceAll(text, "@", value)
		}
		content[root] += breaks[random.IntN(len(breaks))]
		in := inputFor(t, content, "patches: [{target: {kind: Secret, name: s}}]", "postBuild: {substitute: {STAR: '*'}, substituteFrom: "+[]string{"[]", "[{kind: Secret, name: unread}]"}[random.IntN(2)]+"}")
		in.Kustomization.Spec.Patches[0].Patch, in.Strict = content["spec"], random.IntN(2) == 0
		result, err := builder.Build(t.Context(), in)
		if text := shown(t, result, err); leaks(text, value) {
			name := names[round%len(names)]
			t.Errorf("round %d shows %s:\n%s\nwith this in %s:\n%s", round, value, text, name, content[name])
		}
		if err != nil || !result.Complete {
			failed++
		}
	}
	if failed < rounds/10 || failed > rounds*9/10 {
		t.Errorf("%d of %d builds failed, so one outcome is hardly tested", failed, rounds)
	}
}
