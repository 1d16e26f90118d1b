package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.*?)"?\s*$`)

type sourceSpec struct {
	Ignore            string
	SparseCheckout    []string
	RecurseSubmodules bool
	Include           []struct {
		Repository       reference
		FromPath, ToPath string
	}
	// SourceRef is what writes an ExternalArtifact.
	SourceRef reference
}

// sources makes the artifacts of one build.
type sources struct {
	cluster *cluster
	tree    func(ID, *unstructured.Unstructured) string
	// made has each artifact under its recipe, so that a source which did not change keeps its artifact.
	made map[string]*artifact
	// resolved and generators hold for as long as the cluster's objects do.
	resolved   map[ID]resolution
	generators map[ID]*Object
}

type resolution struct {
	artifact *artifact
	err      error
}

// reset forgets what was concluded from the cluster's objects.
func (s *sources) reset() {
	s.resolved, s.generators = map[ID]resolution{}, generatorsByArtifact(s.cluster.built)
}

func (s *sources) artifact(ctx context.Context, id ID) (*artifact, error) {
	found, done := s.resolved[id]
	if !done {
		s.resolved[id] = resolution{err: failure("", "%s includes itself", id)}
		found.artifact, found.err = s.resolve(ctx, id)
		s.resolved[id] = found
	}
	return found.artifact, found.err
}

func (s *sources) resolve(ctx context.Context, id ID) (*artifact, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var spec sourceSpec
	var manifest *unstructured.Unstructured
	// The caller may have a tree for a source that it cannot read.
	if object, _ := s.cluster.get(ctx, id); object != nil {
		var err error
		if spec, err = decodeField[sourceSpec](object, "spec"); err != nil {
			return nil, err
		}
		manifest = object.Manifest
	}
	if s.tree != nil {
		if folder := s.tree(id, manifest); folder != "" {
			return s.pack(ctx, id, folder, spec)
		}
	}
	generator := s.generators[id]
	if generator == nil && spec.SourceRef.Kind == "ArtifactGenerator" {
		generator, _ = s.cluster.get(ctx, spec.SourceRef.in(generatorGroup, id.Namespace))
	}
	if generator != nil {
		return s.generate(ctx, id, generator)
	}
	return nil, noTree(id)
}

func noTree(id ID) Gap { return Gap{Message: fmt.Sprintf("there is no clone of %s", id)} }

func (s *sources) once(recipe string, create func() (*artifact, error)) (*artifact, error) {
	if made := s.made[recipe]; made != nil {
		return made, nil
	}
	made, err := create()
	if err == nil {
		s.made[recipe] = made
	}
	return made, err
}

// pack does what source-controller does with a checkout.
func (s *sources) pack(ctx context.Context, id ID, folder string, spec sourceSpec) (*artifact, error) {
	tree, err := s.once(folder, func() (*artifact, error) { return readTree(folder) })
	if err != nil {
		return nil, err
	}
	recipe := fmt.Sprintf("%p %#v", tree, spec)
	included := make([]*artifact, len(spec.Include))
	for i, include := range spec.Include {
		included[i], err = s.artifact(ctx, ID{sourceGroup, "GitRepository", id.Namespace, include.Repository.Name})
		if _, unknown := errors.AsType[Gap](err); err != nil && !unknown {
			return nil, err
		}
		recipe += fmt.Sprintf(" %p", included[i])
	}
	return s.once(recipe, func() (*artifact, error) {
		packed, err := checkOut(tree, spec)
		if err != nil {
			return nil, err
		}
		for i, include := range spec.Include {
			to := within(cmp.Or(include.ToPath, include.Repository.Name))
			if included[i] != nil {
				err = packed.copy(included[i], within(include.FromPath), to)
			} else {
				err = packed.add(to, entry{folder: true, gap: "it is included from " + include.Repository.Name + ", of which there is no clone"})
			}
			if err != nil {
				return nil, err
			}
		}
		return packed.withoutIgnored(spec.Ignore)
	})
}

// checkOut applies sparseCheckout, and marks the submodules that Flux would fetch.
func checkOut(tree *artifact, spec sourceSpec) (*artifact, error) {
	folders := spec.SparseCheckout
	if len(folders) == 0 {
		folders = []string{"."}
	}
	checkout := newArtifact()
	for _, folder := range folders {
		if err := checkout.copy(tree, within(folder), within(folder)); err != nil {
			return nil, err
		}
	}
	if modules, exists := tree.entries[".gitmodules"]; exists && spec.RecurseSubmodules {
		content, err := modules.read()
		if err != nil {
			return nil, err
		}
		for _, match := range submodulePath.FindAllSubmatch(content, -1) {
			name := within(string(match[1]))
			if err := checkout.add(name, entry{origin: name, folder: true, gap: "it is a submodule"}); err != nil {
				return nil, err
			}
		}
	}
	return checkout, nil
}
