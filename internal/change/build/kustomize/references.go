package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// referrer is a file that names others: a kustomization, or the configuration of plugins.
type referrer struct {
	Origin  string
	Content []byte
	Use     use
	// Spec is set for the root. If Generate is too, the folder has no kustomization, but has Resources.
	Spec      *overlay
	Generate  bool
	Resources []string
}

func (r *referrer) file() *file { return &file{Origin: r.Origin, Content: r.Content, Use: r.Use} }

// references is what a referrer holds.
type references struct {
	Targets []target
	Fault   *build.Fault
	// Generated is the root's kustomization with its spec.
	Generated []byte
	// The rest is as in a bundle.
	CustomSchema, Relates bool
	BadKeys               []badKey

	from      *file
	overLimit error
}

// target is a path that a referrer names.
type target struct {
	Path string
	Use  use
	// Label is shown in place of a path that may be a secret, put there by mistake.
	Label string
	// Repository, Ref and Folder are set if kustomize could clone it.
	Repository, Ref, Folder string
}

func (t target) String() string { return cmp.Or(t.Label, withoutCredentials(t.Path)) }

func (r *referrer) parse() (_ references, err error) {
	if err := checkAliases(r.Origin, r.Content); err != nil {
		return references{}, err
	}
	found, content := references{from: r.file()}, r.Content
	if r.Spec != nil {
		content, err = r.generate()
		if fault, ok := errors.AsType[build.Fault](err); ok {
			return references{Fault: &fault}, nil
		} else if err != nil {
			return references{}, fmt.Errorf("%s cannot be written as YAML", r.Origin)
		}
		found.Generated = content
	}
	var k types.Kustomization
	if !r.Use.has(asKustomization) {
		found.plugins(content)
	} else if found.Fault = parseFault(&file{Origin: r.Origin, Content: content, Use: r.Use}, k.Unmarshal); found.Fault == nil {
		k.FixKustomization()
		found.Relates = relatesObjects(k, r.Spec != nil)
		found.kustomization(k, r.Use&^asKustomization)
	}
	return found, found.overLimit
}

// admit measures YAML that is held in a string, and reports whether it may be parsed.
func (r *references) admit(text string) bool {
	r.overLimit = cmp.Or(r.overLimit, checkAliases(r.from.Origin, []byte(text)))
	return r.overLimit == nil
}

func (r *references) fail(line int, format string, args ...any) {
	if r.Fault == nil {
		r.Fault = new(build.Failure(r.from.Origin, "%s", atLine(line, fmt.Sprintf(format, args...))))
	}
}

func (r *references) add(as use, paths ...string) {
	for _, path := range paths {
		t := target{Path: path, Use: as}
		// Origin is the one public way to kustomize's parser of repository addresses.
		if origin := new(resource.Origin).Append(path); origin.Repo != "" && as.has(asResource|asPlugin) {
			t.Repository, t.Ref = origin.Repo, origin.Ref
			// That is its word for the root of a repository.
			if origin.Path != "notCloned" {
				t.Folder = filepath.ToSlash(origin.Path)
			}
		}
		if path != "" {
			r.Targets = append(r.Targets, t)
		}
	}
}

// kustomization notes all that a kustomization has kustomize load.
func (r *references) kustomization(k types.Kustomization, as use) {
	if len(k.HelmCharts) > 0 {
		r.fail(0, "helmCharts needs a plugin, and Flux runs none")
	}
	r.CustomSchema = len(k.OpenAPI) > 0
	r.add(as, slices.Concat(k.Resources, k.Components)...)
	r.add(asConfig, slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})...)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Deprecated, and Flux still builds it.
		r.admit(patch.Patch)
		r.patch(patch.Path, patch.Target)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, and Flux still builds it.
		r.inlineOrPath(asConfig, string(patch))
	}
	for _, replacement := range k.Replacements {
		r.add(asConfig, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		r.configMapGenerator(generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		r.secretGenerator(generator.Name, generator.KvPairSources)
	}
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		r.inlineOrPath(asPlugin, plugin)
	}
}

