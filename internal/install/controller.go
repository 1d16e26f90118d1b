// Package install works out, from a snapshot alone, what is installed: which
// containers are controllers, how they are configured, and by what method they came.
package install

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

const defaultArtifactPort = 9090

// Controller is one container of a Deployment that runs a known controller.
type Controller struct {
	Profile    *profile.Profile
	Workloads  *evidence.Workloads
	Deployment *evidence.Deployment
	// Spec is the container in the Deployment's template.
	Spec *evidence.Container
	// Version is the template's, or nil if its tag states none.
	Version *semver.Version
	// SharesPod is set when other controllers run in the same pod.
	SharesPod bool

	// ReplicaSet is the current one, or nil if it does not exist yet.
	ReplicaSet *evidence.ReplicaSet
	// Processes has an entry for each pod that has not finished.
	Processes []Process
}

// Process is a controller's container in one pod.
type Process struct {
	Pod       *evidence.Pod
	Container *evidence.PodContainer
	// Current is set for a pod of the current ReplicaSet that is not being deleted.
	Current bool
}

// Name tells shards, and the controllers of a shared pod, apart.
func (c *Controller) Name() string {
	if c.SharesPod {
		return c.Profile.Name
	}
	return c.Deployment.Name
}

// Subject is the Deployment as a report names it.
func (c *Controller) Subject() string {
	return evidence.Ref{Kind: "Deployment", Namespace: c.Deployment.Namespace, Name: c.Deployment.Name}.String()
}

// Traits is how the template's version behaves.
func (c *Controller) Traits() profile.Traits { return c.Profile.At(c.Version) }

// Current returns the processes that the Deployment wants to keep.
func (c *Controller) Current() []Process {
	return slices.DeleteFunc(slices.Clone(c.Processes), func(p Process) bool { return !p.Current })
}

// Elects reports whether leader election is on.
func (c *Controller) Elects() bool {
	return isOn(c.Spec.Flags, flagElection, c.Traits().ElectsByDefault)
}

// HasStandbys reports whether replicas that do not lead stay unready by design.
func (c *Controller) HasStandbys() bool { return c.Profile.ServesArtifacts && c.Elects() }

// Lock is where a controller holds its election.
type Lock struct {
	Namespace, Name string
	// NameIsPrefix is set when the rest of the name hangs on a variable from a
	// ConfigMap or a Secret.
	NameIsPrefix bool
	IsConfigMap  bool
	RetryPeriod  time.Duration
}

// Lock follows from the profile and the container's arguments.
func (c *Controller) Lock() Lock {
	traits, flags := c.Traits(), c.Spec.Flags
	lock := Lock{
		Namespace:   cmp.Or(flags[flagLockNamespace], c.Deployment.Namespace),
		Name:        cmp.Or(flags[flagLockName], traits.ShardLockName(flags[flagSelector])),
		IsConfigMap: traits.LockIsConfigMap,
		RetryPeriod: traits.RetryPeriod.Duration,
	}
	if unexpanded(flags[flagSelector]) {
		lock.Name, lock.NameIsPrefix = traits.LockName, true
	}
	if period, err := time.ParseDuration(flags[flagRetryPeriod]); err == nil && period > 0 {
		lock.RetryPeriod = period
	}
	return lock
}

// Watches reports whether the controller's arguments let it see an object.
func (c *Controller) Watches(object *snapshot.SyncObject) bool {
	if !isOn(c.Spec.Flags, flagAllNamespaces, true) && object.Namespace != c.Deployment.Namespace {
		return false
	}
	selector, err := labels.Parse(c.Spec.Flags[flagSelector])
	// A selector that cannot be read here is judged by the object's status instead.
	return err != nil || selector.Matches(labels.Set(object.Labels))
}

// IsShard reports whether the controller serves only the objects labelled for it.
func (c *Controller) IsShard() bool {
	return c.Name() != c.Profile.Name && strings.Contains(c.Spec.Flags[flagSelector], "shard") &&
		!c.Watches(&snapshot.SyncObject{Ref: evidence.Ref{Namespace: c.Deployment.Namespace}})
}

// WatchScope describes the arguments that Watches goes by.
func (c *Controller) WatchScope() string {
	scope := "all namespaces"
	if !isOn(c.Spec.Flags, flagAllNamespaces, true) {
		scope = "only " + c.Deployment.Namespace
	}
	if selector := c.Spec.Flags[flagSelector]; selector != "" {
		scope += " with selector " + selector
	}
	return scope
}

// ArtifactPort is where the file server listens.
func (c *Controller) ArtifactPort() int32 {
	_, port, _ := net.SplitHostPort(c.Spec.Flags[flagStorageAddr])
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		return int32(number)
	}
	return defaultArtifactPort
}

// ArtifactService is the Service that the controller tells others to download
// from, or empty if it names none in its own namespace.
func (c *Controller) ArtifactService() string {
	if c.SharesPod {
		return "" // Its neighbours use localhost.
	}
	return c.serviceAt(c.Spec.Flags[flagAdvertised])
}

// EventsService is the Service that the controller posts its events to, or empty.
func (c *Controller) EventsService() string { return c.serviceAt(c.Spec.Flags[flagEventsAddr]) }

func (c *Controller) serviceAt(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "localhost" || unexpanded(address) {
		return ""
	}
	name, domain, _ := strings.Cut(parsed.Hostname(), ".")
	if namespace := c.Deployment.Namespace; domain == "" || domain == namespace || strings.HasPrefix(domain, namespace+".svc") {
		return name
	}
	return ""
}

func unexpanded(value string) bool { return strings.Contains(value, "$(") }

// SelectedBy reports whether a Service's selector matches the controller's pods.
func (c *Controller) SelectedBy(service evidence.Service) bool {
	return len(service.Selector) > 0 && labels.SelectorFromSet(service.Selector).Matches(labels.Set(c.Deployment.PodLabels))
}
