package remote

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Artifact returns the files and the revision that source-controller would serve for an OCIRepository.
func (c *Client) Artifact(ctx context.Context, repo *sourcev1.OCIRepository) (tree *source.Tree, revision string, err error) {
	layer, revision, err := c.Layer(ctx, repo)
	if err != nil {
		return nil, "", err
	}
	copied := repo.GetLayerOperation() == sourcev1.OCILayerCopy
	key := fmt.Sprintf("%s %t %s", sha256Of(layer), copied, ptr.Deref(repo.Spec.Ignore, ""))
	tree, err = c.artifacts.Do(ctx, key, func() (*source.Tree, error) {
		tree, err := Extract(layer)
		if err != nil || copied {
			return tree, err
		}
		return source.Pack(tree, repo.Spec.Ignore)
	})
	if err != nil {
		return nil, "", fmt.Errorf("%s at %s cannot be read: %w", repo.Spec.URL, revision, err)
	}
	return tree, revision, nil
}

// Extract returns the files of a gzipped tar archive, without its links.
func Extract(layer []byte) (*source.Tree, error) {
	files, err := new(Unpacker).Unpack(layer)
	if err != nil {
		return nil, err
	}
	tree := source.NewTree()
	for _, file := range files {
		if path.IsAbs(file.Name) || slices.Contains(strings.Split(file.Name, "/"), "..") {
			return nil, fmt.Errorf("%q leads out of the archive", file.Name)
		}
		if name := source.Clean(file.Name); !file.Link {
			if err := tree.Put(name, source.NewFile(name, file.Content)); err != nil {
				return nil, err
			}
		}
	}
	return tree, nil
}

// Layer returns the layer that an OCIRepository selects, as it is in the registry, and its revision.
func (c *Client) Layer(ctx context.Context, repo *sourcev1.OCIRepository) (layer []byte, revision string, err error) {
	spec := repo.Spec
	defer func() {
		err = c.judge(err, spec.SecretRef != nil || spec.CertSecretRef != nil || spec.ServiceAccountName != "" || hasProvider(spec.Provider))
	}()
	from, err := parseRepository(spec.URL, spec.Insecure)
	if err != nil {
		return nil, "", err
	}
	identifier, err := c.identifierOf(ctx, from, repo)
	if err != nil {
		return nil, "", err
	}
	var mediaTypes []string
	if mediaType := repo.GetLayerMediaType(); mediaType != "" {
		mediaTypes = []string{mediaType}
	}
	layer, revision, err = c.pullLayer(ctx, from, identifier, mediaTypes...)
	if err == nil && revision != identifier {
		revision = identifier + "@" + revision
	}
	return layer, revision, err
}

func hasProvider(provider string) bool {
	return provider != "" && provider != sourcev1.GenericOCIProvider
}

func parseRepository(address string, insecure bool) (repository, error) {
	var options []name.Option
	if insecure {
		options = append(options, name.Insecure)
	}
	rest, isOCI := strings.CutPrefix(address, sourcev1.OCIRepositoryPrefix)
	repo, err := name.NewRepository(rest, options...)
	if !isOCI || err != nil {
		return repository{}, source.Faultf("%q is not of the form oci://HOST/REPOSITORY, in lower case and without a tag", redact(address))
	}
	return repository{Repository: repo}, nil
}

// validTag lets a digest follow, as Flux passes that on and some registries take it.
var validTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + tagPattern + `(@\w+:\w+)?$`) })

// identifierOf returns the digest or the tag that an OCIRepository asks for.
func (c *Client) identifierOf(ctx context.Context, from repository, repo *sourcev1.OCIRepository) (string, error) {
	ref := cmp.Or(repo.Spec.Reference, &sourcev1.OCIRepositoryRef{})
	switch {
	case ref.Digest != "":
		if _, err := v1.NewHash(ref.Digest); err != nil {
			return "", source.Faultf("%q is not a valid digest", ref.Digest)
		}
		return ref.Digest, nil
	case ref.SemVer != "":
		filter, err := regexp.Compile(ref.SemverFilter)
		if err != nil {
			return "", source.Faultf("semverFilter is not valid: %v", err)
		}
		return c.highestTag(ctx, from, ref.SemVer, func(tag string) string {
			switch {
			case !filter.MatchString(tag):
				return ""
			case repo.GetLayerMediaType() == chartMediaType:
				return versionOf(tag)
			}
			return tag
		})
	case ref.Tag != "" && !validTag().MatchString(ref.Tag):
		return "", source.Faultf("%q is not a valid tag", ref.Tag)
	}
	return cmp.Or(ref.Tag, name.DefaultTag), nil
}

// highestTag returns the tag of the highest version within a range. The version of a tag that does not count is empty.
func (c *Client) highestTag(ctx context.Context, repo repository, within string, version func(tag string) string) (string, error) {
	list, err := c.listTags(ctx, repo)
	if err != nil {
		return "", err
	}
	versions := make([]string, len(list.tags))
	for i, tag := range list.tags {
		versions[i] = version(tag)
	}
	switch i, err := highest(versions, within); {
	case err != nil:
		return "", err
	case i < 0:
		return "", absence{fmt.Sprintf("%s has no version that matches %q", repo.Name(), within), list.anonymous, registryHelp(repo.RegistryStr())}
	default:
		return list.tags[i], nil
	}
}
