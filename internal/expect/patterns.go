package expect

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Patterns matches objects against many globs of the form Kind/namespace/name, in any case.
// Each is filed under the rarest of its literal parts, so an object is tried against few.
type Patterns struct {
	shapes sets.Set[shape]
	filed  map[literal][]string
}

// shape is where a literal stands: at the start or the end of one of the segments.
type shape struct {
	segment, length int
	atEnd           bool
}

type literal struct {
	shape
	text string
}

// NewPatterns takes valid globs.
func NewPatterns(globs []string) *Patterns {
	uses := map[literal]int{}
	for _, glob := range globs {
		for _, l := range literalsOf(glob) {
			uses[l]++
		}
	}
	p := &Patterns{sets.New[shape](), map[literal][]string{}}
	for _, glob := range globs {
		rarest := slices.MinFunc(literalsOf(glob), func(a, b literal) int { return cmp.Or(uses[a]-uses[b], b.length-a.length) })
		p.shapes.Insert(rarest.shape)
		p.filed[rarest] = append(p.filed[rarest], strings.ToLower(glob))
	}
	return p
}

func literalsOf(glob string) (all []literal) {
	const special = `*?[]\`
	for i, segment := range strings.Split(strings.ToLower(glob), "/") {
		start, end := segment, segment[strings.LastIndexAny(segment, special)+1:]
		if at := strings.IndexAny(segment, special); at >= 0 {
			start = segment[:at]
		}
		all = append(all, literal{shape{i, len(start), false}, start}, literal{shape{i, len(end), true}, end})
	}
	return all
}

// Match reports whether any of the globs matches an object.
func (p *Patterns) Match(object model.Ref) bool {
	if len(p.filed) == 0 {
		return false
	}
	name := strings.ToLower(object.String())
	segments := strings.Split(name, "/")
	for s := range p.shapes {
		if s.segment >= len(segments) || s.length > len(segments[s.segment]) {
			continue
		}
		text := segments[s.segment][:s.length]
		if s.atEnd {
			text = segments[s.segment][len(segments[s.segment])-s.length:]
		}
		for _, glob := range p.filed[literal{s, text}] {
			if matched, _ := path.Match(glob, name); matched {
				return true
			}
		}
	}
	return false
}
