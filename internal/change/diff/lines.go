package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// maxLines is how many changed lines of one value are shown.
const maxLines = 8

// setting matches a name and its value in YAML, JSON, INI, TOML, a shell script or a server's configuration.
var setting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((?:- +|export +)?["']?([\w./-]+)["']?(?: *[:=] *| +))(.*)$`)
})

func isMultiline(s string) bool { return strings.Contains(strings.TrimSuffix(s, "\n"), "\n") }

func splitLines(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") }

// showLines sums up a file within a manifest by the lines that differ.
func (p place) showLines(earlier, later string) (shown []model.FieldChange) {
	pairs := align(splitLines(earlier), splitLines(later))
	if len(pairs) == 0 {
		return []model.FieldChange{{Path: p.String() + " (the last line break)"}}
	}
	from, to := p.file(earlier), p.file(later)
	for _, pair := range pairs[:min(len(pairs), maxLines)] {
		number := pair.to
		if number < 0 {
			number = pair.from
		}
		shown = append(shown, fieldChange(fmt.Sprintf("%s (line %d)", p, number+1), from.show(pair.from), to.show(pair.to), false))
	}
	if more := len(pairs) - maxLines; more > 0 {
		shown = append(shown, model.FieldChange{Path: fmt.Sprintf("%s (%d more lines)", p, more)})
	}
	return shown
}

// file is a value of several lines.
type file struct {
	lines    []string
	exposure exposure
}

func (p place) file(content string) file {
	f := file{splitLines(text.MaskLog(content)), max(p.exposure, ordinary)}
	if secretManifest().MatchString(content) {
		f.exposure = secret
	}
	return f
}

// show returns a line, or nothing for the index -1.
func (f file) show(i int) string {
	if i < 0 {
		return ""
	}
	line := strings.TrimSpace(f.lines[i])
	e := f.exposureAround(i)
	start, name, value := parseLine(line)
	switch {
	case line == "":
		return `""`
	case e >= telling || value == "":
		return e.mask(line)
	case name == "value":
		// What the value is for stands on a line beside it.
		for _, neighbour := range f.lines[max(i-2, 0):min(i+3, len(f.lines))] {
			if _, key, label := parseLine(neighbour); slices.Contains(labelKeys, key) {
				e = max(e, ordinary.labelled(label))
			}
		}
	default:
		e = e.below(name)
	}
	if e >= telling && value != "true" && value != "false" {
		return ordinary.mask(start) + text.Masked
	}
	return min(e, ordinary).mask(line)
}

// exposureAround goes by the lines that a line is indented under, and by a flag on the line before.
func (f file) exposureAround(i int) exposure {
	var names []string
	if i > 0 {
		if flag := strings.Trim(strings.TrimPrefix(strings.TrimSpace(f.lines[i-1]), "- "), `"',\ `); strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") {
			names = append(names, flag)
		}
	}
	for depth := indentation(f.lines[i]); i >= 0 && depth > 0; i-- {
		if indentation(f.lines[i]) >= depth {
			continue
		}
		if _, name, _ := parseLine(f.lines[i]); name != "" {
			names, depth = append(names, name), indentation(f.lines[i])
		}
	}
	e := f.exposure
	for _, name := range slices.Backward(names) {
		e = e.below(name)
	}
	return e
}

// indentation counts a dash too, as YAML does.
func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }

// parseLine returns nothing for a line that is no setting. start is all that comes before the value.
func parseLine(line string) (start, name, value string) {
	if match := setting().FindStringSubmatch(strings.TrimSpace(line)); match != nil {
		return match[1], match[2], strings.Trim(match[3], `"',;`)
	}
	return "", "", ""
}
