package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// The media types of a chart's layer.
const (
	chartMediaType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartMediaType = "application/tar+gzip"
)

// Chart returns the archive that source-controller would take from a HelmRepository for a version or a range, and the version that it chose.
func (c *Client) Chart(ctx context.Context, repo *sourcev1.HelmRepository, name, within string) (archive []byte, version string, err error) {
	spec := repo.Spec
	switch {
	case spec.Type == sourcev1.HelmRepositoryTypeOCI:
		archive, version, err = c.chartInRegistry(ctx, spec, name, within)
	case strings.HasPrefix(spec.URL, sourcev1.OCIRepositoryPrefix):
		err = source.Faultf("the HelmRepository of %s needs type: oci", redact(spec.URL))
	default:
		archive, version, err = c.chartInIndex(ctx, spec.URL, name, within)
	}
	return archive, version, c.judge(err, spec.SecretRef != nil || spec.CertSecretRef != nil || hasProvider(spec.Provider))
}

func (c *Client) chartInRegistry(ctx context.Context, spec sourcev1.HelmRepositorySpec, name, within string) ([]byte, string, error) {
	repo, err := parseRepository(strings.TrimRight(spec.URL, "/")+"/"+strings.TrimRight(name, "/"), spec.Insecure)
	if err != nil {
		return nil, "", err
	}
	repo.needsTLS = !spec.Insecure
	tag := tagOf(within)
	if _, exact := parseVersion(within); !exact {
		tag, err = c.highestTag(ctx, repo, within, func(tag string) string {
			if _, err := semver.StrictNewVersion(versionOf(tag)); err != nil {
				return "" // Helm lists no others, such as one that starts with v.
			}
			return versionOf(tag)
		})
		if err != nil {
			return nil, "", err
		}
	}
	archive, _, err := c.pullLayer(ctx, repo, tag, chartMediaType, legacyChartMediaType)
	return archive, versionOf(tag), err
}

func (c *Client) chartInIndex(ctx context.Context, address, name, within string) ([]byte, string, error) {
	base, err := parseHTTP(address)
	if err != nil {
		return nil, "", source.Fault{Message: err.Error()}
	}
	shown := redact(address)
	logins, unread := c.repositoryLogins()
	d := download{
		url: base.JoinPath("index.yaml"), form: "index", read: splitIndex, limit: maxIndexSize, login: loginFor(logins, base),
		help: fmt.Sprintf("log in with `helm repo add NAME %s --username USER`, or pass --fetch=false to go without it", shown),
	}
	if unread != nil {
		d.help = fmt.Sprintf("%v, so %s", unread, d.help)
	}
	index, err := c.indexes.Do(ctx, d.question(), func() (*index, error) {
		split, err := c.fetch(ctx, d)
		if err != nil {
			return nil, err
		}
		return openIndex(split)
	})
	if err != nil {
		return nil, "", err
	}
	entries, err := index.entriesOf(ctx, name)
	if err != nil {
		return nil, "", fmt.Errorf("the index of %s cannot be read: %w", shown, err)
	}
	absent := absence{fmt.Sprintf("%s has no chart %s", shown, name), d.login.isAnonymous(), d.help}
	if len(entries) == 0 {
		return nil, "", absent
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	i := slices.Index(versions, within)
	if i < 0 {
		if i, err = highest(versions, within); err != nil {
			return nil, "", err
		}
	}
	if i < 0 {
		absent.message = fmt.Sprintf("%s has no version of %s that matches %q", shown, name, within)
		if latest, _ := highest(versions, ""); latest >= 0 {
			absent.message += fmt.Sprintf(" (its latest is %s)", versions[latest])
		}
		return nil, "", absent
	}
	entry := entries[i]
	if d.url, err = entry.location(base); err != nil {
		absent.message = fmt.Sprintf("%s has no archive of %s %s that Flux can fetch (%v)", shown, name, entry.Version, err)
		return nil, "", absent
	}
	// Flux does not hold an archive to the digest in the index, so that only spares a request.
	d.form, d.limit, d.packed, d.sha256 = "archive", MaxArchiveSize, true, strings.TrimPrefix(entry.Digest, "sha256:")
	archive, err := c.file(ctx, d)
	return archive, entry.Version, err
}

// location resolves an entry's address as Helm does.
func (e indexEntry) location(repository *url.URL) (*url.URL, error) {
	if len(e.URLs) == 0 {
		return nil, errors.New("the index gives no address")
	}
	if ref, err := url.Parse(e.URLs[0]); err == nil && !ref.IsAbs() {
		resolved := repository.JoinPath("/").ResolveReference(ref)
		resolved.RawQuery = repository.RawQuery
		return resolved, nil
	}
	return parseHTTP(e.URLs[0])
}
