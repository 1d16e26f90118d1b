package text

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

const refusedJob = `Job.batch "seed" is invalid: spec.template: Invalid value: `

func TestCleanMasksEchoedValues(t *testing.T) {
	// In each case, what is between « and » must become the mask.
	for _, message := range []string{
		refusedJob + `«{"Spec":{"Containers":[{"Args":["a}: b"],"Env":[{"Name":"A","Value":"x\"y"}]}]}}»: field is immutable`,
		refusedJob + `«core.PodTemplateSpec{Labels:map[string]string(nil), Env:[]core.EnvVar{core.EnvVar{Name:"A", Value:"x"}}}»: field is immutable`,
		refusedJob + `«{"Args":["` + strings.Repeat("x ", maxScanned) + `"]}»: field is immutable`,
		refusedJob + `«{"Args":["cut … x"]}],"Value":"y"}»: field is immutable`,
		refusedJob + `«{"Args":["{a}: x ...»`,
		`{"error":"spec: Invalid value: «{\"A\":\"x\\\"}\"}»: field is immutable"}`,
		`[spec.selector: Invalid value: «map[string]string{"a":"x"}»: is immutable, spec.args: Invalid value: «[]string{"x"}»: too few]`,
		`spec: Invalid value: «map[string]interface {}{"a":"x"}»: must be set`,
		`metadata.labels: Invalid value: «"p@ss word"»: a valid label must be an empty string`,
		`spec.type: Unsupported value: «"Tr0ub4dor"»: supported values: "ClusterIP"`,
		`spec.env[0].value: Invalid value: «"swordfish"»: is too short`,
		`spec.pin: Invalid value: «8675309123»: must be less than 10`,
		`.stringData.password: expected string, got «&value.valueUnstructured{Value:8675309123}»`,
		`errors: .data.a: expected string, got «&value.valueUnstructured{Value:true}» .data.b: field not declared in schema`,
		`.spec.env: expected list, got «&{map[a:x]} y]}»`,
		`spec: Forbidden: pod updates may not change fields other than image «core.PodSpec{ - Value: "x", }»`,
		`… "Env":[{"Name":"A","Value":«"x"»}]`,
		"yaml: unmarshal errors: line 3: cannot unmarshal !!str «`x y`» into map[string]string",
		`yaml: invalid map key: «map[interface {}]interface {}{"x":interface {}(nil)}»`,
		`yaml: unknown anchor «'x'» referenced`,
		`json: cannot unmarshal number «8675309123» into Go struct field Spec.port of type int32`,
		`ReadString: expects " or n, but found 8, error found in #10 byte of «...|"a":8675|..., bigger context ...|x|...»`,
		`Object 'Kind' is missing in «'{"data":{"a":"x"}}'»`,
		`loading KV pairs: literal sources «[a=x] y b]»: invalid literal source «b», expected key=value`,
		`loading KV pairs: literal sources «[a=x b=y...»`,
		"trouble configuring builtin PatchTransformer with config: «` patch: x `»: unable to parse SM or JSON patch from «[patch: \"x\"]»",
		`failed to merge values: key «"x"» has no value (cannot end with ,)`,
		`- at '/db/dsn': «'x'» does not match pattern '^a'`,

		`status.storedVersions[0]: Invalid value: "v1beta2": must appear in spec.versions`,
		`status.storedVersions[0]: Invalid value: \"v1\": must appear in spec.versions`,
		`[spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535, metadata.name: Invalid value: "My_App": not a name]`,
		`resources.requests: Invalid value: "512Mi": must be less than or equal to memory limit of 256Mi`,
		`metadata.labels: Invalid value: "shop-1.2.0+4f2a9c01d3b7": a valid label must be an empty string`,
		`spec.selector: Invalid value: {"matchLabels":{"app.kubernetes.io/name":"shop","tier":"web"}}: field is immutable`,
		`spec.selector: Invalid value: «{"matchLabels":{"token":"hUnt3r2xQ9zL"}}»: field is immutable`,
		`spec.host: Invalid value: «"10.20.30.40"»: must be a name`,
		`spec.password: Required value`,
		`spec.selector: Invalid value: null: field is immutable`,
		`spec: Invalid value: spec.chart must be set`,
		`invalid argument "5" for "--requeue-dependency" flag: time: missing unit in duration "5"`,
	} {
		input, want := strings.NewReplacer("«", "", "»", "").Replace(message), replace(`«[^»]*»`, mask)(message)
		if got := Clean(input); got != want {
			t.Errorf("got  %.300s\nwant %s", got, want)
		}
	}
}

