package verify

import "github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"

// Profiles describes controllers and Flux releases. Runs may share one.
type Profiles struct{ registry *profile.Registry }

// LoadProfiles lays files, or folders of them, over the built-in profiles and releases.
func LoadProfiles(paths ...string) (*Profiles, error) {
	registry, err := profile.Load(paths...)
	if err != nil {
		return nil, err
	}
	return &Profiles{registry}, nil
}

// orEmbedded takes nil for the built-in profiles.
func (p *Profiles) orEmbedded() *profile.Registry {
	if p == nil {
		return profile.Embedded()
	}
	return p.registry
}
