package remote

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// parseVersion is Flux's: a version may start with v or have leading zeros, but needs all three numbers.
func parseVersion(text string) (*semver.Version, bool) {
	version, err := semver.NewVersion(text)
	return version, err == nil && strings.Count(text, ".") >= 2
}

// highest returns the index of the first of the highest versions that are within a range, or -1.
func highest(versions []string, within string) (int, error) {
	constraint, err := semver.NewConstraint(cmp.Or(within, "*"))
	if err != nil {
		return -1, source.Faultf("%q is neither a version nor a range of versions", within)
	}
	found := -1
	var best *semver.Version
	for i, text := range versions {
		if version, ok := parseVersion(text); ok && (best == nil || version.GreaterThan(best)) && constraint.Check(version) {
			found, best = i, version
		}
	}
	return found, nil
}

// A tag cannot have the plus of a version, so Helm writes an underscore.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }
