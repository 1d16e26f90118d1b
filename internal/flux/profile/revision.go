package profile

import (
	"fmt"
	"regexp"
	"strings"
)

// Flux writes main@sha1:HEX, sha256:HEX, and before 2.0 main/HEX.
var revisionForm = regexp.MustCompile(`^(?:(.+)[@/])?(?:[a-z0-9]+:)?([0-9a-fA-F]{4,})$`)

// Revision is a Flux revision, a commit SHA or a prefix of one.
type Revision struct{ ref, digest string }

// ParseRevision refuses a bare branch or tag, which the old state would match too.
func ParseRevision(s string) (Revision, error) {
	match := revisionForm.FindStringSubmatch(strings.TrimSpace(s))
	if match == nil {
		return Revision{}, fmt.Errorf("%q is neither a revision such as main@sha1:0a1b2c3 nor a commit SHA of four or more digits", s)
	}
	ref := strings.TrimPrefix(strings.TrimPrefix(match[1], "refs/heads/"), "refs/tags/")
	return Revision{ref: ref, digest: strings.ToLower(match[2])}, nil
}

// Matches reports whether a revision in a status is this one.
func (r Revision) Matches(status string) bool {
	other, err := ParseRevision(status)
	return err == nil && strings.HasPrefix(other.digest, r.digest) && (r.ref == "" || other.ref == "" || r.ref == other.ref)
}

// Digest is the commit's SHA, or a prefix of it.
func (r Revision) Digest() string { return r.digest }

// IsCommit is false for the digest of an artifact, which is longer than a commit's.
func (r Revision) IsCommit() bool { return len(r.digest) <= commitLength }

const commitLength = 40
