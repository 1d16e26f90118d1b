package kustomize

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: unread}]}"

func describeValue(result *build.Result) string {
	var parts []string
	for _, object := range result.Objects {
		value, _, _ := unstructured.NestedString(object.Manifest.Object, "data", "v")
		if parts = append(parts, value); !object.Knows(field.NewPath("data", "v")) {
			parts = append(parts, fmt.Sprint("unknown", object.UnknownVariables))
		}
		if len(object.UnsetVariables) > 0 {
			parts = append(parts, fmt.Sprint("unset", object.UnsetVariables))
		}
	}
	for _, fault := range result.Faults {
		parts = append(parts, fmt.Sprintf("%s(%s)", fault.Reason, fault.Object.Name))
	}
	for range result.Gaps {
		parts = append(parts, "gap")
	}
	return strings.Join(parts, " ")
}

func TestSubstitution(t *testing.T) {
	const (
		one    = "{kind: ConfigMap, name: one}"
		two    = "{kind: ConfigMap, name: two}"
		unread = "{kind: Secret, name: unread}"
	)
	inputs := build.Inputs{model.Ref{Kind: "ConfigMap", Namespace: "ns", Name: "absent"}: nil, model.Ref{Kind: "Secret", Namespace: "ns", Name: "absent"}: nil}
	for _, object := range mustBuild(t, inputFor(t, files{"app/a.yaml": configMap("one", "A: one") + configMap("two", "A: two") + secret("stringData: {S: private}") +
		configMap("open", "A: '['") + configMap("derived", "A: 'x${T}', B: b") + object("v1", "ConfigMap", "encrypted", "data: {A: 'ENC[a]', B: b}\nsops: {mac: 'ENC[a]'}"),
	}, fromSecret)).Objects {
		inputs[object.Ref] = object
	}
	from := func(sources ...string) string { return "{substituteFrom: [" + strings.Join(sources, ", ") + "]}" }
	for name, tc := range map[string]struct {
		postBuild, value, want string
		lenient                bool
	}{
		"no postBuild":              {postBuild: "null", value: "${A}", want: "${A}"},
		"no variable":               {postBuild: "{}", value: "${A:=a}", want: "${A:=a}"},
		"always":                    {postBuild: "{substituteStrategy: Always}", value: "${A:=a}", want: "a"},
		"inline wins":               {postBuild: "{substitute: {A: inline}, substituteFrom: [" + one + ", " + unread + "]}", value: "${A}", want: "inline"},
		"the last wins":             {postBuild: from(unread, two, one), value: "${A}", want: "one"},
		"each unset variable":       {postBuild: "{substitute: {A: a}}", value: "x${B}${C^^}${D:=d}$${E}", want: "xd${E} VariableUnset(a) VariableUnset(a)"},
		"not strict":                {postBuild: "{substitute: {A: a}}", value: "x${B}${D:=d}", want: "xd unset[B]", lenient: true},
		"a missing ConfigMap":       {postBuild: from("{kind: ConfigMap, name: absent}"), want: "InputMissing(absent)"},
		"a missing Secret":          {postBuild: from("{kind: Secret, name: absent}"), want: "InputMissing(absent)"},
		"an optional ConfigMap":     {postBuild: from("{kind: ConfigMap, name: absent, optional: true}"), value: "${A}", want: "${A}"},
		"an unread ConfigMap":       {postBuild: from("{kind: ConfigMap, name: unread}"), value: "${A}", want: "${A} unknown[A]"},
		"a Secret":                  {postBuild: from(unread), value: "${A:=a}", want: "${A} unknown[A]"},
		"a part of a Secret":        {postBuild: from(unread), value: "x${A:2:1}", want: "xA unknown[A]"},
		"a Secret may override":     {postBuild: from(one, unread), value: "${A}", want: "one unknown[A]"},
		"a Secret in Git":           {postBuild: from(one, "{kind: Secret, name: s}"), value: "${A}${S}${B}", want: "one${S} unknown[S] VariableUnset(a)"},
		"a value from a Secret":     {postBuild: from("{kind: ConfigMap, name: derived}"), value: "${A}", want: "x${T} unknown[A]"},
		"a value beside that":       {postBuild: from("{kind: ConfigMap, name: derived}"), value: "${B}", want: "b"},
		"an encrypted value":        {postBuild: from("{kind: ConfigMap, name: encrypted}"), value: "${A}${B}", want: "${A}b unknown[A]"},
		"an invalid name":           {postBuild: "{substitute: {a-b: c}}", want: "BuildFailed()"},
		"a value breaks YAML":       {postBuild: "{substitute: {A: '['}}", value: "${A}", want: "BuildFailed(a)"},
		"so, beside an unknown":     {postBuild: "{substitute: {A: '['}, substituteFrom: [" + unread + "]}", value: "${A}${B}", want: "BuildFailed(a)"},
		"so, if it is not replaced": {postBuild: from("{kind: ConfigMap, name: open}", unread), value: "${A}", want: "gap"},
		"a broken expression":       {postBuild: "{substitute: {A: a}}", value: "${A", want: "BuildFailed(a)"},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputFor(t, files{"app/a.yaml": configMap("a", "v: '"+tc.value+"'")}, "postBuild: "+tc.postBuild)
			in.Strict, in.Variables = !tc.lenient, inputs
			equal(t, tc.want, describeValue(mustBuild(t, in)))
		})
	}
}

func TestOnlyTheFieldWithAVariableIsUnknown(t *testing.T) {
	want(t, inputFor(t, files{"app/a.yaml": object("v1", "Pod", "a", `spec: {nodeName: "${KNOWN}", containers: [{name: a, args: [a, "--host=${HOST^^}"]}], nodeSelector: {"${KEY}": a, b: c}}`)},
		"postBuild: {substitute: {KNOWN: a}, substituteFrom: [{kind: Secret, name: unread}]}"),
		"Pod/a in app/a.yaml unknown[spec.containers[0].args[1] spec.nodeSelector.${KEY}]")
}

func TestUnknownVariablesReachChildren(t *testing.T) {
	in := inputFor(t, files{"app/a.yaml": configMap("a", "v: '${B}'")}, "postBuild: {substitute: {B: '${S}'}}")
	in.Definition.UnknownVariables = []string{"S"}
	equal(t, "${S} unknown[B]", describeValue(mustBuild(t, in)))
}

func TestNamesFromVariables(t *testing.T) {
	named := func(a, b string) files {
		return files{"app/a.yaml": configMap("'"+a+"'", ""), "app/b.yaml": configMap("'"+b+"'", "")}
	}
	const inline = "postBuild: {substitute: {A: a}}"
	want(t, inputFor(t, named("a", "${A}"), inline), "BuildFailed app/b.yaml: ConfigMap/ns/a is also in app/a.yaml")
	want(t, inputFor(t, named("${A:=a}", "${A:=b}"), fromSecret), "gap app/b.yaml: only a variable")
	in := inputFor(t, named("a", "${B}"), inline)
	want(t, in, "VariableUnset app/b.yaml: ConfigMap/ns/${B} uses the variable B, which is not set")
	in.Strict = false
	want(t, in, "ConfigMap/a", "Misread app/b.yaml: ConfigMap/ns/${B} has no name")
}
