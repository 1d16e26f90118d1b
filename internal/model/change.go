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
}
