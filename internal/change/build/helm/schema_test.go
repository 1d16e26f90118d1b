package helm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

func TestSchema(t *testing.T) {
	chart := files{
		"values.yaml": "{user: bob, password: ''}",
		"values.schema.json": `{"additionalProperties": false, "required": ["user"], "properties": {
			"user": {"type": "string"}, "password": {"pattern": "^$|^[0-9]{40}$"}, "port": {"type": "integer"}, "db": {},
			"hosts": {"items": {"oneOf": [{"type": "null"}, {"required": ["name"], "properties": {"name": {"enum": ["a"]}}}]}}}}`,
		"charts/db/Chart.yaml":         "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.schema.json": `{"properties": {"size": {"minimum": 1}}}`,
	}
	const (
		whole   = "valuesFrom: [{kind: Secret, name: s}], "
		refused = "RenderFailed: the chart's schema refuses its values: "
		unsure  = "gap: whether the chart's schema takes its values depends on "
	)
	for spec, want := range map[string][]string{
		"values: {port: 80}":                                          nil,
		"values: {logs: 1, db: {size: 0}, port: x}":                   {refused + "logs is not allowed; port: got string, want integer; db.size: minimum: got 0, want 1"},
		"values: {logs: 1}, install: {disableSchemaValidation: true}": nil,
		"values: {password: hunter2}":                                 {refused + "password: does not match ^$|^[0-9]{40}$"},
		"values: {hosts: [{name: b}]}":                                {refused + "hosts[0].name: value must be 'a'"},
		"values: {user: null}":                                        {refused + "missing property 'user'"},

		`values: {port: "${X}", hosts: [{name: "${X}"}]}`: {unsure + "the variable X"},
		`values: {logs: "${X}"}`:                          {refused + "logs is not allowed"},
		`values: {password: "${X}", port: x}`:             {refused + "port: got string, want integer"},
		whole + "values: {user: null}":                    {"gap: the values in …", unsure + "the key values.yaml of Secret/apps/s"},
		whole + "values: {port: x}":                       {refused + "port: got string, want integer"},
		whole + "values: {logs: 1}":                       {refused + "logs is not allowed"},
		whole + "values: {hosts: [{}]}":                   {refused + "hosts[0]: …"},
	} {
		t.Run(spec, func(t *testing.T) { expect(t, mustBuild(t, newInput(t, chart, spec, "X")), want...) })
	}
}

func TestASchemaThatRefersToOthers(t *testing.T) {
	in := newInput(t, files{"values.schema.json": `{"$ref": "https://schemas.invalid/a.json"}`}, "values: {port: x}")
	served := files{
		"https://schemas.invalid/a.json": `{"properties": {"port": {"$ref": "b.json#/port"}, "other": {"$ref": "urn:x:y"}}}`,
		"https://schemas.invalid/b.json": `{"port": {"type": "integer"}}`,
	}
	failure := errors.New("it is down")
	in.Download = func(_ context.Context, url string) ([]byte, error) { return []byte(served[url]), failure }

	builder := newBuilder(t)
	if _, err := builder.Build(t.Context(), in); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	failure = nil
	result, err := builder.Build(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, result, "RenderFailed: …port: got string, want integer")

	failure = source.ErrFetchDisabled
	expect(t, mustBuild(t, in), "gap: the values were not checked against the chart's schema, which needs https://schemas.invalid/a.json, and fetching is turned off")
}

func TestASchemaReadsNoFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("true"), 0o600); err != nil {
		t.Fatal(err)
	}
	in := newInput(t, files{"values.schema.json": `{"$ref": "file://` + filepath.ToSlash(file) + `"}`}, "")
	expect(t, mustBuild(t, in), "RenderFailed: the schema of chart app is not valid: …helm-controller has no such file")
}
