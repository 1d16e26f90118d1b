package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// maxArtifacts is for what one pathPattern brings.
const maxArtifacts = 10_000

// Generator is the spec of an ArtifactGenerator.
type Generator struct {
	Sources     []GeneratorSource `json:"sources"`
	PathPattern string            `json:"pathPattern,omitempty"`
	Artifacts   []OutputArtifact  `json:"artifacts"`
}

// GeneratorSource is a source under its alias.
type GeneratorSource struct {
	Alias     string `json:"alias"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// OutputArtifact is an ExternalArtifact that a generator makes.
type OutputArtifact struct {
	Name string          `json:"name"`
	Copy []CopyOperation `json:"copy"`
}

// CopyOperation is one step in making an artifact.
type CopyOperation struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude,omitempty"`
	Strategy string   `json:"strategy,omitempty"`
}

// Generate returns an artifact as source-watcher makes it. inputs has the artifact of each source
// under its alias. If a source that is needed has none, the error is ErrNoClone.
func (g Generator) Generate(artifact string, inputs map[string]*Tree) (*Tree, error) {
	g, err := g.Expand(inputs)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(g.Artifacts, func(a OutputArtifact) bool { return a.Name == artifact })
	if at < 0 {
		return nil, Faultf("the generator makes no artifact %s", artifact)
	}
	stage := staging{tree: NewTree()}
	for _, operation := range g.Artifacts[at].Copy {
		input, pattern, err := g.input(operation.From, inputs)
		if err != nil {
			return nil, err
		}
		if err := stage.apply(operation, input, pattern); err != nil {
			return nil, err
		}
	}
	// The default list holds here, whatever .sourceignore files were copied.
	return new(filter).apply(stage.tree)
}

// Uses reports whether an artifact may be made from the source under an alias.
func (g Generator) Uses(artifact, alias string) bool {
	isFrom := func(from string) bool { return strings.HasPrefix(from, "@"+alias+"/") }
	return isFrom(g.PathPattern) || slices.ContainsFunc(g.Artifacts, func(a OutputArtifact) bool {
		return (a.Name == artifact || g.PathPattern != "") && slices.ContainsFunc(a.Copy, func(c CopyOperation) bool { return isFrom(c.From) })
	})
}

// input reads @alias/pattern.
func (g Generator) input(from string, inputs map[string]*Tree) (*Tree, string, error) {
	alias, pattern, hasPattern := strings.Cut(from, "/")
	at := slices.IndexFunc(g.Sources, func(s GeneratorSource) bool { return "@"+s.Alias == alias })
	if at < 0 || !hasPattern {
		return nil, "", Faultf("%s is in none of the generator's sources", from)
	}
	source := g.Sources[at]
	if inputs[source.Alias] == nil {
		return nil, "", fmt.Errorf("%w of %s %s", ErrNoClone, source.Kind, source.Name)
	}
	return inputs[source.Alias], pattern, nil
}

// Expand returns a generator with no pathPattern, and with artifacts for each folder that this one's matches.
func (g Generator) Expand(inputs map[string]*Tree) (Generator, error) {
	if g.PathPattern == "" {
		return g, nil
	}
	input, pattern, err := g.input(g.PathPattern, inputs)
	if err != nil {
		return Generator{}, err
	}
	matcher, err := compilePathPattern(pattern)
	if err != nil {
		return Generator{}, err
	}
	expanded, seen := Generator{Sources: g.Sources}, map[string]bool{}
	for name, e := range input.Walk(".") {
		if depth := strings.Count(name, "/") + 1; e.Folder && e.Err != nil && depth <= strings.Count(pattern, "/") {
			// It may hold folders that match.
			if start, err := compilePathPattern(strings.Join(strings.Split(pattern, "/")[:depth], "/")); err != nil || start.MatchString(name) {
				return Generator{}, fmt.Errorf("%s: %w", name, e.Err)
			}
		}
		if !e.Folder || name == "." || !matcher.MatchString(name) {
			continue
		}
		for _, template := range g.Artifacts {
			artifact, err := template.render(matcher.SubexpNames()[1:], matcher.FindStringSubmatch(name)[1:])
			switch {
			case err != nil:
				return Generator{}, err
			case seen[artifact.Name]:
				return Generator{}, Faultf("two folders that match %s give the artifact %s", g.PathPattern, artifact.Name)
			case len(seen) == maxArtifacts:
				return Generator{}, fmt.Errorf("%s is over the limit of %d artifacts", g.PathPattern, maxArtifacts)
			}
			seen[artifact.Name], expanded.Artifacts = true, append(expanded.Artifacts, artifact)
		}
	}
	return expanded, nil
}

// compilePathPattern turns apps/{app} into an expression with a group for each variable.
func compilePathPattern(pattern string) (*regexp.Regexp, error) {
	expression := regexp.MustCompile(`\\\{([A-Za-z]\w*)\\\}`).ReplaceAllString(regexp.QuoteMeta(pattern), `(?P<$1>[^/]+)`)
	matcher, err := regexp.Compile("^" + expression + "$")
	if err != nil || strings.ContainsAny(expression, "{}") || len(slices.Compact(slices.Sorted(slices.Values(matcher.SubexpNames())))) <= matcher.NumSubexp() {
		return nil, Faultf("the pathPattern %q has a variable that is malformed or repeated", pattern)
	}
	return matcher, nil
}

// render fills in the variables of a pathPattern, in lower case for the name.
func (a OutputArtifact) render(variables, values []string) (OutputArtifact, error) {
	var exact, lower []string
	for i, variable := range variables {
		if len(validation.IsValidLabelValue(strings.ToLower(values[i]))) > 0 {
			return a, Faultf("%q matches {%s} of the pathPattern, and cannot be the value of a label", values[i], variable)
		}
		exact, lower = append(exact, "{"+variable+"}", values[i]), append(lower, "{"+variable+"}", strings.ToLower(values[i]))
	}
	rendered, paths := OutputArtifact{Name: strings.NewReplacer(lower...).Replace(a.Name)}, strings.NewReplacer(exact...)
	if len(validation.IsDNS1123Subdomain(rendered.Name)) > 0 {
		return a, Faultf("%q cannot be the name of an artifact", rendered.Name)
	}
	for _, operation := range a.Copy {
		operation.From, operation.To = paths.Replace(operation.From), paths.Replace(operation.To)
		if strings.ContainsAny(operation.From+operation.To, "{}") {
			return a, Faultf("the copy from %s to %s has a variable that the pathPattern lacks", operation.From, operation.To)
		}
		rendered.Copy = append(rendered.Copy, operation)
	}
	return rendered, nil
}
