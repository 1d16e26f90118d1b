package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// maxFileSize is source-controller's limit for a file in a chart's folder, unless a flag raises it.
const maxFileSize = 5 << 20

// FromTree returns the chart of a HelmChart whose source is a GitRepository or a Bucket. Of repos, those
// in the HelmChart's namespace say how the repositories of its dependencies are reached.
func (l *Loader) FromTree(ctx context.Context, tree *source.Tree, revision string, chart *sourcev1.HelmChart, repos []*sourcev1.HelmRepository) (*source.Chart, error) {
	if path.IsAbs(chart.Spec.Chart) {
		return nil, source.Faultf("the path of the chart, %s, must be relative", chart.Spec.Chart)
	}
	name := source.Clean(chart.Spec.Chart)
	values, suffix := valuesFilesOf(chart), suffixOf(chart, revision)
	deps := dependencies{remote: l.remote, tree: tree, folder: name}
	inputs := []any{values, suffix}
	for _, repo := range repos {
		if repo.Namespace == chart.Namespace {
			deps.repos, inputs = append(deps.repos, repo), append(inputs, repo.Spec)
		}
	}
	for _, input := range Inputs(tree, chart) {
		inputs = append(inputs, stateOf(tree, input))
	}
	return l.load(ctx, "chart "+name, inputs, func(d *draft) error {
		isFolder, err := d.readPath(tree, name)
		if err == nil && len(values.Paths) > 0 {
			err = d.replaceValues(values, valuesInTree(tree))
		}
		if err == nil && isFolder {
			err = deps.addMissing(ctx, d)
		}
		if err != nil || !isFolder && suffix == "" {
			return err
		}
		return d.repackage(d.metadata.Version, suffix)
	})
}

// Inputs returns the sorted names of the folders and files in a tree that FromTree rests on, whether they are there or not.
func Inputs(tree *source.Tree, chart *sourcev1.HelmChart) []string {
	folder := source.Clean(chart.Spec.Chart)
	inputs := []string{folder}
	for _, name := range valuesFilesOf(chart).Paths {
		inputs = append(inputs, source.Clean(name))
	}
	// A chart that cannot be read fails for what is in its own folder.
	content := func(name string) ([]byte, bool) {
		content, err := tree.ReadFile(path.Join(folder, name))
		return content, err == nil
	}
	if metadata, err := readMetadata(content); err == nil {
		// .helmignore may hide the lock, so both lists count.
		locked, _ := required(metadata, content)
		for _, dependency := range slices.Concat(metadata.Dependencies, locked) {
			if name, isLocal := localPath(folder, dependency); isLocal && !source.Within(folder, name) {
				inputs = append(inputs, name)
			}
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// stateOf differs for two trees if anything that can be read at or within a name does.
func stateOf(tree *source.Tree, name string) string {
	e, err := tree.Stat(name)
	return fmt.Sprintf("%q %v %s", e.Origin, err, tree.Digest(name))
}

// readPath reads a chart's folder or its archive.
func (d *draft) readPath(tree *source.Tree, name string) (isFolder bool, err error) {
	e, err := tree.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, source.Faultf("it is not in the source")
	case err != nil:
		return false, err
	case e.Folder:
		err = d.readFolder(tree, name)
	default:
		var archive []byte
		if archive, err = tree.ReadFile(name); err == nil {
			err = d.readArchive(archive, e.Origin)
		}
	}
	if _, damaged := errors.AsType[damage](err); damaged {
		err = source.Fault{Message: err.Error()}
	}
	return e.Folder, err
}

func (d *draft) readFolder(tree *source.Tree, folder string) error {
	text, err := tree.ReadFile(path.Join(folder, ignore.HelmIgnore))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return source.Faultf("%s is not valid: %v", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	for queue := tree.List(folder); len(queue) > 0; queue = queue[1:] {
		member := queue[0]
		name := strings.TrimPrefix(member, folder+"/")
		e, err := tree.Stat(member)
		switch {
		case rules.Ignore(name, fileInfo{e}):
		case err != nil:
			return err
		case e.Folder:
			queue = append(queue, tree.List(member)...)
		case e.Size > maxFileSize:
			return fmt.Errorf("%s is over the limit of %d MiB, which source-controller too has by default", e.Origin, maxFileSize>>20)
		default:
			content, err := d.read(tree, member, e)
			if err != nil {
				return err
			}
			d.add(name, e.Origin, content)
		}
	}
	return d.complete()
}

// fileInfo shows an entry to the rules of .helmignore.
type fileInfo struct{ entry source.Entry }

func (f fileInfo) Name() string     { return path.Base(f.entry.Origin) }
func (f fileInfo) Size() int64      { return f.entry.Size }
func (f fileInfo) IsDir() bool      { return f.entry.Folder }
func (fileInfo) Mode() fs.FileMode  { return 0 }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) Sys() any           { return nil }
