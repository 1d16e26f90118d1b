package source

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// maxIgnorePatterns is for the patterns that hold in one folder.
const maxIgnorePatterns = 2_000

// Pack returns the artifact that source-controller makes of files: all but what their .sourceignore files and spec.ignore name.
func Pack(tree *Tree, ignore *string) (*Tree, error) {
	f := filter{files: map[string][]gitignore.Pattern{}}
	if ignore != nil {
		f.spec = f.parse([]byte(*ignore), ".")
	}
	for name, e := range tree.entries {
		if e.Folder || path.Base(name) != sourceignore.IgnoreFile {
			continue
		}
		content, err := tree.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if patterns := f.parse(content, path.Dir(name)); len(patterns) > 0 {
			f.files[path.Dir(name)] = patterns
		}
	}
	return f.apply(tree)
}

// filter is source-controller's SourceIgnoreFilter, which matches every pattern against every path. This one tries only those that can match.
type filter struct {
	// files has the patterns of each folder's .sourceignore.
	files map[string][]gitignore.Pattern
	spec  []gitignore.Pattern
	// reincludes is whether any pattern can bring back a part of a folder that is ignored.
	reincludes bool
	// builtIn has only patterns that match a name at any depth, and all within it.
	builtIn  gitignore.Matcher
	from, to *Tree
}

func (f *filter) parse(content []byte, folder string) []gitignore.Pattern {
	f.reincludes = f.reincludes || bytes.HasPrefix(content, []byte("!")) || bytes.Contains(content, []byte("\n!"))
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	return sourceignore.ReadPatterns(bytes.NewReader(content), domain)
}

func (f *filter) apply(tree *Tree) (*Tree, error) {
	// Any pattern at all turns the default list off.
	f.builtIn = sourceignore.NewDefaultMatcher(nil, nil)
	if len(f.files) > 0 || len(f.spec) > 0 {
		f.builtIn = sourceignore.NewMatcher(sourceignore.VCSPatterns(nil))
	}
	f.from, f.to = tree, &Tree{entries: make(map[string]Entry, len(tree.entries)), children: make(map[string][]string, len(tree.children))}
	f.to.entries["."] = tree.entries["."]
	if err := f.visit(".", nil, nil, false); err != nil {
		return nil, err
	}
	return f.to, nil
}

// visit copies what is kept of a folder. above are the patterns of the folders above it, the strongest last.
func (f *filter) visit(folder string, parts []string, above []gitignore.Pattern, withinBuiltIn bool) error {
	patterns := slices.Concat(above, f.files[folder])
	if len(patterns)+len(f.spec) > maxIgnorePatterns {
		return fmt.Errorf("the source is over the limit of %d ignore patterns", maxIgnorePatterns)
	}
	parts = append(parts, "")
	for _, name := range f.from.children[folder] {
		e := f.from.entries[name]
		parts[len(parts)-1] = path.Base(name)
		isBuiltIn := withinBuiltIn || f.builtIn.Match(parts[len(parts)-1:], e.Folder)
		result := match(f.spec, parts, e.Folder)
		if result == gitignore.NoMatch {
			result = match(patterns, parts, e.Folder)
		}
		isKept := result == gitignore.Include || result == gitignore.NoMatch && !isBuiltIn
		if isKept || e.Folder && e.Err != nil && f.reincludes {
			if err := f.to.Add(name, e); err != nil {
				return err
			}
		}
		if e.Folder {
			if err := f.visit(name, parts, patterns, isBuiltIn); err != nil {
				return err
			}
		}
	}
	return nil
}

func match(patterns []gitignore.Pattern, parts []string, isFolder bool) gitignore.MatchResult {
	for _, pattern := range slices.Backward(patterns) {
		if result := pattern.Match(parts, isFolder); result != gitignore.NoMatch {
			return result
		}
	}
	return gitignore.NoMatch
}
