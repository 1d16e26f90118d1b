package build

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestFaultsQuoteNoSecret(t *testing.T) {
	const root, value = "app/kustomization.yaml", "hunter2"
	secret := func(rest string) string { return object("v1", "Secret", "s", rest) }
	patched := func(patch string) tree {
		return tree{root: "resources: [s.yaml]\npatches: [{target: {kind: Secret}, patch: '" + patch + "'}]", "app/s.yaml": secret("stringData: {a: hunter2}")}
	}
	for name, files := range map[string]tree{
		"a literal with no key":   {root: "secretGenerator: [{name: s, literals: [a=b, hunter2]}]"},
		"a repeated key":          {root: "secretGenerator: [{name: s, literals: [a=hunter2, a=hunter2]}]"},
		"literals as a map":       {root: "secretGenerator: [{name: s, literals: [{a: hunter2}]}]"},
		"a literal as an alias":   {root: "secretGenerator: [{name: s, literals: [*hunter2]}]"},
		"a merge with nothing":    {root: "secretGenerator: [{name: s, behavior: merge, literals: [a=hunter2]}]"},
		"a generator in a base":   {root: "components: [../b]", "b/kustomization.yaml": "kind: Component\nsecretGenerator: [{literals: [a=hunter2]}]"},
		"an env file":             {root: "secretGenerator: [{name: s, envs: [env]}]", "app/env": "A=hunter2\xff"},
		"an inline plugin":        {root: "generators: ['{apiVersion: builtin, kind: SecretGenerator, literals: [a=hunter2]}']"},
		"a value as an alias":     {"app/s.yaml": secret("stringData: {a: *hunter2}")},
		"a value with a tag":      {"app/s.yaml": secret("stringData: {a: !!int hunter2}")},
		"a value as a key":        {"app/s.yaml": secret("stringData: {a: {{hunter2}}}")},
		"a repeated field":        {"app/s.yaml": secret("stringData: {a: hunter2, a: hunter2}")},
		"no name":                 {"app/s.yaml": "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}"},
		"no apiVersion":           {"app/s.yaml": "{kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}"},
		"a patch that is no YAML": patched("{stringData: [hunter2"),
		"a patch that fails":      patched(`[{"op": "test", "path": "/stringData/a", "value": "hunter2x"}]`),
		"a patch of another type": patched("{kind: Secret, metadata: {name: s}, stringData: [hunter2]}"),
		"a replacement":           {root: "resources: [s.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.a, options: {delimiter: x, index: 5}}, targets: [{select: {kind: Secret}}]}]", "app/s.yaml": secret("stringData: {a: hunter2}")},
		"a broken expression":     {"app/s.yaml": secret("stringData: {a: '${hunter2'}")},
		"a substitution":          {"app/s.yaml": secret("stringData: {a: '${STAR}hunter2'}")},
	} {
		t.Run(name, func(t *testing.T) {
			k := buildApp(t, files, "postBuild: {substitute: {STAR: '*'}}")
			if len(k.Faults) != 1 {
				t.Fatalf("got the faults %v", k.Faults)
			}
			text := k.Faults[0].Error()
			if strings.Contains(text, value) || strings.Contains(text, strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]")) ||
				strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(value))) || !strings.Contains(text, ".yaml: ") {
				t.Errorf("got %s", text)
			}
		})
	}
}
