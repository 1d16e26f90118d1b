package flux

// These are the fields of a GitRepository and a Kustomization that a bootstrap fills.

type sourceSpec struct {
	URL      string `json:"url"`
	Interval string `json:"interval"`
	Ref      struct {
		Branch string `json:"branch"`
	} `json:"ref"`
	SecretRef reference `json:"secretRef"`
}

type rootSpec struct {
	SourceRef reference `json:"sourceRef"`
	Path      string    `json:"path"`
	Interval  string    `json:"interval"`
	Prune     bool      `json:"prune"`
	Suspend   bool      `json:"suspend,omitempty"`
}

type reference struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}
