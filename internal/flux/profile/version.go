package profile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var (
	versionPrefix = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)
	prerelease    = regexp.MustCompile(`^-(?:alpha|beta|rc)`)
)

// ParseVersion reads the version at the start of an image tag, a label or a
// Kubernetes version, or returns nil. It drops any suffix, because semver would
// sort a vendor's build v1.7.4-10 below v1.7.4.
func ParseVersion(s string) *semver.Version {
	version, err := semver.NewVersion(versionPrefix.FindString(s))
	if err != nil {
		return nil
	}
	return version
}

// SameTag reports whether two tags name one version, vendor suffixes aside.
func SameTag(a, b string) bool {
	if a == b {
		return a != ""
	}
	va, vb := ParseVersion(a), ParseVersion(b)
	return va != nil && vb != nil && va.Equal(vb) && !isPrerelease(a) && !isPrerelease(b)
}

func isPrerelease(tag string) bool {
	return prerelease.MatchString(versionPrefix.ReplaceAllString(tag, ""))
}

// Tag writes a version as Flux does, with a v.
func Tag(version *semver.Version) string { return "v" + version.String() }

// Minor writes the major and minor number of a version.
func Minor(version *semver.Version) string {
	return fmt.Sprintf("%d.%d", version.Major(), version.Minor())
}

// MinorOf returns version with a patch number of zero.
func MinorOf(version *semver.Version) *semver.Version {
	return semver.New(version.Major(), version.Minor(), 0, "", "")
}

// Wanted is a release or a range of releases.
type Wanted struct {
	// Exact is nil for a range.
	Exact       *semver.Version
	constraints *semver.Constraints
}

// ParseWanted reads a release (v2.8.8) or a range (2.8.x, >=2.7).
func ParseWanted(s string) (Wanted, error) {
	s = strings.TrimSpace(s)
	constraints, err := semver.NewConstraint(s)
	if err != nil || s == "" {
		return Wanted{}, fmt.Errorf("%q is neither a release such as v2.8.8 nor a range such as 2.8.x", s)
	}
	wanted := Wanted{constraints: constraints}
	if exact, err := semver.StrictNewVersion(strings.TrimPrefix(strings.TrimPrefix(s, "="), "v")); err == nil {
		wanted.Exact = exact
	}
	return wanted, nil
}

// Allows reports whether version is the wanted release or in the wanted range.
func (w Wanted) Allows(version *semver.Version) bool { return w.constraints.Check(version) }

var kubernetesVersion = regexp.MustCompile(`^v?(1\.\d+)(\.\d+)?(?:[-+].*)?$`)

// ParseKubernetes reads a version such as 1.35 or v1.35.2, or returns nil. A minor alone stands for its last patch.
func ParseKubernetes(s string) *semver.Version {
	match := kubernetesVersion.FindStringSubmatch(strings.TrimSpace(s))
	if match == nil {
		return nil
	}
	return ParseVersion(match[1] + cmp.Or(match[2], ".999"))
}
