package build

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// kustomizationFiles returns the files in a folder that kustomize would take as its kustomization.
func kustomizationFiles(source files, folder string) []string {
	var found []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if e, err := source.stat(path.Join(folder, name)); err == nil && !e.folder {
			found = append(found, path.Join(folder, name))
		}
	}
	return found
}

// scan lists the resources of a folder that has no kustomization, as Flux does.
// Flux's own scan needs the artifact on disk, and parses files with no limit.
func scan(source files, folder, relative string) ([]string, error) {
	if strings.Count(relative, "/") > maxDepth {
		return nil, tooDeep(strings.TrimPrefix(relative, "./"))
	}
	names, err := source.list(folder)
	if err != nil {
		return nil, err
	}
	var resources []string
	for _, name := range names {
		e, err := source.stat(name)
		if err != nil {
			return nil, err
		}
		resource := relative + "/" + path.Base(name)
		switch {
		case e.folder && len(kustomizationFiles(source, name)) == 0:
			more, err := scan(source, name, resource)
			if err != nil {
				return nil, err
			}
			resources = append(resources, more...)
		case e.folder || path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

// ownKustomization returns a folder's kustomization, or the list of its
// manifests. The content is nil for a folder that has neither.
func ownKustomization(source files, folder entry, name string) (string, file, error) {
	if found := kustomizationFiles(source, name); len(found) > 0 {
		e, err := source.stat(found[0])
		if err != nil {
			return "", file{}, err
		}
		content, err := e.read()
		return found[0], file{origin: e.origin, content: content}, err
	}
	generated := file{origin: folder.origin}
	resources, err := scan(source, name, ".")
	if len(resources) > 0 {
		generated.content, err = yaml.Marshal(types.Kustomization{Resources: resources})
	}
	return path.Join(name, konfig.DefaultKustomizationFileName()), generated, err
}

// applySpec lets Flux's generator add a spec's patches, images and the like to
// a kustomization. The generator reads only from disk, so it gets a folder with that one file.
func applySpec(own file, definition *unstructured.Unstructured) ([]byte, error) {
	folder, err := os.MkdirTemp("", "fluxverify-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if own.content != nil {
		if err := new(cost).addYAML(own.origin, own.content); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(folder, konfig.DefaultKustomizationFileName()), own.content, 0o600); err != nil {
			return nil, err
		}
	}
	generated, _, _, err := kustomize.NewGenerator(folder, *definition).GenerateManifest(folder)
	if err != nil {
		return nil, parseFailure(own, err)
	}
	return generated, nil
}

// withoutMissingComponents does the work of ignoreMissingComponents, for which
// the generator would need the tree.
func withoutMissingComponents(definition *unstructured.Unstructured, spec kustomizationSpec, source files) (*unstructured.Unstructured, error) {
	if !spec.IgnoreMissingComponents {
		return definition, nil
	}
	present := slices.DeleteFunc(slices.Clone(spec.Components), func(component string) bool {
		name := path.Join(within(spec.Path), component)
		if !kustomize.IsLocalRelativePath(component) {
			return false
		} else if !fs.ValidPath(name) {
			return true
		}
		_, err := source.stat(name)
		return errors.Is(err, fs.ErrNotExist)
	})
	definition = definition.DeepCopy()
	unstructured.RemoveNestedField(definition.Object, "spec", "ignoreMissingComponents")
	return definition, unstructured.SetNestedStringSlice(definition.Object, present, "spec", "components")
}
