package kustomize

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// settings are all inputs of a build but its files, in a form in which defaults make no difference.
type settings struct {
	Name                    string
	Path                    string
	Overlay                 overlay
	IgnoreMissingComponents bool
	Decrypts                bool
	Labels, Annotations     map[string]string `json:",omitempty"`
	Variables               variables
	// StandIns are the fields of the spec that can fail a build, and whose values are unknown.
	StandIns []field.Path
}

// overlay is what Flux writes into the kustomization.yaml at which it starts.
type overlay struct {
	TargetNamespace, NamePrefix, NameSuffix string
	Patches                                 []fluxkustomize.Patch `json:",omitempty"`
	Images                                  []fluxkustomize.Image `json:",omitempty"`
	Components, BuildMetadata               []string              `json:",omitempty"`
	// ReplaceImages has an image take the place of the folder's entry for it. Otherwise the two are merged.
	ReplaceImages bool
}

func newSettings(in Input) settings {
	spec := in.Kustomization.Spec
	s := settings{
		Name: in.Kustomization.Namespace + "/" + in.Kustomization.Name,
		Path: source.Clean(spec.Path),
		Overlay: overlay{
			TargetNamespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
			Patches: spec.Patches, Images: spec.Images, Components: spec.Components,
			ReplaceImages: len(spec.Images) > 0 && in.Version != nil && in.Version.LessThan(semver.New(1, 9, 4, "", "")),
		},
		IgnoreMissingComponents: spec.IgnoreMissingComponents && len(spec.Components) > 0,
		Decrypts:                spec.Decryption != nil,
		Variables:               loadVariables(in),
	}
	for _, option := range spec.BuildMetadata {
		s.Overlay.BuildMetadata = append(s.Overlay.BuildMetadata, string(option))
	}
	if common := spec.CommonMetadata; common != nil {
		s.Labels, s.Annotations = common.Labels, common.Annotations
	}
	s.Variables.Inherited = build.VariablesIn(asJSON(s.Overlay, s.Labels, s.Annotations), in.Definition.UnknownVariables)

	note := func(path field.Path, value any) {
		if isUnknown(in.Definition, path, asJSON(value)) {
			s.StandIns = append(s.StandIns, path)
		}
	}
	note(field.NewPath("spec", "path"), spec.Path)
	for i, patch := range spec.Patches {
		note(field.NewPath("spec", "patches").Index(i), patch)
	}
	for i, component := range spec.Components {
		note(field.NewPath("spec", "components").Index(i), component)
	}
	if spec.PostBuild != nil {
		note(field.NewPath("spec", "postBuild", "substituteFrom"), spec.PostBuild.SubstituteFrom)
	}
	return s
}

func asJSON(values ...any) string {
	text, _ := json.Marshal(values) // They are parts of a spec.
	return string(text)
}

// isUnknown reports whether a field of an object, which holds some text, has a stand-in.
func isUnknown(object *build.Object, path field.Path, text string) bool {
	return !object.Knows(path) || len(build.VariablesIn(text, object.UnknownVariables)) > 0
}

func (s settings) isStandIn(name string) bool {
	return slices.ContainsFunc(s.StandIns, field.NewPath("spec", name).Overlaps)
}

// mayLackComponents reports whether a component may have been passed over only because its name is unknown.
func (s settings) mayLackComponents() bool {
	return s.IgnoreMissingComponents && s.isStandIn("components")
}

func (s settings) withoutStandIns() settings {
	s.Overlay.Patches = knownItems(s.Overlay.Patches, "patches", s.StandIns)
	s.Overlay.Components = knownItems(s.Overlay.Components, "components", s.StandIns)
	return s
}

func knownItems[T any](items []T, name string, standIns []field.Path) (known []T) {
	for i, item := range items {
		if !slices.ContainsFunc(standIns, field.NewPath("spec", name).Index(i).Overlaps) {
			known = append(known, item)
		}
	}
	return known
}

func (s settings) gap() build.Gap {
	var names []string
	for _, path := range s.StandIns {
		names = append(names, path.String())
	}
	return build.Gap{Message: "its build depends on " + strings.Join(names, " and ") + ", which only a Secret or a key would show"}
}
