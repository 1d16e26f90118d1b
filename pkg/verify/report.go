package verify

import "time"

// APIVersion is the version of the report's format.
const APIVersion = "fluxverify/v1"

// Verdict is the answer of a run.
type Verdict string

// The verdicts.
const (
	// Pass means that every required check held in one reading. There may be warnings.
	Pass Verdict = "pass"
	// Fail means that the cluster was seen to be wrong, whatever else could not be read.
	Fail Verdict = "fail"
	// Inconclusive means that nothing was seen to be wrong but evidence is
	// missing, or that the run was interrupted.
	Inconclusive Verdict = "inconclusive"
)

// Ending is why a run stopped.
type Ending string

// The endings.
const (
	EndedByPass      Ending = "pass"
	EndedBySettled   Ending = "settled"
	EndedByDeadline  Ending = "deadline"
	EndedByInterrupt Ending = "interrupt"
)

// Status is the result of one check on one subject.
type Status string

// The statuses.
const (
	StatusPass    Status = "pass"
	StatusWarn    Status = "warn"
	StatusFail    Status = "fail"
	StatusUnknown Status = "unknown"
	StatusSkipped Status = "skipped"
)

// Report is the result of a run. Its lists are sorted and never nil. Ids, codes
// and fields are stable across releases; wording is not.
type Report struct {
	APIVersion      string       `json:"apiVersion"`
	Kind            string       `json:"kind"`
	Verdict         Verdict      `json:"verdict"`
	EndedBy         Ending       `json:"endedBy"`
	StartedAt       time.Time    `json:"startedAt"`
	DurationSeconds float64      `json:"durationSeconds"`
	Cluster         Cluster      `json:"cluster"`
	Flux            Flux         `json:"flux"`
	Expected        Expected     `json:"expected"`
	Sync            Sync         `json:"sync"`
	Controllers     []Controller `json:"controllers"`
	// Managed is nil unless what Flux manages was judged.
	Managed *Managed `json:"managed,omitempty"`
	// Changes, Charts, Images and Comparison are nil unless the change was read from a clone.
	Changes    []Change    `json:"changes,omitzero"`
	Charts     []Chart     `json:"charts,omitzero"`
	Images     []Image     `json:"images,omitzero"`
	Comparison *Comparison `json:"comparison,omitempty"`
	// Watch is nil unless the report is one of a watch.
	Watch *WatchInfo `json:"watch,omitempty"`
	// Causes holds root causes only, the most fundamental first.
	Causes   []Cause `json:"causes"`
	Warnings []Cause `json:"warnings"`
	Checks   []Check `json:"checks"`
	// Waiting names what was still in progress when a settled cause ended the run.
	Waiting []string `json:"waiting,omitempty"`
	// Omitted is the optional evidence that could not be read.
	Omitted []string `json:"omitted"`
}

// Cluster says which cluster was verified.
type Cluster struct {
	Context           string `json:"context"`
	KubernetesVersion string `json:"kubernetesVersion"`
}

// Flux describes the install.
type Flux struct {
	// Version is a release such as v2.8.8, a minor such as v2.8.x when the images
	// fit no one release, or empty.
	Version string `json:"version"`
	// InstalledBy is bootstrap, install, manifests, helm, operator, aks, aio or unknown.
	InstalledBy string `json:"installedBy"`
	Namespace   string `json:"namespace"`
	// Chart is the Helm chart's version, which is not Flux's.
	Chart string `json:"chart,omitempty"`
	// NotJudged is set for a tenant, who may not read Namespace.
	NotJudged bool `json:"notJudged,omitempty"`
}

// Expected repeats what the run was asked to require.
type Expected struct {
	Version          string   `json:"version,omitempty"`
	Revision         string   `json:"revision,omitempty"`
	Manifests        bool     `json:"manifests,omitempty"`
	Components       []string `json:"components,omitempty"`
	Addons           []string `json:"addons,omitempty"`
	Reconcile        bool     `json:"reconcile,omitempty"`
	StableForSeconds float64  `json:"stableForSeconds,omitempty"`
	UpgradeTo        string   `json:"upgradeTo,omitempty"`
	// Kubernetes is the version that a preflight asked about.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Merge is set for the preflight of a clone, and Since is the commit before a merged change.
	Merge bool   `json:"merge,omitempty"`
	Since string `json:"since,omitempty"`
	// Saving is set while a baseline is taken.
	Saving bool `json:"saving,omitempty"`
	// Objects is set for a wait on objects. The report then says nothing of Flux.
	Objects bool `json:"objects,omitempty"`
}

// Sync describes the root Kustomization. Its fields are empty if there is none.
type Sync struct {
	Name            string `json:"name"`
	Namespace       string `json:"namespace"`
	SourceRevision  string `json:"sourceRevision"`
	AppliedRevision string `json:"appliedRevision"`
}

// Controller is a controller of Flux, its operator, or an add-on.
type Controller struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Image   string `json:"image"`
	Version string `json:"version"`
	// Leader is the pod that acts, or empty.
	Leader string `json:"leader"`
	// Lease is the name of its Lease, if it has one.
	Lease    string `json:"lease,omitempty"`
	Replicas int    `json:"replicas"`
	Ready    int    `json:"ready"`
	Standbys int    `json:"standbys"`
}

// Cause is one fault, with all the objects that share it.
type Cause struct {
	Code string `json:"code"`
	// Settled is set when waiting longer would not have helped.
	Settled bool `json:"settled"`
	// Inconclusive is set when evidence is lacking, and nothing was seen to be wrong.
	Inconclusive bool `json:"inconclusive,omitempty"`
	// Subjects read Kind/namespace/name, or Kind/name.
	Subjects []string `json:"subjects"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// History says how the subjects stood in the baseline, and what has changed since.
	History []string `json:"history,omitempty"`
	// Origins are the folders in Git that hold the subjects.
	Origins []string `json:"origins,omitempty"`
	// Fix is the next step in one line: Advice, and then Commands.
	Fix    string `json:"fix"`
	Advice string `json:"advice"`
	// Commands can be pasted into a POSIX shell.
	Commands     []string      `json:"commands"`
	Consequences []Consequence `json:"consequences"`
}

// Consequence is a finding that a Cause accounts for.
type Consequence struct {
	Code    string `json:"code"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Check is the result of one check on one subject.
type Check struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	// Controller is the name of the controller that the subject belongs to, if any.
	Controller string `json:"controller,omitempty"`
	Status     Status `json:"status"`
	Cause      string `json:"cause,omitempty"`
	Message    string `json:"message"`
}
