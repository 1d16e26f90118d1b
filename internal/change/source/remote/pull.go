package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

const (
	maxTags     = 200_000
	maxTagPages = 2_000
)

type manifestKey struct {
	repository repository
	// identifier is a tag or a digest.
	identifier string
	// mustAsk is for a digest that the cache may have, when the question is whether the registry still does.
	mustAsk bool
}

func (k manifestKey) reference() (ref name.Reference, pinned bool) {
	if _, err := v1.NewHash(k.identifier); err == nil {
		return k.repository.Digest(k.identifier), true
	}
	return k.repository.Tag(k.identifier), false
}

func (c *Client) manifest(ctx context.Context, key manifestKey) ([]byte, error) {
	return c.registries.manifests.Do(ctx, key, func() ([]byte, error) {
		ref, pinned := key.reference()
		question := "manifest " + ref.Name()
		last, cached := c.cache.load(question)
		cached = cached && (!pinned || hasDigest(last.Content, key.identifier))
		if cached && (c.disabled || pinned && !key.mustAsk) {
			return last.Content, nil
		}
		if c.disabled {
			return nil, notCached(ref.Name())
		}
		c.report("%s", ref.Name())
		content := last.Content
		_, err := c.ask(ctx, key.repository, strings.TrimPrefix(ref.Name(), key.repository.RegistryStr()+"/"), func(options ...remote.Option) error {
			// HEAD counts against no rate limit, but has no words for what is wrong.
			if cached {
				if head, err := remote.Head(ref, options...); err == nil && hasDigest(content, head.Digest.String()) {
					return nil
				}
			}
			got, err := remote.Get(ref, options...)
			if err != nil {
				return err
			}
			if parsed, err := v1.ParseIndexManifest(bytes.NewReader(got.Manifest)); err != nil || parsed.SchemaVersion == 0 {
				return fmt.Errorf("what it has for %s is no manifest", ref.Name())
			}
			content = got.Manifest
			c.cache.store(question, answer{Content: content})
			return nil
		})
		return content, err
	})
}

func hasDigest(content []byte, digest string) bool {
	want, err := v1.NewHash(digest)
	if err != nil {
		return false
	}
	hasher, err := v1.Hasher(want.Algorithm)
	if err != nil {
		return false
	}
	hasher.Write(content)
	return fmt.Sprintf("%x", hasher.Sum(nil)) == want.Hex
}

// pullLayer returns the first layer that has one of some media types, or the first of all, and the digest of what was named.
func (c *Client) pullLayer(ctx context.Context, repo repository, identifier string, mediaTypes ...string) (layer []byte, digest string, err error) {
	key := manifestKey{repository: repo, identifier: identifier}
	ref, pinned := key.reference()
	content, err := c.manifest(ctx, key)
	if err != nil {
		return nil, "", err
	}
	if digest = identifier; !pinned {
		digest = "sha256:" + sha256Of(content)
	}
	if children := childrenOf(content); len(children) > 0 {
		// This is the platform that Flux asks for, wherever it runs.
		i := slices.IndexFunc(children, func(d v1.Descriptor) bool {
			return d.Platform == nil || d.Platform.OS == "linux" && d.Platform.Architecture == "amd64"
		})
		if i < 0 {
			return nil, "", source.Faultf("%s is an index with nothing for linux/amd64", ref.Name())
		}
		if content, err = c.manifest(ctx, manifestKey{repository: repo, identifier: children[i].Digest.String()}); err != nil {
			return nil, "", err
		}
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return nil, "", describe(ctx, repo.RegistryStr(), err)
	}
	i := slices.IndexFunc(manifest.Layers, func(d v1.Descriptor) bool {
		return len(mediaTypes) == 0 || slices.Contains(mediaTypes, string(d.MediaType))
	})
	switch {
	case i >= 0:
		layer, err = c.blob(ctx, repo, manifest.Layers[i])
		return layer, digest, err
	case len(mediaTypes) > 0:
		return nil, "", source.Faultf("%s has no layer of the media type %s", ref.Name(), mediaTypes[0])
	default:
		return nil, "", source.Faultf("%s has no layers", ref.Name())
	}
}

// childrenOf returns the manifests of an index, and none for any other manifest.
func childrenOf(manifest []byte) []v1.Descriptor {
	index, err := v1.ParseIndexManifest(bytes.NewReader(manifest))
	if err != nil {
		return nil
	}
	return index.Manifests
}

func (c *Client) blob(ctx context.Context, repo repository, layer v1.Descriptor) ([]byte, error) {
	ref := repo.Digest(layer.Digest.String())
	question := "blob " + ref.Name()
	return c.registries.blobs.Do(ctx, question, func() (content []byte, err error) {
		switch last, cached := c.cache.load(question); {
		case cached && hasDigest(last.Content, ref.DigestStr()):
			return last.Content, nil
		case c.disabled:
			return nil, notCached(ref.Name())
		case layer.Size > MaxArchiveSize:
			return nil, fmt.Errorf("%s is over the limit of %d MiB", ref.Name(), MaxArchiveSize>>20)
		}
		_, err = c.ask(withSizeLimit(ctx, MaxArchiveSize), repo, "layer "+ref.DigestStr(), func(options ...remote.Option) error {
			blob, err := remote.Layer(ref, options...)
			if err != nil {
				return err
			}
			verified, err := blob.Compressed()
			if err != nil {
				return err
			}
			content, err = io.ReadAll(verified)
			return errors.Join(err, verified.Close())
		})
		if err == nil {
			c.cache.store(question, answer{Content: content})
		}
		return content, err
	})
}

type tagList struct {
	tags      []string
	anonymous bool
}

func (c *Client) listTags(ctx context.Context, repo repository) (tagList, error) {
	return c.registries.tags.Do(ctx, repo, func() (list tagList, err error) {
		question := "tags " + repo.Name()
		if c.disabled {
			if last, cached := c.cache.load(question); cached {
				return tagList{tags: strings.Fields(string(last.Content))}, nil
			}
			return list, notCached("the list of the tags of " + repo.Name())
		}
		c.report("the tags of %s", repo.Name())
		list.anonymous, err = c.ask(ctx, repo, "repository "+repo.RepositoryStr(), func(options ...remote.Option) (err error) {
			list.tags, err = readTags(ctx, repo.Repository, options)
			return err
		})
		if err == nil {
			c.cache.store(question, answer{Content: []byte(strings.Join(list.tags, "\n"))})
		}
		return list, err
	})
}

func readTags(ctx context.Context, repo name.Repository, options []remote.Option) (tags []string, err error) {
	puller, err := remote.NewPuller(options...)
	if err != nil {
		return nil, err
	}
	pages, err := puller.Lister(ctx, repo)
	if err != nil {
		return nil, err
	}
	for seen := map[string]bool{}; pages.HasNext(); {
		page, err := pages.Next(ctx)
		if err != nil {
			return nil, err
		}
		if tags = append(tags, page.Tags...); len(tags) > maxTags || len(seen) > maxTagPages || seen[page.Next] {
			return nil, fmt.Errorf("the list of tags does not end within the limits of %d tags and %d pages", maxTags, maxTagPages)
		}
		seen[page.Next] = true
	}
	return tags, nil
}
