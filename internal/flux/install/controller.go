// Package install works out, from a snapshot alone, what is installed: which
// containers are controllers, how they are configured, and by what method they came.
package install

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const defaultArtifactPort = 9090

// Controller is one container of a workload that runs a known controller.
type Controller struct {
	model.Owner
	Profile *profile.Profile
	// Version is the template's, or nil if its tag states none.
	Version *semver.Version
}

// SharesPod reports whether other controllers run in the same pod.
func (c *Controller) SharesPod() bool { return len(c.Siblings) > 0 }

// election follows from the profile and the container's arguments.
func (c *Controller) election() model.Election {
	traits, flags := c.Traits(), c.Spec.Flags
	election := model.Election{On: isOn(flags, traits.ElectionFlag, traits.ElectsByDefault) && !isOn(flags, traits.NoElectionFlag, false), Lock: c.lock()}
	if election.Parallel = c.Profile.ActsInParallel; traits.ElectionFlag == "" && traits.LockName == "" {
		election.On = election.On || asksForElection(flags)
	}
	if c.Profile.ServesArtifacts {
		election.LeaderPort = c.ArtifactPort()
	}
	return election
}

// Traits is how the template's version behaves.
func (c *Controller) Traits() profile.Traits { return c.Profile.At(c.Version) }

func (c *Controller) lock() model.Lock {
	traits, flags := c.Traits(), c.Spec.Flags
	lock := model.Lock{
		Namespace:   cmp.Or(flags[traits.LockNamespaceFlag], lockNamespaceIn(flags), traits.LockNamespace, c.Workload.Namespace),
		Name:        cmp.Or(flags[traits.LockNameFlag], traits.ShardLockName(flags[flagSelector])),
		IsConfigMap: traits.LockIsConfigMap,
		RetryPeriod: traits.RetryPeriod.Duration,
	}
	if unexpanded(flags[flagSelector]) {
		lock.Name, lock.NameIsPrefix = traits.LockName, true
	}
	// What hangs on a variable that cannot be read here is found by who holds it.
	if unexpanded(lock.Name) || unexpanded(lock.Namespace) {
		lock.Name, lock.Namespace = "", c.Workload.Namespace
	}
	if ttl, err := time.ParseDuration(flags[flagElectionTTL]); err == nil && ttl > 0 {
		lock.RetryPeriod = ttl / 4
	}
	if period, err := time.ParseDuration(flags[flagRetryPeriod]); err == nil && period > 0 {
		lock.RetryPeriod = period
	}
	return lock
}

// Watches reports whether the controller's arguments let it see an object.
func (c *Controller) Watches(object *model.FluxObject) bool {
	if namespace := c.WatchedNamespace(); namespace != "" && object.Namespace != namespace {
		return false
	}
	selector, err := labels.Parse(c.Spec.Flags[flagSelector])
	// A selector that cannot be read here is judged by the object's status instead.
	return err != nil || selector.Matches(labels.Set(object.Labels))
}

// WatchedNamespace is empty for all of them.
func (c *Controller) WatchedNamespace() string {
	if isOn(c.Spec.Flags, flagAllNamespaces, true) {
		return ""
	}
	return c.Workload.Namespace
}

// Refuses reports whether the controller's arguments deny an object its source.
func (c *Controller) Refuses(object *model.FluxObject) bool {
	return isOn(c.Spec.Flags, flagNoCrossNamespace, false) && object.Source.Name != "" && object.Source.Namespace != object.Namespace
}

// Gates names the feature gates that the arguments set, to either value.
func (c *Controller) Gates() []string {
	var gates []string
	for setting := range strings.SplitSeq(c.Spec.Flags[flagGates], ",") {
		if gate, _, _ := strings.Cut(strings.TrimSpace(setting), "="); gate != "" && !unexpanded(gate) {
			gates = append(gates, gate)
		}
	}
	return gates
}

// IsShard reports whether the controller serves only the objects labelled for it.
func (c *Controller) IsShard() bool {
	return c.Name != c.Profile.Name && strings.Contains(c.Spec.Flags[flagSelector], "shard") &&
		!c.Watches(&model.FluxObject{Ref: model.Ref{Namespace: c.Workload.Namespace}})
}

// WatchScope describes the arguments that Watches goes by.
func (c *Controller) WatchScope() string {
	scope := "all namespaces"
	if c.WatchedNamespace() != "" {
		scope = "only " + c.Workload.Namespace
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
	if c.SharesPod() {
		return "" // The others in its pod use localhost.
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
	if namespace := c.Workload.Namespace; domain == "" || domain == namespace || strings.HasPrefix(domain, namespace+".svc") {
		return name
	}
	return ""
}

func unexpanded(value string) bool { return strings.Contains(value, "$(") }

// Planned returns a controller that does not run yet, of which only the arguments can be judged. version may be nil.
func Planned(p *profile.Profile, deployment model.Ref, version *semver.Version, flags map[string]string) *Controller {
	workload := &model.Workload{Namespace: deployment.Namespace, Name: deployment.Name}
	return &Controller{Owner: model.Owner{Name: deployment.Name, Workload: workload, Spec: &model.Container{Flags: flags}}, Profile: p, Version: version}
}
