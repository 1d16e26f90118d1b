package model

import "time"

// Action is what a change does to an object.
type Action string

// The actions. Their values are part of the report.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Change is what some commits do to a cluster, as a clone shows it.
type Change struct {
	Objects []ObjectChange `json:"objects,omitempty"`
	// Touched are the Kustomizations whose build differs, and the releases whose spec, values or chart do.
	Touched []Ref `json:"touched,omitempty"`
	// Untouched are those of which the clone shows that nothing differs. Of any other it cannot tell.
	Untouched []Ref `json:"untouched,omitempty"`
	// Affected are unchanged objects that a merged change may break, such as the Service of a changed workload.
	Affected []Ref `json:"affected,omitempty"`

	// Settings are edits that a running pod does not see.
	Settings []Setting `json:"settings,omitempty"`
	// Undone is the time of the commit that the change takes back, if it does. A pod that is older has never read what that brought.
	Undone time.Time `json:"undone,omitzero"`
	// Foreseen are the faults of a merged change that nothing in Git mends. They fail nothing until the cluster shows them.
	Foreseen []Prediction `json:"foreseen,omitempty"`
	// Charts and Images are those that the change brings or replaces.
	Charts []ChartChange `json:"charts,omitempty"`
	Images []ImageChange `json:"images,omitempty"`
	// Base is the commit that was compared with. It is empty if the clone lacks it.
	Base string `json:"base,omitempty"`
	// Built are the Kustomizations whose objects are known, and the releases of which that holds both before and after.
	Built []Ref `json:"built,omitempty"`
	// Trailers are the values of the commits' Fluxverify-Ignore trailers.
	Trailers []string `json:"trailers,omitempty"`
	// Predictions are the faults that a preflight foresees.
	Predictions []Prediction `json:"predictions,omitempty"`
	// NotChecked names what could not be known. It fails nothing.
	NotChecked []string `json:"notChecked,omitempty"`
	// Errors are the reads that failed, and that a verdict needs.
	Errors []*Error `json:"errors,omitempty"`
}

// ObjectChange is one object's part in a Change.
type ObjectChange struct {
	Action  Action `json:"action"`
	Subject Ref    `json:"subject"`
	// By is the Kustomization or the HelmRelease that applies it, and Origin its file.
	By     Ref    `json:"by"`
	Origin string `json:"origin,omitempty"`
	// Fields are paths, never values.
	Fields []string `json:"fields,omitempty"`
	// Diff has the values, from the two builds. It never holds those of a Secret.
	Diff []FieldChange `json:"diff,omitempty"`
	// Noise is set if nothing differs but labels and annotations that follow from a chart's version.
	Noise bool `json:"noise,omitempty"`
	// Cautions say what a reviewer should look at twice.
	Cautions []string `json:"cautions,omitempty"`
	// Version is that of the API at which it is applied to this cluster.
	Version string `json:"version,omitempty"`
	// StillInTree marks a Delete of an object whose manifest is still in Git, as after an oversight.
	StillInTree bool `json:"stillInTree,omitempty"`
}

// FieldChange is one field's values, as text. From or To is empty where the field is absent.
type FieldChange struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Noise is set for a version label that has no effect of its own.
	Noise bool `json:"noise,omitempty"`
}

// ChartChange is a release's move from one version of a chart to another. From is empty for a new release.
type ChartChange struct {
	Release Ref    `json:"release"`
	Chart   string `json:"chart"`
	From    string `json:"from,omitempty"`
	To      string `json:"to"`
	// Origin is the file of the release.
	Origin string `json:"origin,omitempty"`
}

// ImageChange is an image that a change brings. From is the one that it replaces, if any.
type ImageChange struct {
	From     string `json:"from,omitempty"`
	To       string `json:"to"`
	Subjects []Ref  `json:"subjects"`
	// Found is nil unless its registry said whether it has the image.
	Found *bool `json:"found,omitempty"`
}

// Setting is a ConfigMap or a Secret whose data a change edits, and a workload whose pods read that only as they start,
// as environment or through a subPath. The change leaves the workload's pod template as it is.
type Setting struct {
	Source   Ref `json:"source"`
	Workload Ref `json:"workload"`
	// Origin is the file of Source.
	Origin string `json:"origin,omitempty"`
	// Reloaded is set if the workload or Source asks a reloader for a restart.
	Reloaded bool `json:"reloaded,omitempty"`
}
