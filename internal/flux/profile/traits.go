package profile

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Traits is how one version of a controller behaves. Flags are named without
// dashes, and are empty where the controller has none.
type Traits struct {
	ElectsByDefault bool
	// ElectionFlag is the boolean flag that turns election on or off.
	ElectionFlag string
	// NoElectionFlag is the boolean flag that turns election off.
	NoElectionFlag string
	// LockName is empty when the Lease has to be found by who holds it.
	LockName     string
	LockNameFlag string
	// LockNamespace is empty for the pod's own.
	LockNamespace     string
	LockNamespaceFlag string
	// LockIsConfigMap is set for versions that write no Lease.
	LockIsConfigMap bool
	// ShardsLock is set when a watch selector gives the lock a suffix.
	ShardsLock  bool
	RetryPeriod metav1.Duration
	// KubernetesMin is the oldest supported Kubernetes, or empty.
	KubernetesMin string
	// KubernetesBelow is the Kubernetes that removed an API it needs, or empty.
	KubernetesBelow string
}

// defaultTraits hold until a profile says otherwise.
var defaultTraits = Traits{
	ElectionFlag:      "enable-leader-election",
	LockNameFlag:      "leader-election-id",
	LockNamespaceFlag: "leader-election-namespace",
	RetryPeriod:       metav1.Duration{Duration: 2 * time.Second},
}

type traitsSince struct {
	since *semver.Version
	Traits
}

// At returns the traits of a version. An unknown version gets the newest.
func (p *Profile) At(version *semver.Version) Traits {
	traits := p.versions[0].Traits
	for _, v := range p.versions[1:] {
		if version == nil || !version.LessThan(v.since) {
			traits = v.Traits
		}
	}
	return traits
}

// FirstToRunOn returns the oldest version that needs no API which the given
// Kubernetes has removed, or nil.
func (p *Profile) FirstToRunOn(kubernetes *semver.Version) *semver.Version {
	for _, v := range p.versions {
		if !v.BrokenBy(kubernetes) {
			return v.since
		}
	}
	return nil
}

// BrokenBy reports whether this Kubernetes has removed an API that is needed.
func (t Traits) BrokenBy(kubernetes *semver.Version) bool {
	below, err := semver.NewVersion(t.KubernetesBelow)
	return err == nil && !kubernetes.LessThan(below)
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

// ConfigMapLocks lists, sorted, the locks that some version keeps in a ConfigMap.
func (r *Registry) ConfigMapLocks() []string {
	names := sets.New[string]()
	for _, p := range r.profiles {
		for _, v := range p.versions {
			if v.LockIsConfigMap {
				names.Insert(v.LockName)
			}
		}
	}
	return sets.List(names)
}
