package verify

import "github.com/fluxverify/kubectl-fluxverify/internal/model"

// Change is what the commits in a clone do to one object.
type Change struct {
	// Action is create, update, replace or delete.
	Action  string `json:"action"`
	Subject string `json:"subject"`
	// By is the Kustomization that applies it.
	By string `json:"by"`
	// Origin is its file. It is empty for a deleted object that only an inventory names.
	Origin string `json:"origin"`
	// Fields are the paths that differ, never their values.
	Fields []string `json:"fields"`
}

// Comparison says what Report.Changes rest on.
type Comparison struct {
	// Base is the commit that was compared with. It is empty if the clone lacks it, and everything then counts as changed.
	Base string `json:"base"`
	// Kustomizations is how many were built.
	Kustomizations int `json:"kustomizations"`
	// Ignored are the values of the commits' Fluxverify-Ignore trailers.
	Ignored []string `json:"ignored"`
	// NotChecked names what could not be known. It fails nothing.
	NotChecked []string `json:"notChecked"`
}

func describeChange(c *model.Change) ([]Change, *Comparison) {
	changes := each(c.Objects, func(o model.ObjectChange) Change {
		return Change{Action: string(o.Action), Subject: o.Subject.String(), By: o.By.String(), Origin: o.Origin, Fields: distinct(o.Fields)}
	})
	return changes, &Comparison{Base: c.Base, Kustomizations: len(c.Built), Ignored: distinct(c.Trailers), NotChecked: distinct(c.NotChecked)}
}
