package source

import (
	"path"
	"slices"
	"strings"
)

// AllowFile does for an artifact what the trailer Fluxverify-Ignore does for a commit. It may be in any folder.
const AllowFile = ".fluxverify-ignore"

// NewlyAllowed returns the lines that a change adds to such files. A line that stays behind allows no later removal.
func NewlyAllowed(before, after *Tree) (patterns []string) {
	for _, name := range Changed(before, after) {
		if path.Base(name) != AllowFile {
			continue
		}
		// A file that is not there has no lines.
		earlier, _ := before.ReadFile(name)
		later, _ := after.ReadFile(name)
		added := AllowedIn(later)
		for _, line := range AllowedIn(earlier) {
			if i := slices.Index(added, line); i >= 0 {
				added = slices.Delete(added, i, i+1)
			}
		}
		patterns = append(patterns, added...)
	}
	return patterns
}

// AllowedIn returns the globs in such a file, without its comments and the lines that are no glob of an object.
func AllowedIn(content []byte) (patterns []string) {
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if _, err := path.Match(line, ""); err == nil && slices.Contains([]int{1, 2}, strings.Count(line, "/")) {
			patterns = append(patterns, line)
		}
	}
	return patterns
}