func (r *references) patch(path string, target *types.Selector) {
	if target != nil && maySelectSecret(target.Kind) {
		r.add(asConfig|forSecret, path)
	} else {
		r.add(asConfig, path)
	}
}

// inlineOrPath tells the two apart as kustomize does, by whether the text parses.
func (r *references) inlineOrPath(as use, text string) {
	if !r.admit(text) {
		return
	}
	switch fault := resourcesFault(&file{Origin: r.from.Origin, Content: []byte(text)}); {
	case fault == nil && as == asPlugin:
		r.plugins([]byte(text))
	case fault != nil && strings.ContainsAny(text, "\n{"):
		// This is no path, and the message for a missing one would quote it.
		r.fail(0, "in the YAML that it holds in a string: %s", fault.Message)
	case fault != nil:
		r.add(as, text)
	}
}

func (r *references) configMapGenerator(sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		r.add(asData, source[strings.Index(source, "=")+1:])
	}
	r.add(asEnv, sources.EnvSources...)
}

// secretGenerator words the faults that kustomize would report with a value.
func (r *references) secretGenerator(name string, sources types.KvPairSources) {
	for _, literal := range sources.LiteralSources {
		line := lineOf(r.from.Content, literal)
		if strings.Index(literal, "=") < 1 {
			r.fail(line, "the secretGenerator %s has a literal that is not KEY=VALUE", name)
		} else if key, bad := checkPair(literal, false); bad {
			r.BadKeys = append(r.BadKeys, badKey{key, r.from.Origin, line})
		}
	}
	add := func(as use, path, what string) {
		r.Targets = append(r.Targets, target{Path: path, Use: as | forSecret, Label: fmt.Sprintf("%s of the secretGenerator %s", what, name)})
	}
	for i, source := range sources.FileSources {
		switch key, path, keyed := strings.Cut(source, "="); {
		case !keyed:
			add(asData, source, fmt.Sprintf("file %d", i+1))
		case key == "" || path == "" || strings.Contains(path, "="):
			r.fail(lineOf(r.from.Content, source), "the secretGenerator %s has a file that is neither PATH nor KEY=PATH", name)
		case isValidKey(key):
			add(asData, path, "the file for the key "+key)
		default:
			add(asData, path, fmt.Sprintf("file %d", i+1))
			r.BadKeys = append(r.BadKeys, badKey{key, r.from.Origin, lineOf(r.from.Content, source)})
		}
	}
	for i, path := range sources.EnvSources {
		add(asEnv, path, fmt.Sprintf("env file %d", i+1))
	}
}

// pluginConfig has the fields in which kustomize's built-in plugins take a path.
type pluginConfig struct {
	types.KvPairSources
	Path, TargetFilePath string
	Target               *types.Selector
	Paths                []string
	Replacements         []struct{ Path string }
}

func (r *references) plugins(content []byte) {
	if fault := resourcesFault(&file{Origin: r.from.Origin, Content: content}); fault != nil {
		r.fail(0, "%s", fault.Message)
		return
	}
	configs, _ := parseResources(content)
	for _, config := range configs {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion || config.GetKind() == "HelmChartInflationGenerator" {
			r.fail(0, "%s needs a plugin, and Flux runs none", config.GetKind())
		}
		var fields pluginConfig
		if text, err := config.AsYAML(); err != nil || yaml.Unmarshal(text, &fields) != nil {
			r.fail(0, "the %s %s has a field that is repeated, or of the wrong type", config.GetKind(), config.GetName())
		}
		r.patch(fields.Path, fields.Target)
		r.add(asConfig, fields.TargetFilePath)
		for _, patch := range fields.Paths {
			r.inlineOrPath(asConfig, patch)
		}
		for _, replacement := range fields.Replacements {
			r.add(asConfig, replacement.Path)
		}
		if config.GetKind() == "SecretGenerator" {
			r.secretGenerator(config.GetName(), fields.KvPairSources)
		} else {
			r.configMapGenerator(fields.KvPairSources)
		}
	}
}
