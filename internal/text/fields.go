package text

import "reflect"

// CleanFields passes every string that pointer leads to through Clean. It goes by
// reflection so that a field added later cannot be forgotten.
//
// It writes only to *pointer. The pointers, slices and maps in it are replaced by
// copies, so cleaning a shallow copy leaves the original as it was.
func CleanFields[T any](pointer *T) { clean(reflect.ValueOf(pointer).Elem()) }

func clean(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(Clean(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(cleanCopy(v.Elem()).Addr())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				clean(field)
			}
		}
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			clean(v.Index(i))
		}
	case reflect.Map:
		if v.Len() == 0 {
			return
		}
		cleaned := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			cleaned.SetMapIndex(cleanCopy(key), cleanCopy(value))
		}
		v.Set(cleaned)
	default:
	}
}

func cleanCopy(v reflect.Value) reflect.Value {
	settable := reflect.New(v.Type()).Elem()
	settable.Set(v)
	clean(settable)
	return settable
}
