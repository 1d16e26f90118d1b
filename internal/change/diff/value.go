package diff

import (
	"cmp"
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
	}
	if p.exposure == secret {
		return text.Masked
	}
	switch value := value.(type) {
	case schemaFields:
		return fmt.Sprintf("(%d fields)", len(value))
	case map[string]any:
		return p.spellMap("", value)
	case []any:
		return p.spellList(value)
	case bool:
		return strconv.FormatBool(value)
	case string:
		if isMultiline(value) {
			return fmt.Sprintf("(%d lines)", len(splitLines(value)))
		} else if strings.TrimSpace(value) == "" {
			return strconv.Quote(value)
		}
	}
	return p.exposure.mask(strings.TrimSuffix(fmt.Sprint(value), "\n"))
}

// spellList writes "[a, b]". Like spellMap, it stops once that is too long to be shown.
func (p place) spellList(items []any) string {
	var parts []string
	for i, length := 0, 0; i < len(items) && length <= maxValueLength; i++ {
		part := cmp.Or(p.item(i, items).spell(items[i]), "null")
		if fields, _ := items[i].(map[string]any); len(fields) > 0 {
			part = "{" + part + "}"
		}
		parts, length = append(parts, part), length+len(part)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// spellMap writes "a.b: 1, c: 2". Braces after a name such as secret would be taken for its value, and masked.
func (p place) spellMap(prefix string, fields map[string]any) string {
	var parts []string
	length := 0
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		// The path already has an item's name.
		if last := p.path[len(p.path)-1]; len(fields) > 1 && last.InList && slices.Contains(nameKeys, key) && fields[key] == last.Key {
			continue
		}
		var part string
		if inner, _ := fields[key].(map[string]any); len(inner) > 0 && p.in(key, fields).exposure != secret {
			part = p.in(key, fields).spellMap(prefix+key+".", inner)
		} else {
			part = prefix + key + ": " + cmp.Or(p.in(key, fields).spell(fields[key]), "null")
		}
		if parts, length = append(parts, part), length+len(part); length > maxValueLength {
			break
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "{}")
}
