package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// typeCheck holds decoded JSON against a Go type. A decoder would stop at the first error, and not say where that is.
type typeCheck struct {
	unknown []field.Path
	wrong   []mismatch
	// repeated are the lists that have two items with one key.
	repeated []mismatch
}

type mismatch struct {
	at      field.Path
	message string
}

func (t *typeCheck) check(at field.Path, value any, want reflect.Type) {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	object, isObject := value.(map[string]any)
	items, isList := value.([]any)
	_, isString := value.(string)
	switch decodesItself := reflect.PointerTo(want).Implements(reflect.TypeFor[json.Unmarshaler]()); {
	case value == nil, isString && want.Kind() == reflect.String && !decodesItself:
	case isObject && want.Kind() == reflect.Struct && !decodesItself:
		fields := fieldsOf(want)
		for key, value := range object {
			if f, declared := fields[key]; declared {
				wrongBefore := len(t.wrong)
				if t.check(at.Child(key), value, f.Type); len(t.wrong) == wrongBefore {
					t.checkValue(at.Child(key), value, fieldOfType{want, key})
				}
				t.checkKeys(at.Child(key), value, f.Tag.Get("patchMergeKey"))
			} else {
				t.unknown = append(t.unknown, at.Child(key))
			}
		}
	case isObject && want.Kind() == reflect.Map:
		for key, value := range object {
			t.check(at.Child(key), value, want.Elem())
		}
	case isList && want.Kind() == reflect.Slice && want.Elem().Kind() != reflect.Uint8:
		for i, item := range items {
			t.check(at.Index(i), item, want.Elem())
		}
	default:
		content, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(content, reflect.New(want).Interface())
		}
		if err != nil {
			t.wrong = append(t.wrong, mismatch{at, describeMismatch(err, want)})
		}
	}
}

// secondKeys are what server-side apply tells the items of a list by, beside the key of a strategic merge, and their defaults.
var secondKeys = map[string][2]string{"port": {"protocol", "TCP"}, "containerPort": {"protocol", "TCP"}, "topologyKey": {"whenUnsatisfiable"}}

func (t *typeCheck) checkKeys(at field.Path, list any, key string) {
	items, _ := list.([]any)
	seen := map[string]bool{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if key == "" || fields[key] == nil {
			continue
		}
		id := fmt.Sprintf("%s=%v", key, fields[key])
		if second, has := secondKeys[key]; has {
			name, _ := fields[second[0]].(string)
			id += fmt.Sprintf(",%s=%s", second[0], cmp.Or(name, second[1]))
		}
		if seen[id] {
			t.repeated = append(t.repeated, mismatch{at, "duplicate entries for key [" + id + "]"})
		}
		seen[id] = true
	}
}

// describeMismatch never quotes the value.
func describeMismatch(err error, want reflect.Type) string {
	wanted, isNamed := map[string]string{
		"[]uint8": "a string in base64", "resource.Quantity": "a quantity, such as 500m or 2Gi",
		"intstr.IntOrString": "an integer or a string", "v1.Time": "a time, as in RFC 3339", "v1.MicroTime": "a time, as in RFC 3339",
	}[want.String()]
	if !isNamed {
		wanted = cmp.Or(map[reflect.Kind]string{
			reflect.String: "a string", reflect.Bool: "a boolean", reflect.Int32: "a 32-bit integer", reflect.Int64: "an integer",
			reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
		}[want.Kind()], "of the type "+want.String())
	}
	if wrongType, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		got, _, _ := strings.Cut(wrongType.Value, " ")
		return "must be " + wanted + ", and is " + cmp.Or(map[string]string{"array": "a list", "object": "an object", "bool": "a boolean"}[got], "a "+got)
	}
	return "must be " + wanted
}

var fieldsByType sync.Map

// fieldsOf returns a struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if known, is := fieldsByType.Load(t); is {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			maps.Copy(fields, fieldsOf(f.Type))
		case name != "-":
			fields[cmp.Or(name, f.Name)] = f
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
