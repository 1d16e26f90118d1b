package main

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	registerFile  = "register.go"
	lifecycleFile = "zz_generated.prerelease-lifecycle.go"

	stable = "v1"
)

var (
	groupName       = regexp.MustCompile(`GroupName\s*=\s*"([^"]*)"`)
	registeredKind  = regexp.MustCompile(`&(\w+)\{\}`)
	removedFunc     = regexp.MustCompile(`\*(\w+)\) APILifecycleRemoved\(\).*\s+return 1, (\d+)`)
	replacementFunc = regexp.MustCompile(`\*(\w+)\) APILifecycleReplacement\(\).*\s+return .*Group: "([^"]*)", Version: "([^"]+)"`)
)

// release is the kinds in one minor of Kubernetes.
type release struct {
	minor uint64
	kinds map[schema.GroupVersionKind]lifecycle
}

type lifecycle struct {
	// removedIn is a minor of Kubernetes 1, or zero.
	removedIn   uint64
	replacement string
}

func parseRelease(version *semver.Version, files map[string]string) (release, error) {
	r := release{minor: version.Minor(), kinds: map[schema.GroupVersionKind]lifecycle{}}
	for name, register := range files {
		folder := path.Dir(name)
		if path.Base(name) != registerFile {
			continue
		}
		group := groupName.FindStringSubmatch(register)
		if group == nil {
			return release{}, fmt.Errorf("%s of %s names no group", name, version.Original())
		}
		stated, err := parseLifecycles(files[path.Join(folder, lifecycleFile)])
		if err != nil {
			return release{}, fmt.Errorf("%s of %s: %w", folder, version.Original(), err)
		}
		for _, match := range registeredKind.FindAllStringSubmatch(register, -1) {
			if kind := match[1]; !strings.HasSuffix(kind, "List") {
				r.kinds[schema.GroupVersionKind{Group: group[1], Version: path.Base(folder), Kind: kind}] = stated[kind]
			}
		}
	}
	return r, nil
}

func parseLifecycles(generated string) (map[string]lifecycle, error) {
	byKind := map[string]lifecycle{}
	for _, match := range removedFunc.FindAllStringSubmatch(generated, -1) {
		minor, err := strconv.ParseUint(match[2], 10, 64)
		if err != nil {
			return nil, err
		}
		byKind[match[1]] = lifecycle{removedIn: minor}
	}
	for _, match := range replacementFunc.FindAllStringSubmatch(generated, -1) {
		l := byKind[match[1]]
		l.replacement = schema.GroupVersion{Group: match[2], Version: match[3]}.String()
		byKind[match[1]] = l
	}
	return byKind, nil
}

// tabulate goes by the last release that has each kind, since removals get put
// off. A kind that leaves the source before its date is removed when it leaves.
func tabulate(releases []release) [][]string {
	last := map[schema.GroupVersionKind]lifecycle{}
	for _, r := range releases {
		for gvk, l := range last {
			if _, present := r.kinds[gvk]; !present && (l.removedIn == 0 || l.removedIn > r.minor) {
				last[gvk] = lifecycle{removedIn: r.minor, replacement: l.replacement}
			}
		}
		maps.Copy(last, r.kinds)
	}
	var rows [][]string
	for gvk, l := range last {
		// These were off from 1.16, though a flag could bring them back until 1.18.
		if gvk.Group == "extensions" && l.removedIn == 18 {
			l.removedIn = 16
		}
		if l.removedIn == 0 || gvk.Version == stable {
			continue
		}
		// Upstream often states no replacement for a kind that simply became stable.
		successor := gvk.GroupKind().WithVersion(stable)
		if _, exists := releases[len(releases)-1].kinds[successor]; exists && l.replacement == "" {
			l.replacement = successor.GroupVersion().String()
		}
		rows = append(rows, []string{gvk.GroupVersion().String(), gvk.Kind, fmt.Sprintf("1.%d", l.removedIn), l.replacement})
	}
	return rows
}
