package expect

// DryRun says whether a preflight may send objects to the API server.
type DryRun string

// The modes of a dry run.
const (
	// DryRunAuto sends what the caller may, and names the rest as not checked.
	DryRunAuto DryRun = "auto"
	// DryRunServer requires that the caller may.
	DryRunServer DryRun = "server"
	// DryRunClient sends only reads and access reviews.
	DryRunClient DryRun = "client"
)

// Change is what the user asked about the commits in a clone.
type Change struct {
	// DryRun is set for a change that is yet to be merged.
	DryRun DryRun `json:"dryRun,omitempty"`
	// SkipFluxHealth is set if how Flux works today is not in question, so that a change which mends it can pass.
	SkipFluxHealth bool `json:"alone,omitempty"`
	// BesideManifests is set if the user gave Flux's manifests apart from the clone.
	BesideManifests bool `json:"besideManifests,omitempty"`
	// NoCluster is set if Git alone is judged.
	NoCluster bool `json:"noCluster,omitempty"`
	// Since is the commit before a merged change, if no baseline tells.
	Since string `json:"since,omitempty"`
}

// Predicts reports whether the change is yet to be merged. c may be nil, as for the other methods.
func (c *Change) Predicts() bool { return c != nil && c.DryRun != "" }

// SkipsFluxHealth reports whether nothing but the change is judged.
func (c *Change) SkipsFluxHealth() bool { return c != nil && c.SkipFluxHealth }

// HasSince reports whether Git alone says what came before.
func (c *Change) HasSince() bool { return c != nil && c.Since != "" }
