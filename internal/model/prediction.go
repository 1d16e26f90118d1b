package model

// Prediction is a fault that a change would bring.
type Prediction struct {
	// Code is the name of a cause.
	Code    string `json:"code"`
	Subject Ref    `json:"subject"`
	Message string `json:"message"`
	// Origin is the file to look in.
	Origin   string   `json:"origin,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	// Title and Advice replace those of the code.
	Title  string `json:"title,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Old is set if the fault is there without the change, too.
	Old bool `json:"old,omitempty"`
	// Harmless is set if it would stop nothing for now.
	Harmless bool `json:"harmless,omitempty"`
	// Meant is set for a harmless fault that the cluster will show as a real one.
	Meant bool `json:"meant,omitempty"`
	// Silent is set if no status will show it after the merge. It is for the checks alone.
	Silent bool `json:"-"`
	// Stops is the applier that would go no further, if any. It is for the checks alone.
	Stops Ref `json:"-"`
	// Missing is the object whose removal would bring the fault about.
	Missing Ref `json:"missing,omitzero"`
	// RemovedWith are, for data that would be deleted, the removed objects that take it with them.
	RemovedWith []Ref `json:"removedWith,omitempty"`
}

// AllowRemoval completes a sentence of advice with how a commit says that an object is meant to go.
func AllowRemoval(ref Ref) string {
	return "put the trailer Fluxverify-Ignore: " + ref.String() + " in the commit."
}
