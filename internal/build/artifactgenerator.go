package build

import (
	"context"
	"fmt"
	"path"
	"strings"
)

type generatorSpec struct {
	Sources   []struct{ Alias, Kind, Namespace, Name string }
	Artifacts []struct {
		Name string
		Copy []copyOperation
	}
}

type copyOperation struct {
	From, To, Strategy string
	Exclude            []string
}

// generatorsByArtifact finds the ArtifactGenerator of each ExternalArtifact.
func generatorsByArtifact(objects map[ID]*Object) map[ID]*Object {
	generators := map[ID]*Object{}
	for id, object := range objects {
		if id.Group != generatorGroup || id.Kind != "ArtifactGenerator" {
			continue
		}
		spec, _ := decodeField[generatorSpec](object, "spec")
		for _, output := range spec.Artifacts {
			made := ID{sourceGroup, "ExternalArtifact", id.Namespace, output.Name}
			if rival := generators[made]; rival == nil || id.compare(rival.ID) < 0 {
				generators[made] = object
			}
		}
	}
	return generators
}

// generate does what source-watcher does, for plain copies of a file, a folder
// or its content. Any other operation makes the artifact a gap.
func (s *sources) generate(ctx context.Context, id ID, generator *Object) (*artifact, error) {
	spec, err := decodeField[generatorSpec](generator, "spec")
	if err != nil {
		return nil, err
	}
	aliases := map[string]ID{}
	for _, source := range spec.Sources {
		aliases["@"+source.Alias] = reference{source.Kind, source.Namespace, source.Name}.in(sourceGroup, id.Namespace)
	}
	var operations []copyOperation
	for _, output := range spec.Artifacts {
		if output.Name == id.Name {
			operations = output.Copy
		}
	}
	if len(operations) == 0 {
		return nil, noTree(id)
	}
	recipe := fmt.Sprintf("%#v", operations)
	inputs := make([]*artifact, len(operations))
	for i, operation := range operations {
		alias, _, _ := strings.Cut(operation.From, "/")
		source, declared := aliases[alias]
		if !declared {
			return nil, failure(generator.File, "%s has no source %s", generator.ID, alias)
		}
		if inputs[i], err = s.artifact(ctx, source); err != nil {
			return nil, err
		}
		recipe += fmt.Sprintf(" %p", inputs[i])
	}
	return s.once(recipe, func() (*artifact, error) {
		generated := newArtifact()
		for i, operation := range operations {
			if err := operation.apply(generator, inputs[i], generated); err != nil {
				return nil, err
			}
		}
		return generated, nil
	})
}

func (c copyOperation) apply(generator *Object, input, output *artifact) error {
	_, pattern, _ := strings.Cut(c.From, "/")
	from, content := strings.CutSuffix("/"+pattern, "/**")
	from, to := within(from), within(strings.TrimPrefix(c.To, "@artifact"))
	if len(c.Exclude) > 0 || c.Strategy != "" && c.Strategy != "Overwrite" || strings.ContainsAny(from, `*?[{\`) {
		return Gap{generator.ID, generator.File, "the copy from " + c.From + " has a strategy, an exclusion or a pattern other than FOLDER/**"}
	}
	e, err := input.stat(from)
	switch {
	case e.gap != "":
		return err
	case err != nil || content && !e.folder:
		return Fault{Reason: PathNotFound, Object: generator.ID, File: generator.File, Message: c.From + " matches no file"}
	case !content && (e.folder || strings.HasSuffix(c.To, "/") || output.entries[to].folder):
		to = path.Join(to, path.Base(from))
	}
	return output.copy(input, from, to)
}
