package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// maxAligned bounds the items or lines that are matched with each other, which takes quadratic time.
const maxAligned = 1000

// place is a field, as a reader would name it.
type place struct {
	// path has the name of a list's item in place of its index, where it has one.
	path     field.Path
	exposure exposure
}

// difference is one that a reader would count as one. from or to is nil where the field is absent.
type difference struct {
	place
	from, to any
	noise    bool
}

func (p place) child(key string) place { return place{p.path.Child(key), p.exposure.below(key)} }

func (p place) named(name string) place {
	return place{append(slices.Clip(p.path), field.Step{Key: name, InList: true}), p.exposure}
}

// String is like that of a path, but writes containers[app] for an item with a name.
func (p place) String() string {
	var s strings.Builder
	for _, step := range p.path {
		switch one := (field.Path{step}).String(); {
		case step.InList && step.Key != "":
			s.WriteString("[" + step.Key + "]")
		case s.Len() > 0 && !strings.HasPrefix(one, "["):
			s.WriteString("." + one)
		default:
			s.WriteString(one)
		}
	}
	return text.Shorten(s.String(), maxValueLength)
}

func compare(from, to map[string]any) []difference { return place{}.compare(from, to) }

func (p place) compare(from, to any) (all []difference) {
	if sameButForChance(from, to) {
		return nil
	}
	fromFields, fromIsMap := from.(map[string]any)
	toFields, toIsMap := to.(map[string]any)
	fromItems, fromIsList := from.([]any)
	toItems, toIsList := to.([]any)
	switch {
	case (fromIsMap || from == nil) && (toIsMap || to == nil) && len(fromFields)+len(toFields) > 0:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(fromFields)), maps.Keys(toFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			all = append(all, p.in(key, fromFields, toFields).compare(fromFields[key], toFields[key])...)
		}
	case (fromIsList || from == nil) && (toIsList || to == nil) && len(fromItems)+len(toItems) > 0:
		if all, named := p.compareByName(fromItems, toItems); named {
			return all
		}
		return p.compareInOrder(fromItems, toItems)
	default:
		return []difference{{place: p, from: from, to: to}}
	}
	return all
}

// compareItems makes one difference of an item that comes or goes, however many fields it has.
func (p place) compareItems(from, to any) []difference {
	if from == nil || to == nil {
		return []difference{{place: p, from: from, to: to}}
	}
	return p.compare(from, to)
}

// nameKeys tell the items of a list apart. Two mounts may have the same name.
var nameKeys = []string{"mountPath", "name"}

// compareByName is for containers, variables, volumes and the like.
func (p place) compareByName(from, to []any) (all []difference, named bool) {
	for _, key := range nameKeys {
		fromNames, fromItems := byName(from, key)
		toNames, toItems := byName(to, key)
		if len(fromItems) != len(from) || len(toItems) != len(to) || p.exposure == secret {
			continue
		}
		var keptBefore, keptAfter []string
		for _, name := range fromNames {
			if toItems[name] == nil {
				all = append(all, p.named(name).compareItems(fromItems[name], nil)...)
			} else {
				keptBefore = append(keptBefore, name)
			}
		}
		for _, name := range toNames {
			if all = append(all, p.named(name).compareItems(fromItems[name], toItems[name])...); fromItems[name] != nil {
				keptAfter = append(keptAfter, name)
			}
		}
		if !slices.Equal(keptBefore, keptAfter) {
			all = append(all, difference{place: p, from: note("in the order " + strings.Join(keptBefore, ", ")), to: note("in the order " + strings.Join(keptAfter, ", "))})
		}
		return all, true
	}
	return nil, false
}

func byName(items []any, key string) (names []string, index map[string]any) {
	index = map[string]any{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if name, _ := fields[key].(string); name != "" {
			names, index[name] = append(names, name), item
		}
	}
	return names, index
}

func (p place) compareInOrder(from, to []any) (all []difference) {
	spell := func(items []any) (spelled []string) {
		for _, item := range items {
			spelled = append(spelled, fmt.Sprintf("%#v", item))
		}
		return spelled
	}
	for _, pair := range align(spell(from), spell(to)) {
		var earlier, later any
		at := p.item(pair.from, from)
		if pair.from >= 0 {
			earlier = from[pair.from]
		}
		if pair.to >= 0 {
			before := at.exposure
			later, at = to[pair.to], p.item(pair.to, to)
			at.exposure = max(at.exposure, before)
		}
		all = append(all, at.compareItems(earlier, later)...)
	}
	return all
}

// pair holds the indexes of an item and of what replaces it. One is -1 if there is none.
type pair struct{ from, to int }

// align returns the items that two lists do not share.
func align(from, to []string) (pairs []pair) {
	start := 0
	for start < min(len(from), len(to)) && from[start] == to[start] {
		start++
	}
	from, to = from[start:], to[start:]
	for len(from) > 0 && len(to) > 0 && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	edits := []difflib.OpCode{{I2: len(from), J2: len(to)}}
	if max(len(from), len(to)) <= maxAligned {
		edits = difflib.NewMatcher(from, to).GetOpCodes()
	}
	for _, edit := range edits {
		for i, j := edit.I1, edit.J1; i < edit.I2 || j < edit.J2; i, j = i+1, j+1 {
			switch {
			case i >= edit.I2:
				pairs = append(pairs, pair{-1, start + j})
			case j >= edit.J2:
				pairs = append(pairs, pair{start + i, -1})
			case from[i] != to[j]:
				pairs = append(pairs, pair{start + i, start + j})
			}
		}
	}
	return pairs
}
