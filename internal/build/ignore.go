package build

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// ignoreRules are the patterns of a source, with the strongest last.
type ignoreRules []gitignore.Pattern

// load adds the .sourceignore file of a folder, if it has one.
func (r *ignoreRules) load(source files, folder string) error {
	e, err := source.stat(path.Join(folder, sourceignore.IgnoreFile))
	if err != nil || e.folder {
		return nil
	}
	content, err := e.read()
	if err != nil {
		return err
	}
	return r.add(e.origin, folder, content)
}

func (r *ignoreRules) add(file, folder string, patterns []byte) error {
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	if *r = append(*r, sourceignore.ReadPatterns(bytes.NewReader(patterns), domain)...); len(*r) > maxIgnorePatterns {
		return overLimit(file, "the source is over the limit of %d ignore patterns", maxIgnorePatterns)
	}
	return nil
}

// matcher follows source-controller, where any pattern at all turns the default list off.
func (r ignoreRules) matcher() gitignore.Matcher {
	if len(r) == 0 {
		return sourceignore.NewDefaultMatcher(nil, nil)
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), r...))
}

// withoutIgnored applies the .sourceignore files, and then spec.ignore.
func (a *artifact) withoutIgnored(specIgnore string) (*artifact, error) {
	var rules ignoreRules
	// A folder sorts before what is in it, so deeper files win.
	names := slices.DeleteFunc(a.names(), func(name string) bool { return name == "." })
	for _, name := range append([]string{"."}, names...) {
		if a.entries[name].folder {
			if err := rules.load(a, name); err != nil {
				return nil, err
			}
		}
	}
	if err := rules.add("", ".", []byte(specIgnore)); err != nil {
		return nil, err
	}
	kept, matcher := newArtifact(), rules.matcher()
	kept.entries["."] = a.entries["."]
	for _, name := range names {
		if e := a.entries[name]; !matcher.Match(strings.Split(name, "/"), e.folder) {
			if err := kept.add(name, e); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}
