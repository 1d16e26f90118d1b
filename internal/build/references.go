package build

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// role is what kustomize does with a file. Of two roles, a file keeps the later.
type role int

const (
	roleData     role = iota // a generator's input, in any format
	roleConfig               // a patch, a schema or other YAML
	rolePlugin               // a plugin's configuration, or a folder of them
	roleResource             // manifests, a base or a component
	roleKustomization
	roleSecretData // the input of a secretGenerator
)

// target is a path that a kustomization names.
type target struct {
	path string
	role role
}

var (
	download    = regexp.MustCompile(`(?i)^(https?:|git::)`)
	credentials = regexp.MustCompile(`(//)[^/]*@|\?.*`)
)

// isRemote reports whether kustomize would download or clone a target.
func isRemote(t target) bool {
	if download.MatchString(t.path) {
		return true
	}
	// Origin is the one public way to kustomize's parser of repository addresses.
	return (t.role == roleResource || t.role == rolePlugin) && new(resource.Origin).Append(t.path).Repo != ""
}

func withoutCredentials(address string) string { return credentials.ReplaceAllString(address, "$1") }

// references gathers the paths that one file names, and measures the YAML that it holds in strings.
type references struct {
	file    string
	cost    *cost
	targets []target
	err     error
}

func (r *references) add(use role, paths ...string) {
	for _, path := range paths {
		if path != "" {
			r.targets = append(r.targets, target{path, use})
		}
	}
}

func (r *references) inline(texts ...string) {
	for _, text := range texts {
		if r.err == nil {
			r.err = r.cost.addYAML(r.file, []byte(text))
		}
	}
}

// inlineOrPath tells the two apart as kustomize does, by whether the text parses.
func (r *references) inlineOrPath(use role, text string) {
	if r.inline(text); r.err != nil {
		return
	}
	if _, err := parseResources([]byte(text)); err != nil {
		if strings.ContainsAny(text, "\n{") {
			// This is no path, and the message for a missing one would quote it.
			r.err = parseFailure(file{origin: r.file, content: []byte(text)}, err)
		}
		r.add(use, text)
	} else if use == rolePlugin {
		var more []target
		more, r.err = pluginTargets(file{origin: r.file, content: []byte(text)}, r.cost)
		r.targets = append(r.targets, more...)
	}
}

func (r *references) generator(use role, sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		if _, path, keyed := strings.Cut(source, "="); keyed {
			source = path
		}
		r.add(use, source)
	}
	r.add(use, sources.EnvSources...)
}

// targetsOf returns all that a kustomization has kustomize load.
func targetsOf(origin string, k types.Kustomization, use role, total *cost) ([]target, error) {
	if len(k.HelmCharts) > 0 || len(k.HelmChartInflationGenerator) > 0 {
		return nil, failure(origin, "helmCharts needs a plugin, and Flux runs none")
	}
	if use == rolePlugin && !reflect.DeepEqual(k, types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}) {
		// It could put any address into a configuration that was checked already.
		return nil, Gap{File: origin, Message: "a kustomization that edits the configuration of plugins is not built"}
	}
	r := references{file: origin, cost: total}
	r.add(use, slices.Concat(k.Resources, k.Components)...)
	r.add(roleConfig, slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})...)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Deprecated, and Flux still builds it.
		r.add(roleConfig, patch.Path)
		r.inline(patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, and Flux still builds it.
		r.inlineOrPath(roleConfig, string(patch))
	}
	for _, replacement := range k.Replacements {
		r.add(roleConfig, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		r.generator(roleData, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		r.generator(roleSecretData, generator.KvPairSources)
	}
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		r.inlineOrPath(rolePlugin, plugin)
	}
	return r.targets, r.err
}

// pluginConfig has the fields in which kustomize's built-in plugins take a path or YAML.
type pluginConfig struct {
	types.KvPairSources
	Path, TargetFilePath   string
	Patch, Patches, JSONOp string
	Paths                  []string
	Replacements           []struct{ Path string }
}

func pluginTargets(f file, total *cost) ([]target, error) {
	configs, err := parseResources(f.content)
	if err != nil {
		return nil, parseFailure(f, err)
	}
	r := references{file: f.origin, cost: total}
	for _, config := range configs {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion || config.GetKind() == "HelmChartInflationGenerator" {
			return nil, failure(f.origin, "%s needs a plugin, and Flux runs none", config.GetKind())
		}
		var fields pluginConfig
		content, err := config.AsYAML()
		if err == nil {
			err = yaml.Unmarshal(content, &fields)
		}
		if err != nil {
			return nil, parseFailure(f, err)
		}
		r.add(roleConfig, fields.Path, fields.TargetFilePath)
		r.inline(fields.Patch, fields.Patches, fields.JSONOp)
		for _, patch := range fields.Paths {
			r.inlineOrPath(roleConfig, patch)
		}
		for _, replacement := range fields.Replacements {
			r.add(roleConfig, replacement.Path)
		}
		if config.GetKind() == "SecretGenerator" {
			r.generator(roleSecretData, fields.KvPairSources)
		} else {
			r.generator(roleData, fields.KvPairSources)
		}
	}
	return r.targets, r.err
}

func parseResources(content []byte) (resources []*resource.Resource, err error) {
	defer recoverAs(&err)
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(content)
}

// recoverAs turns a panic into an error, as Flux does: kustomize panics on some invalid input.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("kustomize panicked: %v", cause)
	}
}
