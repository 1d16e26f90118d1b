// Catalogen rewrites the release catalog from a clone of fluxcd/flux2 that has its tags.
// A release that is in the catalog and not in the clone keeps its row.
//
//	go run ./hack/generate/catalog CLONE internal/flux/profile/data/releases.csv
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

var (
	oldest = semver.MustParse("v0.8.2")

	pinnedTag = regexp.MustCompile(`github\.com/fluxcd/([a-z-]+)/(?:archive|releases/download)/(v\d+\.\d+\.\d+(?:-rc\.\d+)?)`)
	// Early releases pass the range to a function, and later ones keep a list.
	kubernetesRanges = regexp.MustCompile(`(?s)kubernetesConstraints = \[\]string\{.*?\}|kubernetesCheck\("[^"]+"\)`)
	quoted           = regexp.MustCompile(`"([^"]+)"`)
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: catalog CLONE OUTPUT")
		os.Exit(2)
	}
	if err := run(upstream.Clone(os.Args[1]), os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "catalog:", err)
		os.Exit(1)
	}
}

func run(clone upstream.Clone, output string) error {
	previous, err := upstream.ReadTable(output)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	controllers := profile.Embedded().Names(profile.RoleFlux)
	header := append([]string{"release", "kubernetes"}, controllers...)
	byTag, err := keptRows(previous, header)
	if err != nil {
		return fmt.Errorf("%s: %w", output, err)
	}
	releases, err := clone.StableTags(oldest)
	if err != nil {
		return err
	}
	for _, release := range releases {
		tag := release.Original()
		if byTag[tag], err = describe(clone, tag, controllers); err != nil {
			return fmt.Errorf("%s: %w", tag, err)
		}
	}
	rows := slices.SortedFunc(maps.Values(byTag), func(a, b []string) int {
		return semver.MustParse(a[0]).Compare(semver.MustParse(b[0]))
	})
	const comment = "Written by catalog from the tags of fluxcd/flux2. It keeps the rows of releases that its clone lacks."
	return upstream.WriteTable(output, comment, slices.Insert(rows, 0, header))
}

// keptRows returns the rows of the previous catalog by tag, under the new header.
func keptRows(previous [][]string, header []string) (map[string][]string, error) {
	byTag := map[string][]string{}
	if len(previous) == 0 {
		return byTag, nil
	}
	for _, old := range previous[1:] {
		row := make([]string, len(header))
		for column, name := range header {
			if from := slices.Index(previous[0], name); from >= 0 {
				row[column] = old[from]
			}
		}
		if _, err := semver.NewVersion(row[0]); err != nil {
			return nil, fmt.Errorf("release %q: %w", row[0], err)
		}
		byTag[row[0]] = row
	}
	return byTag, nil
}

func describe(clone upstream.Clone, tag string, controllers []string) ([]string, error) {
	check, err := clone.Git("show", tag+":cmd/flux/check.go")
	if err != nil {
		return nil, err
	}
	var ranges []string
	for _, match := range quoted.FindAllStringSubmatch(kubernetesRanges.FindString(check), -1) {
		ranges = append(ranges, match[1])
	}
	if len(ranges) == 0 {
		return nil, errors.New("cmd/flux/check.go states no Kubernetes range")
	}

	bases, err := clone.Git("grep", "-h", "github.com/fluxcd/", tag, "--", "manifests/bases/*/kustomization.yaml")
	if err != nil {
		return nil, err
	}
	pins := make([]string, len(controllers))
	for _, match := range pinnedTag.FindAllStringSubmatch(bases, -1) {
		column := slices.Index(controllers, match[1])
		if column < 0 {
			return nil, fmt.Errorf("%s has no profile yet", match[1])
		}
		pins[column] = match[2]
	}
	return append([]string{tag, strings.Join(ranges, " || ")}, pins...), nil
}