func TestNoValueOfARefusedTemplateSurvives(t *testing.T) {
	pieces := []string{`"`, `\`, "}", "]", "{", ": ", ", ", "\n", "a", "Invalid value: ", "CANARY"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var template struct{ Args []string }
		for range 3 {
			var arg strings.Builder
			for range 6 {
				arg.WriteString(pieces[random.IntN(len(pieces))])
			}
			template.Args = append(template.Args, arg.String()+"CANARY")
		}
		asJSON, err := json.Marshal(template)
		if err != nil {
			t.Fatal(err)
		}
		asGo := fmt.Sprintf("core.PodSpec{Args:%#v}", template.Args)
		for _, value := range []string{string(asJSON), asGo} {
			message := refusedJob + value + ": field is immutable"
			if got, want := Clean(message), refusedJob+mask+": field is immutable"; got != want {
				t.Fatalf("Clean(%s) = %s", message, got)
			}
			cut := len(refusedJob) + random.IntN(len(value))
			for _, form := range []string{strconv.Quote(message), message[:cut], Shorten(message, 2*len(refusedJob)+30)} {
				if got := Clean(form); strings.Contains(got, "CANARY") {
					t.Fatalf("Clean(%s) = %s", form, got)
				}
			}
		}
	}
}

func TestCleanLeavesPlainErrorsWhole(t *testing.T) {
	for _, message := range []string{
		`yaml: line 3: did not find expected '-' indicator`,
		`yaml: line 3: did not find expected ',' or ']'`,
		`yaml: line 3: could not find expected ':'`,
		`yaml: line 3: found character that cannot start any token`,
		`yaml: line 3: did not find expected key`,
		`yaml: unmarshal errors: line 9: mapping key "image" already defined at line 4`,
		`error converting YAML to JSON: yaml: unmarshal errors: line 5: key "name" already set in map`,
		`invalid character '}' looking for beginning of object key string`,
		`json: cannot unmarshal number into Go struct field EnvVar.value of type string`,
		`json: cannot unmarshal string into Go struct field Spec.replicas of type int32`,
		`parse error at (app/templates/a.yaml:7): unexpected token: "}"`,
		`SyntaxError: Unexpected token: '<'`,
		`x509: invalid basic constraints`,
		`the registry wants basic auth, and no bearer token was given`,
		`Basic Authentication is required`,
		`template: app/templates/secret.yaml:3:14: executing "app/templates/secret.yaml" at <.Values.db.password>: nil pointer evaluating interface {}.password`,
		`execution error at (app/templates/secret.yaml:3:14): auth.password is required`,
		`- at '/auth/password': got number, want string`,
		`- auth.password: Invalid type. Expected: string, given: integer`,
		`failed to read password: open /run/db: no such file or directory`,
		`failed to get credentials: context deadline exceeded`,
		`.spec.ports: expected list, got map`,
		`accumulating resources from 'db-secret.yaml': open db-secret.yaml: no such file or directory`,
		`missing required field "name" in io.k8s.api.core.v1.SecretKeySelector`,
		`ValueIgnored: the chart no longer reads auth.existingSecret`,
		`spec.template.spec.volumes[0].secret.secretName: Required value`,
	} {
		if got := Clean(message); got != message {
			t.Errorf("got  %s\nwant %s", got, message)
		}
	}
}
