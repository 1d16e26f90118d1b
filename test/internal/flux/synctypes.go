package flux

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// reconciled is the status that all of Flux's kinds share.
type reconciled struct {
	ObservedGeneration     int64              `json:"observedGeneration"`
	Conditions             []metav1.Condition `json:"conditions"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt,omitempty"`
}

type sourceStatus struct {
	reconciled `json:",inline"`
	Artifact   artifact `json:"artifact"`
}

type artifact struct {
	Revision       string      `json:"revision"`
	URL            string      `json:"url"`
	LastUpdateTime metav1.Time `json:"lastUpdateTime"`
}

type rootStatus struct {
	reconciled            `json:",inline"`
	LastAppliedRevision   string         `json:"lastAppliedRevision"`
	LastAttemptedRevision string         `json:"lastAttemptedRevision"`
	History               []historyEntry `json:"history,omitempty"`
	Inventory             *inventory     `json:"inventory,omitempty"`
}

type historyEntry struct {
	Digest               string      `json:"digest"`
	FirstReconciled      metav1.Time `json:"firstReconciled"`
	LastReconciled       metav1.Time `json:"lastReconciled"`
	LastReconciledStatus string      `json:"lastReconciledStatus"`
	Metadata             struct {
		Revision string `json:"revision"`
	} `json:"metadata"`
}

type inventory struct {
	Entries []inventoryEntry `json:"entries"`
}

type inventoryEntry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}
