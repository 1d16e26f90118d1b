// Package chart makes of a chart's source what source-controller and helm-controller make of it.
package chart

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Loader returns the same chart for the same inputs, which must not be changed. It is safe for concurrent use.
type Loader struct {
	remote *remote.Client
	charts once.Map[string, *source.Chart]
	// contents has one entry for each digest, as most files of a chart are also in its next version or in other charts.
	contents sync.Map
}

// NewLoader returns a loader that fetches through a client.
func NewLoader(client *remote.Client) *Loader { return &Loader{remote: client} }

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-a-z0-9]+/?\.?)+$`) })

// FromRepository returns the chart of a HelmChart whose source is a HelmRepository.
func (l *Loader) FromRepository(ctx context.Context, repo *sourcev1.HelmRepository, chart *sourcev1.HelmChart) (*source.Chart, error) {
	name := chart.Spec.Chart
	if !validName().MatchString(name) {
		return nil, source.Faultf("%q is not a valid name of a chart, which has lower-case letters and digits, with dashes, slashes or periods between them", name)
	}
	archive, version, err := l.remote.Chart(ctx, repo, name, chart.Spec.Version)
	if err != nil {
		return nil, err
	}
	values, suffix := valuesFilesOf(chart), suffixOf(chart, "")
	return l.load(ctx, fmt.Sprintf("chart %s %s", name, version), []any{digestOf(archive), values, suffix}, func(d *draft) error {
		if err := d.readArchive(archive, ""); err != nil || len(values.Paths) == 0 {
			return err
		}
		if err := d.replaceValues(values, d.valuesInChart); err != nil {
			return err
		}
		return d.repackage(version, suffix)
	})
}

// FromOCIRepository returns the chart that a chartRef finds in an OCIRepository. trackDigest is off under DisableChartDigestTracking.
func (l *Loader) FromOCIRepository(ctx context.Context, repo *sourcev1.OCIRepository, trackDigest bool) (*source.Chart, error) {
	if repo.GetLayerOperation() != sourcev1.OCILayerCopy {
		tree, revision, err := l.remote.Artifact(ctx, repo)
		if err != nil {
			return nil, err
		}
		return l.fromArtifact(ctx, "the chart in "+repo.Spec.URL, tree, revision, trackDigest)
	}
	layer, revision, err := l.remote.Layer(ctx, repo)
	if err != nil {
		return nil, err
	}
	return l.load(ctx, "the chart in "+repo.Spec.URL, []any{digestOf(layer), revision, trackDigest}, func(d *draft) error {
		if err := d.readArchive(layer, ""); err != nil {
			return err
		}
		return d.followRevision(revision, trackDigest)
	})
}

// FromArtifact returns the chart that a chartRef finds in an ExternalArtifact, which has it in a folder.
func (l *Loader) FromArtifact(tree *source.Tree, revision string, trackDigest bool) (*source.Chart, error) {
	return l.fromArtifact(context.Background(), "the chart in the artifact", tree, revision, trackDigest)
}

func (l *Loader) fromArtifact(ctx context.Context, what string, tree *source.Tree, revision string, trackDigest bool) (*source.Chart, error) {
	return l.load(ctx, what, []any{stateOf(tree, "."), revision, trackDigest}, func(d *draft) error {
		if err := d.readArtifact(tree); err != nil {
			return err
		}
		return d.followRevision(revision, trackDigest)
	})
}

// load builds a chart once for its inputs. what names it in errors.
func (l *Loader) load(ctx context.Context, what string, inputs []any, build func(*draft) error) (*source.Chart, error) {
	key, err := json.Marshal(append(inputs, what))
	if err != nil {
		return nil, err
	}
	return l.charts.Do(ctx, digestOf(key), func() (*source.Chart, error) {
		d := newDraft(new(remote.Unpacker))
		if err := build(d); err != nil {
			return nil, within(what, err)
		}
		tree := source.NewTree()
		for name, f := range d.files {
			e := source.NewFile(f.origin, f.content)
			shared, _ := l.contents.LoadOrStore(e.Digest, e)
			e.Read = shared.(source.Entry).Read
			if err := tree.Put(name, e); err != nil {
				return nil, within(what, err)
			}
		}
		return &source.Chart{Name: d.metadata.Name, Version: d.metadata.Version, Digest: tree.Digest("."), Files: tree}, nil
	})
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// suffixOf returns the build metadata that source-controller gives a version, so that what else has changed causes an upgrade.
func suffixOf(chart *sourcev1.HelmChart, revision string) string {
	var parts []string
	if chart.Spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision && revision != "" {
		parts = append(parts, fmt.Sprintf("%.12s", revision[strings.LastIndexAny(revision, ":/")+1:]))
	}
	if len(valuesFilesOf(chart).Paths) > 0 {
		parts = append(parts, strconv.FormatInt(max(chart.Generation, 1), 10))
	}
	return strings.Join(parts, ".")
}

func withSuffix(version, suffix string) (string, error) {
	if suffix == "" {
		return version, nil
	}
	parsed, err := semver.NewVersion(version)
	if err == nil {
		*parsed, err = parsed.SetMetadata(suffix)
	}
	if err != nil {
		return "", source.Faultf("its version %s cannot take the suffix +%s: %v", version, suffix, err)
	}
	return parsed.String(), nil
}

// followRevision does what helm-controller does with a revision that has a digest, which it does not trust a tag without.
func (d *draft) followRevision(revision string, trackDigest bool) error {
	if !strings.Contains(revision, ":") {
		return nil
	}
	digest := revision
	tag, after, _ := strings.Cut(revision, "@")
	if tagged, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
		if own, err := semver.NewVersion(d.metadata.Version); err != nil || !tagged.Equal(own) {
			return source.Faultf("its version is %s, which does not match the tag %s", d.metadata.Version, tag)
		}
		digest = after
	}
	_, digits, _ := strings.Cut(digest, ":")
	if len(digits) < 12 || strings.Contains(digits, ":") {
		return source.Faultf("helm-controller finds no single digest in the revision %s", revision)
	}
	version, err := withSuffix(d.metadata.Version, digits[:12])
	if err == nil && trackDigest {
		d.metadata.Version = version
	}
	return err
}
