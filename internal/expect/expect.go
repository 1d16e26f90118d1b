// Package expect defines what the user asked of a cluster. Its JSON is the header of a recording.
package expect

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// None is the value of Components or Sync that leaves them out.
const None = "none"

// Expectations is what the user asked of the cluster. With the snapshots, it is
// all that a verdict depends on.
type Expectations struct {
	Namespace string `json:"namespace"`
	// Components replaces the controllers that must exist. Empty means infer them.
	Components      []string `json:"components,omitempty"`
	ExtraComponents []string `json:"extraComponents,omitempty"`
	Addons          []string `json:"addons,omitempty"`

	Version  string `json:"version,omitempty"`
	Revision string `json:"revision,omitempty"`
	// HasRepo is set if there is a clone to compare revisions in.
	HasRepo   bool       `json:"hasRepo,omitempty"`
	Manifests *Manifests `json:"manifests,omitempty"`
	// Sync is [namespace/]name, None, or empty to find it.
	Sync      string        `json:"sync,omitempty"`
	Reconcile bool          `json:"reconcile,omitempty"`
	StableFor time.Duration `json:"stableFor,omitempty"`
	// Upgrade is set for a preflight.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Change is set if the change is read from a clone.
	Change *Change `json:"change,omitempty"`

	// Managed is set to judge Flux's objects and workloads too.
	Managed *Scope `json:"managed,omitempty"`
	// MinPodUptime is how long the pods of a rollout must have stayed up. Unless
	// StableFor asks for that too, a run that reaches its Timeout first only warns.
	MinPodUptime time.Duration `json:"minPodUptime,omitempty"`
	Timeout      time.Duration `json:"timeout,omitempty"`
	// ReconcileAll extends Reconcile to whatever has yet to take the change.
	ReconcileAll bool `json:"reconcileAll,omitempty"`
	NoLogs       bool `json:"noLogs,omitempty"`
	// Tenant is set in what ForTenant returns.
	Tenant bool `json:"-"`
	// InFleet is set if other clusters are verified beside this one, so that a baseline may lack it.
	InFleet bool `json:"inFleet,omitempty"`
	// HasBaseline is set if only what worked before, or is new, can fail.
	HasBaseline bool `json:"hasBaseline,omitempty"`
	// BaselineIsEarlier is set if the baseline is known to excuse no fault of the change, whatever revisions it notes.
	BaselineIsEarlier bool `json:"baselineIsEarlier,omitempty"`
	// Saving is set while a baseline is taken, to how long objects in progress are given.
	Saving *time.Duration `json:"saving,omitempty"`
	// AwaitsRecovery gives that time also to faults that may mend themselves. Recordings of version 1 did not.
	AwaitsRecovery bool `json:"awaitsBlips,omitempty"`
	// Wait, if set, names the objects to judge in place of Flux.
	Wait []model.Query `json:"wait,omitempty"`

	// Profiles are those that were read at run time.
	Profiles json.RawMessage `json:"profiles,omitempty"`

	// NoFailFast keeps a settled cause from ending the run.
	NoFailFast bool            `json:"noFailFast,omitempty"`
	Strict     bool            `json:"strict,omitempty"`
	Skip       []verdict.Check `json:"skip,omitempty"`
}

// WantsFlux is false when only add-ons or other objects are verified.
func (e *Expectations) WantsFlux() bool { return e.Wait == nil && !slices.Contains(e.Components, None) }

// ForTenant returns what is left to require if Flux's own namespace may not be read. It is
// nil unless the run keeps to other namespaces, and asks nothing of Flux itself.
func (e *Expectations) ForTenant() *Expectations {
	ofFlux := e.Version != "" || e.Manifests != nil || e.Upgrade != nil || e.Sync != "" || (e.Reconcile && !e.ReconcileAll) ||
		len(e.Components)+len(e.ExtraComponents)+len(e.Addons) > 0
	if e.Managed == nil || e.Managed.Reads(e.Namespace) || ofFlux {
		return nil
	}
	tenant := *e
	tenant.Tenant, tenant.Components, tenant.Skip = true, []string{None}, cause.FluxChecks()
	return &tenant
}

// AddonsByName returns the add-ons that are given as NAMESPACE/NAME.
func (e *Expectations) AddonsByName() []string {
	return slices.DeleteFunc(slices.Clone(e.Addons), func(addon string) bool { return !strings.Contains(addon, "/") })
}

// Skips reports whether a check is left out.
func (e *Expectations) Skips(check verdict.Check) bool {
	if e.Change.SkipsFluxHealth() && slices.Contains(cause.FluxChecks(), check) {
		return true
	}
	return slices.Contains(e.Skip, check) || (check == cause.Sync && (e.Sync == None || !e.WantsFlux()))
}

// Upgrade is the target of a preflight.
type Upgrade struct {
	// To is a release of Flux, and Kubernetes a version of that. Either may be empty.
	To         string     `json:"to"`
	Kubernetes string     `json:"kubernetes,omitempty"`
	Manifests  *Manifests `json:"manifests,omitempty"`
}

// KubernetesTarget is empty unless a Kubernetes upgrade is in question. u may be nil.
func (u *Upgrade) KubernetesTarget() string { return ptr.Deref(u, Upgrade{}).Kubernetes }

// Manifests is what a file of Flux manifests promises.
type Manifests struct {
	// Version is the files' version label or a FluxInstance's version, which may be a range.
	Version     string               `json:"version,omitempty"`
	Controllers []ManifestController `json:"controllers"`
	APIs        model.APIs           `json:"apis,omitempty"`
}

// ManifestController is one controller in the manifests.
type ManifestController struct {
	Profile    string `json:"profile"`
	Deployment string `json:"deployment"`
	// Image is empty for a controller that a FluxInstance asks for.
	Image string `json:"image"`
	// Flags are as in model.Container.
	Flags map[string]string `json:"flags,omitempty"`
}

// NamesImages reports whether there are manifests to compare images with. m may be nil.
func (m *Manifests) NamesImages() bool {
	return m != nil && slices.ContainsFunc(m.Controllers, func(c ManifestController) bool { return c.Image != "" })
}

// Scope is the part of what Flux manages that a run covers.
type Scope struct {
	// Only is empty for all namespaces.
	Only []string `json:"only,omitempty"`
	// Ignore holds globs of the form Kind/namespace/name.
	Ignore []string `json:"ignore,omitempty"`
}

// Reads reports whether a namespace is listed.
func (s *Scope) Reads(namespace string) bool {
	return len(s.Only) == 0 || slices.Contains(s.Only, namespace)
}
