package build

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestSubstitution(t *testing.T) {
	const (
		live   = "{kind: ConfigMap, name: live}"
		built  = "{kind: ConfigMap, name: built}"
		secret = "{kind: Secret, name: live}"
	)
	for name, tc := range map[string]struct {
		postBuild, value, want string
		lenient, forbidden     bool
	}{
		"no postBuild":           {postBuild: "null", value: "${A}", want: "${A}"},
		"no variable":            {postBuild: "{}", value: "${A:=a}", want: "${A:=a}"},
		"always":                 {postBuild: "{substituteStrategy: Always}", value: "${A:=a}", want: "a"},
		"inline wins":            {postBuild: "{substitute: {A: inline}, substituteFrom: [" + live + ", " + secret + "]}", value: "${A}", want: "inline"},
		"the last wins":          {postBuild: "{substituteFrom: [" + secret + ", " + built + ", " + live + "]}", value: "${A}", want: "live"},
		"a sibling's ConfigMap":  {postBuild: "{substituteFrom: [" + built + "]}", value: "${A}", want: "built"},
		"each unset variable":    {postBuild: "{substitute: {A: a}}", value: "x${B}${C^^}${D:=d}$${E}", want: "xd${E} VariableUnset(B) VariableUnset(C)"},
		"not strict":             {postBuild: "{substitute: {A: a}}", value: "x${B}", want: "x", lenient: true},
		"a missing ConfigMap":    {postBuild: "{substituteFrom: [{kind: ConfigMap, name: absent}]}", want: "ConfigMapNotFound()"},
		"an optional ConfigMap":  {postBuild: "{substituteFrom: [{kind: ConfigMap, name: absent, optional: true}]}", value: "${A}", want: "${A}"},
		"an unreadable one":      {postBuild: "{substituteFrom: [" + live + "]}", value: "${A}", want: "${A} unknown[A]", forbidden: true},
		"a Secret":               {postBuild: "{substituteFrom: [" + secret + "]}", value: "${A:=a}", want: "${A} unknown[A]"},
		"a Secret may override":  {postBuild: "{substituteFrom: [" + live + ", " + secret + "]}", value: "${A}", want: "live unknown[A]"},
		"a Secret of the build":  {postBuild: "{substituteFrom: [" + live + ", {kind: Secret, name: built}]}", value: "${A}${S}${B}", want: "live${S} unknown[S] VariableUnset(B)"},
		"an invalid name":        {postBuild: "{substitute: {a-b: c}}", want: "BuildFailed()"},
		"a value breaks YAML":    {postBuild: "{substitute: {A: '['}}", value: "${A}", want: "BuildFailed()"},
		"a broken expression":    {postBuild: "{substitute: {A: a}}", value: "${A", want: "BuildFailed()"},
		"values that multiply":   {postBuild: "{substitute: {A: " + strings.Repeat("a", 10_000) + "}}", value: "${A//a/${A}}", want: "LimitExceeded()"},
		"a value makes an alias": {postBuild: "{substitute: {A: '&a [*a]'}}", value: "${A}", want: "LimitExceeded()"},
	} {
		t.Run(name, func(t *testing.T) {
			input := inputFor(t, layer("app", "postBuild: "+tc.postBuild)+layer("other"), configMap("live", "A: live"), map[string]tree{"fleet": {
				"app/a.yaml":   configMap("a", "v: '"+tc.value+"'"),
				"other/a.yaml": configMap("built", "A: built") + object("v1", "Secret", "built", "stringData: {S: private}"),
			}})
			if input.Strict = !tc.lenient; tc.forbidden {
				input.Lookup = func(context.Context, ID) (*unstructured.Unstructured, error) { return nil, errors.New("forbidden") }
			}
			equal(t, tc.want, describeValue(mustBuild(t, new(Builder), input).Kustomizations[0]))
		})
	}
}

func describeValue(k *Kustomization) string {
	var parts []string
	for _, object := range k.Objects {
		value, _, _ := unstructured.NestedString(object.Manifest.Object, "data", "v")
		if parts = append(parts, value); !object.Exact() && len(k.NotChecked) > 0 {
			parts = append(parts, fmt.Sprint("unknown", object.UnknownVariables))
		}
	}
	for _, fault := range k.Faults {
		parts = append(parts, fmt.Sprintf("%s(%s)", fault.Reason, fault.Variable))
	}
	return strings.Join(parts, " ")
}

func TestUnknownVariablesReachChildren(t *testing.T) {
	result := mustBuild(t, new(Builder), inputFor(t, layer("root", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "", map[string]tree{"fleet": {
		"root/a.yaml": layer("a", "postBuild: {substitute: {B: '${S}'}}") + layer("b", "path: ${S}") + layer("c", "postBuild: {substitute: {B: '${S}'}}"),
		"a/a.yaml":    configMap("a", "v: '${B}'"),
	}}))
	equal(t, "${S} unknown[B S]", describeValue(result.Kustomizations[1]))
	if k := result.Kustomizations[2]; k.Built || len(k.Faults) > 0 || len(k.NotChecked) != 1 {
		t.Errorf("an unknown path gave %+v", k)
	}
	equal(t, "PathNotFound()", describeValue(result.Kustomizations[3]))
}
