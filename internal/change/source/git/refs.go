package git

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	peeledSuffix = "^{}"
)

// refs has the commit of each ref, by its full name. A name from a manifest is only ever looked up here, and never given to git.
type refs map[string]string

// parseRefs reads the output of ls-remote or show-ref, where the commit of an annotated tag follows the tag.
func parseRefs(out string) refs {
	all := refs{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 2 && isFullHash(fields[0]) {
			all[strings.TrimSuffix(fields[1], peeledSuffix)] = fields[0]
		}
	}
	return all
}

// knownRefs returns the refs of a remote as the clone last saw them. With no remote, they are the clone's own.
func (c *Clone) knownRefs(ctx context.Context, remote string) (refs, error) {
	out, err := c.git.run(ctx, "show-ref", "--dereference")
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	own := parseRefs(out)
	if remote == "" || c.bare {
		return own, nil
	}
	known := refs{}
	for name, commit := range own {
		if branch, isTracked := strings.CutPrefix(name, "refs/remotes/"+remote+"/"); isTracked {
			known[branchPrefix+branch] = commit
		} else if strings.HasPrefix(name, tagPrefix) {
			known[name] = commit
		}
	}
	return known, nil
}

// highest returns the tags of the highest version in a range. There are several if they differ only in their build or a leading v.
func (r refs) highest(wanted *semver.Constraints) (tags []string) {
	var best *semver.Version
	for _, name := range slices.Sorted(maps.Keys(r)) {
		tag, isTag := strings.CutPrefix(name, tagPrefix)
		switch version, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")); {
		case !isTag || err != nil || !wanted.Check(version):
		case best == nil || version.GreaterThan(best):
			best, tags = version, []string{tag}
		case version.Equal(best):
			tags = append(tags, tag)
		}
	}
	return tags
}
