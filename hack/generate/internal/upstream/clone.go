// Package upstream reads other projects' git clones for the generators, and
// writes the tables that they make.
package upstream

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Clone is the path of a git repository, with or without a work tree.
type Clone string

// Git runs a command in the clone and returns its output.
func (c Clone) Git(args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command("git", append([]string{"-C", string(c)}, args...)...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// StableTags returns the releases from oldest on, in order. The Original of each is its tag.
func (c Clone) StableTags(oldest *semver.Version) ([]*semver.Version, error) {
	tags, err := c.Git("tag", "--list", "v*")
	if err != nil {
		return nil, err
	}
	var releases []*semver.Version
	for tag := range strings.FieldsSeq(tags) {
		if v, err := semver.NewVersion(tag); err == nil && v.Prerelease() == "" && !v.LessThan(oldest) {
			releases = append(releases, v)
		}
	}
	if len(releases) == 0 {
		return nil, fmt.Errorf("%s has no release tags; run git fetch --tags there", c)
	}
	slices.SortFunc(releases, (*semver.Version).Compare)
	return releases, nil
}

// Files returns, by path, the files of a revision that match the patterns. A
// pattern that matches nothing is an error.
func (c Clone) Files(revision string, patterns ...string) (map[string]string, error) {
	args := []string{"archive", "--format=tar", revision, "--"}
	for _, pattern := range patterns {
		args = append(args, ":(glob)"+pattern)
	}
	out, err := c.Git(args...)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for archive := tar.NewReader(strings.NewReader(out)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(content)
		}
	}
}
