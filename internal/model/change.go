package model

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

	// Base is the commit that was compared with. It is empty if the clone lacks it.
	Base string `json:"base,omitempty"`
	// Built are the Kustomizations whose objects are known.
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
	// By is the Kustomization that applies it, and Origin its file.
	By     Ref    `json:"by"`
	Origin string `json:"origin,omitempty"`
	// Fields are paths, never values.
	Fields []string `json:"fields,omitempty"`
	// Version is that of the API at which it is applied to this cluster.
	Version string `json:"version,omitempty"`
	// StillInTree marks a Delete of an object whose manifest is still in Git, as after an oversight.
	StillInTree bool `json:"stillInTree,omitempty"`
}
