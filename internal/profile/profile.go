// Package profile holds what differs by controller and by version, as embedded
// data: the controllers' profiles and the catalog of Flux releases.
package profile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The controllers that the root sync and the operator install depend on by name.
const (
	SourceController    = "source-controller"
	KustomizeController = "kustomize-controller"
	Operator            = "flux-operator"
)

// Role says how a controller relates to Flux.
type Role string

// The roles.
const (
	RoleFlux     Role = "flux"
	RoleOperator Role = "operator"
	RoleAddon    Role = "addon"
)

// Profile describes one controller in all its versions.
type Profile struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Default marks the controllers that flux install includes unasked.
	Default bool `json:"default"`
	// ServesArtifacts marks a controller whose file server, and so its readiness,
	// starts only once it leads.
	ServesArtifacts bool `json:"servesArtifacts"`
	// ReceivesEvents marks the controller that others name in --events-addr.
	ReceivesEvents bool `json:"receivesEvents"`
	// Services are the names of the Services that upstream ships for it.
	Services []string `json:"services"`
	APIs     []API    `json:"apis"`
	// ProbePaths lists the paths that early versions do not serve.
	ProbePaths []ProbePath `json:"probePaths"`

	eras []era
}

// ProbePath is a health endpoint that a controller gained along the way.
type ProbePath struct {
	Path  string          `json:"path"`
	Since *semver.Version `json:"since"`
	// ChartSince is the Helm chart version that began to probe it.
	ChartSince string `json:"chartSince"`
}

// Traits is how one version of a controller behaves.
type Traits struct {
	LockName string `json:"lockName"`
	// LockIsConfigMap is set for versions that write no Lease.
	LockIsConfigMap bool `json:"lockIsConfigMap"`
	// ShardsLock is set when a watch selector gives the lock a suffix.
	ShardsLock      bool            `json:"shardsLock"`
	ElectsByDefault bool            `json:"electsByDefault"`
	RetryPeriod     metav1.Duration `json:"retryPeriod"`
	// KubernetesMin is the oldest supported Kubernetes, or empty.
	KubernetesMin string `json:"kubernetesMin"`
	// KubernetesBelow is the Kubernetes that removed an API it needs, or empty.
	KubernetesBelow string `json:"kubernetesBelow"`
}

type era struct {
	Since *semver.Version `json:"since"`
	Traits
}

// At returns the traits of a version. An unknown version gets the newest.
func (p *Profile) At(version *semver.Version) Traits {
	traits := p.eras[0].Traits
	for _, e := range p.eras[1:] {
		if version == nil || !version.LessThan(e.Since) {
			traits = e.Traits
		}
	}
	return traits
}

// FirstToRunOn returns the oldest version that needs no API which the given
// Kubernetes has removed, or nil.
func (p *Profile) FirstToRunOn(kubernetes *semver.Version) *semver.Version {
	for _, e := range p.eras {
		if !e.BrokenBy(kubernetes) {
			return e.Since
		}
	}
	return nil
}

// BrokenBy reports whether this Kubernetes has removed an API that is needed.
func (t Traits) BrokenBy(kubernetes *semver.Version) bool {
	return t.KubernetesBelow != "" && !kubernetes.LessThan(semver.MustParse(t.KubernetesBelow))
}

// ShardLockName returns the lock's name under a watch selector. The selector is
// hashed as typed, so two spellings of one selector give two locks.
func (t Traits) ShardLockName(selector string) string {
	if selector == "" || !t.ShardsLock {
		return t.LockName
	}
	sum := sha256.Sum256([]byte(selector))
	return fmt.Sprintf("%s-%x", t.LockName, sum[:4])
}

// All returns every profile, sorted by name.
func (r *Registry) All() []*Profile { return r.profiles }

// Named returns the profile with this name, or nil.
func (r *Registry) Named(name string) *Profile {
	for _, p := range r.profiles {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Names lists the profiles that have a role.
func (r *Registry) Names(role Role) []string {
	var names []string
	for _, p := range r.profiles {
		if p.Role == role {
			names = append(names, p.Name)
		}
	}
	return names
}

// Defaults lists the controllers that flux install includes unasked.
func (r *Registry) Defaults() []string {
	return slices.DeleteFunc(r.Names(RoleFlux), func(name string) bool { return !r.Named(name).Default })
}

// ConfigMapLocks lists the locks that some version keeps in a ConfigMap.
func (r *Registry) ConfigMapLocks() []string {
	var names []string
	for _, p := range r.profiles {
		for _, e := range p.eras {
			if e.LockIsConfigMap {
				names = append(names, e.LockName)
			}
		}
	}
	return slices.Compact(names)
}

func parseProfile(document []byte) (*Profile, error) {
	var file struct {
		Profile
		Eras []json.RawMessage `json:"eras"`
	}
	if err := yaml.UnmarshalStrict(document, &file); err != nil {
		return nil, err
	}
	// An era states only what changed, so it is decoded over the one before.
	var previous Traits
	for _, changes := range file.Eras {
		next := era{Traits: previous}
		decoder := json.NewDecoder(bytes.NewReader(changes))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&next); err != nil {
			return nil, fmt.Errorf("an era of %s: %w", file.Name, err)
		}
		if next.Since == nil {
			return nil, fmt.Errorf("an era of %s has no since", file.Name)
		}
		file.eras, previous = append(file.eras, next), next.Traits
	}
	if len(file.eras) == 0 {
		return nil, fmt.Errorf("%s has no eras", file.Name)
	}
	return &file.Profile, nil
}

// must is for embedded data, whose every file the tests load.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("embedded profile data: %v", err))
	}
	return value
}
