package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Image reports whether a node of one of some platforms, such as linux/amd64, could pull an image. If not, it says why:
// the reference is not valid, the registry itself says that it has no such image, or its index has none of the platforms.
// Any other answer is an error. The platforms are asked for last, so that they can be read meanwhile.
func (c *Client) Image(ctx context.Context, reference string, nodes func() []string) (found bool, why string, err error) {
	parsed, valid := parseImage(reference)
	if !valid {
		return false, fmt.Sprintf("%q is not a valid reference to an image", reference), nil
	}
	_, manifest, err := c.imageManifest(ctx, reference, parsed)
	if absent, ok := errors.AsType[absence](err); ok {
		return false, absent.message, nil
	} else if err != nil {
		return false, "", err
	}
	children, platforms := childrenOf(manifest), nodes()
	if len(children) == 0 || len(platforms) == 0 {
		return true, "", nil
	}
	var offered []string
	for _, child := range children {
		if slices.ContainsFunc(platforms, func(node string) bool { return suits(child.Platform, node) }) {
			return true, "", nil
		}
		if child.Platform.OS != "unknown" { // That is an attestation.
			offered = append(offered, child.Platform.String())
		}
	}
	return false, fmt.Sprintf("%s is built for %s, and not for %s", reference, strings.Join(offered, ", "), strings.Join(platforms, " or ")), nil
}

func (c *Client) imageManifest(ctx context.Context, reference string, parsed image) (repository, []byte, error) {
	if c.disabled {
		return repository{}, nil, fmt.Errorf("%s was not looked up: %w", reference, source.ErrFetchDisabled)
	}
	// Only the nodes know which registries speak plain HTTP. One that has a port of its own may.
	var options []name.Option
	plain := &url.URL{Scheme: "http", Host: parsed.host}
	if known, _ := c.guard.admit(endpointOf(plain)); known && plain.Port() != "" || c.guard.isAllowed(endpointOf(plain)) {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(parsed.host, options...)
	if err != nil {
		return repository{}, nil, err
	}
	repo := repository{Repository: registry.Repo(parsed.path)}
	manifest, err := c.manifest(ctx, manifestKey{repo, parsed.identifier, true})
	return repo, manifest, err
}

// ImageUser returns the user that an image runs as on Linux, as its configuration spells it. It is empty for the default, which is root.
func (c *Client) ImageUser(ctx context.Context, reference string) (string, error) {
	parsed, valid := parseImage(reference)
	if !valid {
		return "", fmt.Errorf("%q is not a valid reference to an image", reference)
	}
	repo, content, err := c.imageManifest(ctx, reference, parsed)
	children := childrenOf(content)
	if i := slices.IndexFunc(children, func(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.OS == "linux" }); i >= 0 {
		content, err = c.manifest(ctx, manifestKey{repository: repo, identifier: children[i].Digest.String()})
	}
	if err != nil {
		return "", err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil || manifest.Config.Size == 0 {
		return "", fmt.Errorf("%s has no configuration for Linux", reference)
	}
	if content, err = c.blob(ctx, repo, manifest.Config); err != nil {
		return "", err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(content))
	if err != nil {
		return "", fmt.Errorf("the configuration of %s cannot be read", reference)
	}
	return config.Config.User, nil
}

// suits reports whether a runtime would pull an image. It knows other names of an architecture, and takes its 32-bit form too.
func suits(image *v1.Platform, node string) bool {
	if image == nil || image.Architecture == "" {
		return true
	}
	os, architecture, _ := strings.Cut(node, "/")
	architecture, _, _ = strings.Cut(architecture, "/")
	others := map[string][]string{
		"amd64": {"x86_64", "x86-64", "386", "i386"},
		"arm64": {"aarch64", "arm", "armhf", "armel"},
		"arm":   {"armhf", "armel"},
	}
	return (image.OS == "" || strings.EqualFold(image.OS, os)) && slices.Contains(append(others[architecture], architecture), strings.ToLower(image.Architecture))
}
