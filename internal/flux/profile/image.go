package profile

import (
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Image is a container image reference, split up.
type Image struct {
	Repository, Tag, Digest string
}

// ParseImage splits a reference. It accepts anything, since a pod with a
// malformed image still has to be recognised and reported.
func ParseImage(reference string) Image {
	var image Image
	image.Repository, image.Digest, _ = strings.Cut(reference, "@")
	// A colon before the last slash belongs to the registry's port.
	if colon := strings.LastIndexByte(image.Repository, ':'); colon > strings.LastIndexByte(image.Repository, '/') {
		image.Repository, image.Tag = image.Repository[:colon], image.Repository[colon+1:]
	}
	return image
}

// Name is the last path segment, which mirrors keep.
func (i Image) Name() string { return path.Base(i.Repository) }

// Version is nil when the tag states none.
func (i Image) Version() *semver.Version { return ParseVersion(i.Tag) }
