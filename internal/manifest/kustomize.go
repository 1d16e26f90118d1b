package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var (
	// remote matches what kustomize would download or clone, with a generator's KEY= before it.
	remote       = regexp.MustCompile(`(?i)^(?:[^=\s]*=)?(?:git::)?(?:(?:https?|ssh|file)://|[a-z][a-z0-9-]*@|github\.com[/:])`)
	pluginConfig = regexp.MustCompile(`apiVersion["']?:\s*["']?builtin\b`)

	// pathFields name files or bases, in a kustomization or in a built-in plugin's configuration.
	pathFields = []string{
		"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
		"patchesStrategicMerge", "patches", "path", "paths", "files", "envs", "env", "targetFilePath",
	}
	// inlineFields can hold YAML in a string.
	inlineFields = []string{"patch", "patches", "patchesStrategicMerge", "jsonOp", "generators", "transformers", "validators"}
)

func isKustomizationFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// build does what kubectl kustomize does, from local files only.
func build(folder string) ([]byte, error) {
	if remote.MatchString(folder) {
		return nil, errors.New("only local folders are built; clone it first")
	}
	// kustomize's own words for this bury the reason.
	if _, err := os.Stat(folder); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	files := &guardedFiles{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(options).Run(files, folder)
	if err = cmp.Or(files.refusal, err); err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// guardedFiles checks each file before kustomize sees it, because kustomize has
// neither limits nor a switch for remote bases.
type guardedFiles struct {
	filesys.FileSystem
	budget
	// refusal is kept because kustomize reports a file it cannot read as missing.
	refusal error
}

func (g *guardedFiles) ReadFile(path string) ([]byte, error) {
	if g.refusal != nil {
		return nil, g.refusal
	}
	if g.IsDir(path) {
		return g.FileSystem.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := g.read(file)
	if err == nil {
		err = g.checkReferences(content, isKustomizationFile(path))
	}
	// A generator's file can be anything. If it was meant as YAML, kustomize will say so.
	if err != nil && (isKustomizationFile(path) || !errors.Is(err, errNotYAML)) {
		g.refusal = fmt.Errorf("%s: %w", path, err)
		return nil, g.refusal
	}
	return g.FileSystem.ReadFile(path)
}

// checkReferences looks at the documents that tell kustomize what else to read.
func (g *guardedFiles) checkReferences(content []byte, isKustomization bool) error {
	if !isKustomization && !pluginConfig.Match(content) {
		return nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", errNotYAML, err)
		}
		if err := g.checkField("", &document); err != nil {
			return err
		}
	}
}

func (g *guardedFiles) checkField(name string, node *yaml.Node) error {
	// Kustomize matches field names in any case.
	named := func(field string) bool { return strings.EqualFold(field, name) }
	switch node = cmp.Or(node.Alias, node); {
	case slices.ContainsFunc(pathFields, named) && remote.MatchString(node.Value):
		return fmt.Errorf("%s is remote, and only local files are read; pipe kubectl kustomize into -f - instead", node.Value)
	case slices.ContainsFunc(inlineFields, named) && node.Kind == yaml.ScalarNode:
		if err := g.admit([]byte(node.Value)); err != nil && !errors.Is(err, errNotYAML) {
			return err
		}
		return g.checkReferences([]byte(node.Value), false)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			name = cmp.Or(child.Alias, child).Value
		} else if err := g.checkField(name, child); err != nil {
			return err
		}
	}
	return nil
}
