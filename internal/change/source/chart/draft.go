package chart

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
)

// The files that Helm gives a meaning.
const (
	chartFile    = "Chart.yaml"
	valuesFile   = "values.yaml"
	schemaFile   = "values.schema.json"
	chartsFolder = "charts/"
)

// draft is a chart that is being built.
type draft struct {
	files    map[string]file
	metadata *helmchart.Metadata
	// unpacker is shared with the chart's dependencies, so that the limit is one for all.
	unpacker *remote.Unpacker
}

type file struct {
	origin  string
	content []byte
}

func newDraft(unpacker *remote.Unpacker) *draft {
	return &draft{files: map[string]file{}, unpacker: unpacker}
}

func (d *draft) add(name, origin string, content []byte) {
	d.files[name] = file{origin, bytes.TrimPrefix(content, []byte("\xef\xbb\xbf"))}
}

// damage is an archive that cannot be read. It is a fault only in Git, where Flux is sure to get the same bytes.
type damage struct{ error }

// within says where an error is from, and keeps its sort.
func within(what string, err error) error {
	if _, isFault := errors.AsType[source.Fault](err); isFault {
		return source.Faultf("%s: %v", what, err)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// readArchive reads a packaged chart. Its files have the archive's origin, or their own names if it has none.
func (d *draft) readArchive(archive []byte, origin string) error {
	if err := d.unpack(archive, "", origin); err != nil {
		return err
	}
	return d.complete()
}

func (d *draft) unpack(archive []byte, folder, origin string) error {
	members, err := d.unpacker.Unpack(archive)
	if errors.Is(err, remote.ErrTooLarge) {
		return err
	} else if err != nil {
		return damage{err}
	}
	for _, member := range members {
		name, err := nameInChart(member.Name)
		if err != nil {
			return damage{err}
		}
		d.add(folder+name, cmp.Or(origin, folder+name), member.Content)
	}
	return nil
}

// nameInChart drops the first folder of a name in an archive, whatever it is called, as Helm does.
func nameInChart(member string) (string, error) {
	top, name, _ := strings.Cut(strings.ReplaceAll(member, `\`, "/"), "/")
	switch name = path.Clean(name); {
	case name == "." || top == chartFile:
		return "", fmt.Errorf("%q is at the top, where Helm wants only the chart's folder", member)
	case path.IsAbs(name) || strings.HasPrefix(name, "..") || strings.HasPrefix(name[1:], ":/"):
		return "", fmt.Errorf("%q leads out of the chart", member)
	}
	return name, nil
}

// readArtifact reads the files of an artifact as Helm reads its archive.
func (d *draft) readArtifact(tree *source.Tree) error {
	for member, e := range tree.Walk(".") {
		if e.Folder && e.Err == nil {
			continue
		}
		content, err := d.read(tree, member, e)
		if err != nil {
			return err
		}
		name, err := nameInChart(member)
		if err != nil {
			return source.Fault{Message: err.Error()}
		}
		d.add(name, e.Origin, content)
	}
	return d.complete()
}

// read returns a file of a tree, which counts toward the size of the chart.
func (d *draft) read(tree *source.Tree, name string, e source.Entry) ([]byte, error) {
	if err := d.unpacker.Count(e.Size); err != nil {
		return nil, err
	}
	return tree.ReadFile(name)
}

// complete follows the reading of a chart's files.
func (d *draft) complete() (err error) {
	if d.metadata, err = readMetadata(d.content); err != nil {
		return err
	}
	return d.unpackSubcharts()
}

func (d *draft) content(name string) ([]byte, bool) {
	f, exists := d.files[name]
	return f.content, exists
}

func readMetadata(content func(name string) ([]byte, bool)) (*helmchart.Metadata, error) {
	if _, exists := content(chartFile); !exists {
		return nil, source.Faultf("it has no %s", chartFile)
	}
	metadata := &helmchart.Metadata{}
	for _, name := range []string{chartFile, "requirements.yaml"} {
		text, _ := content(name)
		if err := yaml.Unmarshal(text, metadata); err != nil {
			return nil, source.Faultf("%s cannot be read: %v", name, err)
		}
	}
	if metadata.APIVersion == "" {
		metadata.APIVersion = helmchart.APIVersionV1
	}
	if err := metadata.Validate(); err != nil {
		return nil, source.Faultf("%s is not valid: %s", chartFile, strings.TrimPrefix(err.Error(), "validation: "))
	}
	return metadata, nil
}

// subcharts returns the sorted names of what Helm takes for charts in a folder.
func (d *draft) subcharts(folder string) []string {
	names := map[string]bool{}
	for name := range d.files {
		if rest, inside := strings.CutPrefix(name, folder); inside && path.Ext(name) != ".prov" && strings.IndexAny(rest, "_.") != 0 {
			first, _, _ := strings.Cut(rest, "/")
			names[folder+first] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

const maxSubcharts = 1_000

// unpackSubcharts turns packaged subcharts into folders. Helm would unpack them with no limit on them all.
func (d *draft) unpackSubcharts() error {
	queue := d.subcharts(chartsFolder)
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		if len(queue) > maxSubcharts || strings.Count(name, "/") > source.MaxDepth {
			return fmt.Errorf("its subcharts are over the limit of %d, or nested over %d deep", maxSubcharts, source.MaxDepth/2)
		}
		if packaged, isFile := d.files[name]; isFile && path.Ext(name) == ".tgz" {
			delete(d.files, name)
			name = d.freeFolder(strings.TrimSuffix(name, ".tgz"))
			if err := d.unpack(packaged.content, name+"/", packaged.origin); err != nil {
				return within(queue[i], err)
			}
		}
		queue = append(queue, d.subcharts(name+"/"+chartsFolder)...)
	}
	return nil
}

// freeFolder returns a name for a subchart's folder. It has no meaning to Helm, unless it looks like a file's.
func (d *draft) freeFolder(wanted string) string {
	taken := d.subcharts(path.Dir(wanted) + "/")
	for slices.Contains(taken, wanted) || path.Ext(wanted) == ".tgz" {
		wanted += "-"
	}
	return wanted
}

// repackage is source-controller saving a chart anew, under a version with a suffix.
func (d *draft) repackage(version, suffix string) (err error) {
	if schema, exists := d.content(schemaFile); exists && !json.Valid(schema) {
		return source.Faultf("%s is not valid JSON", schemaFile)
	}
	d.metadata.Version, err = withSuffix(version, suffix)
	return err
}
