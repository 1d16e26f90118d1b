package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	// maxValueLength is in bytes. An image with its digest fits.
	maxValueLength = 200
	ellipsis       = "…"
)

// note is a value in our own words.
type note string

// show returns the lines of a difference. Most have one.
func (d difference) show() []model.FieldChange {
	earlier, wasText := d.from.(string)
	later, isText := d.to.(string)
	if wasText && isText && d.exposure < telling && (isMultiline(earlier) || isMultiline(later)) {
		return d.showLines(earlier, later)
	}
	if from, to := asSchema(d.from), asSchema(d.to); from != nil && to != nil {
		return d.showSchemas(from, to)
	}
	from, to := d.spell(d.from), d.spell(d.to)
	// Only quotes tell 1 from "1".
	if from == to && from != text.Masked && wasText && !isText {
		from = strconv.Quote(from)
	} else if from == to && to != text.Masked && isText && !wasText {
		to = strconv.Quote(to)
	}
	return []model.FieldChange{fieldChange(d.String(), from, to, d.noise)}
}

// fieldChange cuts two long values so that where they differ stays.
func fieldChange(path, from, to string, noise bool) model.FieldChange {
	const context = 40
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	cut := func(s string) string {
		if max(len(from), len(to)) > maxValueLength && shared > context {
			s = ellipsis + s[shared-context:]
		}
		if len(s) > maxValueLength {
			s = s[:maxValueLength-len(ellipsis)] + ellipsis
		}
		return strings.ToValidUTF8(s, "")
	}
	return model.FieldChange{Path: path, From: cut(from), To: cut(to), Noise: noise}
}

// spell writes a value on one line. It is empty only for an absent one.
func (p place) spell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case unknown:
		return "(unknown)"
	case random:
		return "(random)"
	case note:
		return text.Clean(string(value))
	case schemaFields:
		return fmt.Sprintf("(%d fields)", len(value))
	case map[string]any, []any:
		return p.spellLeaves(value)
	case string:
		switch {
		case p.exposure == secret:
		case isMultiline(value):
			return fmt.Sprintf("(%d lines)", len(splitLines(value)))
		case strings.TrimSpace(value) == "":
			return strconv.Quote(value[:min(len(value), maxValueLength)])
		}
		return p.exposure.mask(strings.TrimSuffix(value, "\n"))
	case bool:
		if p.exposure != secret {
			return strconv.FormatBool(value)
		}
	}
	return p.exposure.mask(fmt.Sprint(value))
}

// spellLeaves writes a map or a list as "a.b: 1, c[0]: 2". It stops once that is too long to be shown.
func (p place) spellLeaves(value any) string {
	var leaves []string
	length := 0
	var walk func(at place, value any)
	walk = func(at place, value any) {
		fields, isMap := value.(map[string]any)
		items, isList := value.([]any)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			// The path already has the item's name.
			isName := len(at.path) == 0 && len(fields) > 1 && len(p.path) > 0 && fields[key] == p.path[len(p.path)-1].Key && (key == "name" || key == "mountPath")
			if length <= maxValueLength && !isName {
				walk(at.in(key, fields), fields[key])
			}
		}
		for i := 0; i < len(items) && length <= maxValueLength; i++ {
			walk(at.item(i, items), items[i])
		}
		if len(fields)+len(items) > 0 {
			return
		}
		var leaf string
		switch {
		case isMap:
			leaf = "{}"
		case isList:
			leaf = "[]"
		case value == nil:
			leaf = "null"
		default:
			leaf = at.spell(value)
		}
		leaf = strings.TrimPrefix(at.String()+": "+leaf, ": ")
		leaves, length = append(leaves, leaf), length+len(leaf)
	}
	if p.exposure == secret {
		return text.Masked
	}
	walk(place{exposure: p.exposure}, value)
	return strings.Join(leaves, ", ")
}
