package chart

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// valuesFiles is what takes the place of a chart's values.yaml.
type valuesFiles struct {
	Paths         []string
	IgnoreMissing bool
}

func valuesFilesOf(chart *sourcev1.HelmChart) valuesFiles {
	paths := chart.GetValuesFiles()
	if len(paths) == 0 || len(paths) == 1 && path.Clean(paths[0]) == valuesFile {
		return valuesFiles{}
	}
	return valuesFiles{paths, chart.Spec.IgnoreMissingValuesFiles}
}

// replaceValues merges the files in order. read returns fs.ErrNotExist for one that is missing.
func (d *draft) replaceValues(files valuesFiles, read func(name string) (map[string]any, error)) error {
	merged := map[string]any{}
	for _, name := range files.Paths {
		switch values, err := read(name); {
		case err == nil:
			merged = loader.MergeMaps(merged, values)
		case !errors.Is(err, fs.ErrNotExist):
			return within("values file "+name, err)
		case !files.IgnoreMissing:
			return source.Faultf("there is no values file %s", name)
		}
	}
	own, exists := d.files[valuesFile]
	if !exists {
		return source.Faultf("it has no %s for valuesFiles to replace", valuesFile)
	}
	content, err := yaml.Marshal(merged)
	d.add(valuesFile, own.origin, content)
	return err
}

// valuesInChart finds a file among those to which Helm gives no other meaning.
func (d *draft) valuesInChart(name string) (map[string]any, error) {
	name = path.Clean(name)
	content, exists := d.content(name)
	switch {
	case name == valuesFile:
		values, err := loader.LoadValues(bytes.NewReader(content))
		if err != nil {
			return nil, source.Fault{Message: err.Error()}
		}
		return values, nil
	case !exists, strings.HasPrefix(name, "templates/"), strings.HasPrefix(name, chartsFolder), slices.Contains([]string{chartFile, "Chart.lock", schemaFile}, name):
		return nil, fs.ErrNotExist
	}
	return parseValues(content)
}

// valuesInTree finds a file from the root of the source.
func valuesInTree(tree *source.Tree) func(name string) (map[string]any, error) {
	return func(name string) (map[string]any, error) {
		name = source.Clean(name)
		if e, err := tree.Stat(name); err == nil && e.Folder {
			return nil, source.Faultf("it is a folder")
		}
		content, err := tree.ReadFile(name)
		if err != nil {
			return nil, err
		}
		return parseValues(content)
	}
}

func parseValues(content []byte) (values map[string]any, err error) {
	if err := yaml.Unmarshal(content, &values); err != nil {
		return nil, source.Fault{Message: err.Error()}
	}
	return values, nil
}
