package profile

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"
)

// Registry is the profiles and the releases that a run knows. It does not change
// once it is built, so runs may share one.
type Registry struct {
	profiles []*Profile
	releases []Release
	// minors are the minors of releases, oldest first.
	minors []*semver.Version
}

//go:embed data
var data embed.FS

// Embedded returns the registry that is built into the program.
var Embedded = sync.OnceValue(func() *Registry {
	var profiles []*Profile
	for _, file := range must(fs.Glob(data, "data/profiles/*.yaml")) {
		profiles = append(profiles, must(parseProfile(must(data.ReadFile(file)))))
	}
	return newRegistry(profiles, embeddedReleases())
})

func newRegistry(profiles []*Profile, releases []Release) *Registry {
	slices.SortFunc(profiles, func(a, b *Profile) int { return cmp.Compare(a.Name, b.Name) })
	r := &Registry{profiles: profiles, releases: releases}
	for _, release := range releases {
		r.minors = append(r.minors, MinorOf(release.Version))
	}
	r.minors = slices.CompactFunc(r.minors, (*semver.Version).Equal)
	return r
}
