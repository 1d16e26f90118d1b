package profile

import (
	"encoding/json"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

type jsonSchema = apiextensionsv1.JSONSchemaProps

var jsonTypes = map[reflect.Kind]string{
	reflect.Bool: "boolean", reflect.Int: "integer", reflect.String: "string",
	reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
}

func TestSchemaStatesTheFormat(t *testing.T) {
	content, err := os.ReadFile("../../../docs/profiles.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root jsonSchema
	if err := json.Unmarshal(content, &root); err != nil {
		t.Fatal(err)
	}
	compareSchema(t, "document", reflect.TypeFor[document](), root, root.Definitions)

	for want, property := range map[string]jsonSchema{
		string(must(json.Marshal(roles))):                root.Definitions["profile"].Properties["role"],
		string(must(json.Marshal([]int{formatVersion}))): root.Properties["formatVersion"],
	} {
		if got := string(must(json.Marshal(property.Enum))); got != want {
			t.Errorf("the schema allows %s, want %s", got, want)
		}
	}
}

func compareSchema(t *testing.T, at string, goType reflect.Type, s jsonSchema, definitions apiextensionsv1.JSONSchemaDefinitions) {
	t.Helper()
	if s.Ref != nil {
		s = definitions[path.Base(*s.Ref)]
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if want := jsonTypes[goType.Kind()]; s.Type != want {
		t.Errorf("%s has the type %q in the schema, want %q", at, s.Type, want)
		return
	}
	switch goType.Kind() {
	case reflect.Slice:
		compareSchema(t, at+"[]", goType.Elem(), *s.Items.Schema, definitions)
	case reflect.Map:
		compareSchema(t, at+"[]", goType.Elem(), *s.AdditionalProperties.Schema, definitions)
	case reflect.Struct:
		if s.AdditionalProperties == nil || s.AdditionalProperties.Allows {
			t.Errorf("the schema allows unknown fields in %s", at)
		}
		surplus := sets.KeySet(s.Properties)
		for field := range goType.Fields() {
			name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
			surplus.Delete(name)
			if slices.Contains(s.Required, name) == optional {
				t.Errorf("the schema and the type disagree on whether %s.%s is required", at, name)
			}
			compareSchema(t, at+"."+name, field.Type, s.Properties[name], definitions)
		}
		if surplus.Len() > 0 {
			t.Errorf("only the schema has %v in %s", sets.List(surplus), at)
		}
	}
}
