package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"golang.org/x/sync/errgroup"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
)

// maxDependencies is the limit of those that are fetched for one chart.
const maxDependencies = 100

// dependencies finds what the chart in a folder of a tree lacks. As in Flux, their own dependencies are not looked for.
type dependencies struct {
	remote *remote.Client
	tree   *source.Tree
	folder string
	repos  []*sourcev1.HelmRepository
}

// required returns the dependencies of a chart's lock, or else of its metadata.
func required(metadata *helmchart.Metadata, content func(name string) ([]byte, bool)) ([]*helmchart.Dependency, error) {
	for _, name := range []string{"requirements.lock", "Chart.lock"} {
		text, exists := content(name)
		if !exists {
			continue
		}
		lock := &helmchart.Lock{}
		if err := yaml.Unmarshal(text, &lock); err != nil {
			return nil, source.Faultf("%s cannot be read: %v", name, err)
		}
		if lock == nil {
			break
		}
		if slices.Contains(lock.Dependencies, nil) {
			return nil, source.Faultf("%s has an empty dependency", name)
		}
		return lock.Dependencies, nil
	}
	return metadata.Dependencies, nil
}

// missing returns the dependencies that source-controller would add, by their aliases or names.
func (d *draft) missing() (map[string]*helmchart.Dependency, error) {
	wanted, err := required(d.metadata, d.content)
	if err != nil {
		return nil, err
	}
	var present []string
	for _, folder := range d.subcharts(chartsFolder) {
		metadata, err := readMetadata(func(name string) ([]byte, bool) { return d.content(folder + "/" + name) })
		if err != nil {
			return nil, within(folder, err)
		}
		present = append(present, metadata.Name)
	}
	missing := map[string]*helmchart.Dependency{}
	for _, dependency := range wanted {
		// If the counts are equal, source-controller looks no further.
		if name := cmp.Or(dependency.Alias, dependency.Name); len(present) != len(wanted) && !slices.Contains(present, name) {
			missing[name] = dependency
		}
	}
	return missing, nil
}

func (s dependencies) addMissing(ctx context.Context, d *draft) error {
	missing, err := d.missing()
	if err != nil {
		return err
	}
	if len(missing) > maxDependencies {
		return fmt.Errorf("its dependencies are over the limit of %d", maxDependencies)
	}
	names := slices.Sorted(maps.Keys(missing))
	archives, errs := make([][]byte, len(names)), make([]error, len(names))
	var fetches errgroup.Group
	fetches.SetLimit(8)
	for i, name := range names {
		if _, isLocal := localPath(s.folder, missing[name]); !isLocal {
			fetches.Go(func() error {
				archives[i], errs[i] = s.fetch(ctx, missing[name])
				return nil
			})
		}
	}
	_ = fetches.Wait()
	var unknown error
	for i, name := range names {
		if errs[i] == nil {
			errs[i] = s.add(d, missing[name], archives[i])
		}
		// One fault is enough for Flux to fail, whatever the others are.
		if _, isFault := errors.AsType[source.Fault](errs[i]); isFault {
			return within("dependency "+name, errs[i])
		} else if errs[i] != nil && unknown == nil {
			unknown = within("dependency "+name, errs[i])
		}
	}
	return unknown
}

// localPath returns where in the tree a dependency is, if it is not in a repository.
func localPath(folder string, dependency *helmchart.Dependency) (name string, isLocal bool) {
	if dependency.Repository == "" {
		return source.Clean(folder + "/" + chartsFolder + dependency.Name), true
	}
	if u, err := url.Parse(dependency.Repository); err == nil && strings.HasPrefix(dependency.Repository, "file://") {
		return source.Clean(path.Join(folder, u.Host, u.Path)), true
	}
	return "", false
}

func (s dependencies) fetch(ctx context.Context, dependency *helmchart.Dependency) ([]byte, error) {
	repo := &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: strings.TrimRight(dependency.Repository, "/")}}
	if i := slices.IndexFunc(s.repos, func(r *sourcev1.HelmRepository) bool { return strings.TrimRight(r.Spec.URL, "/") == repo.Spec.URL }); i >= 0 {
		repo.Spec = s.repos[i].Spec
	}
	switch scheme, _, _ := strings.Cut(repo.Spec.URL, "://"); scheme {
	case "oci":
		repo.Spec.Type = sourcev1.HelmRepositoryTypeOCI
	case "http", "https":
		repo.Spec.Type = sourcev1.HelmRepositoryTypeDefault
	default:
		return nil, source.Faultf("Flux takes a repository only by an http, https, oci or file URL, and not as %q", scheme)
	}
	archive, _, err := s.remote.Chart(ctx, repo, dependency.Name, dependency.Version)
	return archive, err
}

// add puts a dependency into a chart, from the tree or else from the archive that was fetched for it.
func (s dependencies) add(d *draft, dependency *helmchart.Dependency, archive []byte) error {
	sub := newDraft(d.unpacker)
	if name, isLocal := localPath(s.folder, dependency); isLocal {
		if err := sub.readLocal(s.tree, name, dependency.Version); err != nil {
			return within(name, err)
		}
	} else if err := sub.readArchive(archive, ""); err != nil {
		return err
	}
	if dependency.Alias != "" {
		sub.metadata.Name = dependency.Alias
		content, err := yaml.Marshal(sub.metadata)
		if err != nil {
			return err
		}
		sub.add(chartFile, sub.files[chartFile].origin, content)
	}
	folder := d.freeFolder(chartsFolder + path.Base(sub.metadata.Name))
	for name, f := range sub.files {
		if archive != nil {
			f.origin = folder + "/" + f.origin
		}
		d.files[folder+"/"+name] = f
	}
	return nil
}

func (d *draft) readLocal(tree *source.Tree, name, versions string) error {
	if _, err := d.readPath(tree, name); err != nil {
		return err
	}
	constraint, err := semver.NewConstraint(versions)
	if err != nil {
		return source.Faultf("%q is neither a version nor a range of versions", versions)
	}
	if version, err := semver.NewVersion(d.metadata.Version); err != nil || !constraint.Check(version) {
		return source.Faultf("its version is %s, which does not match %q", d.metadata.Version, versions)
	}
	return nil
}
