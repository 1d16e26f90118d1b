package model

import "time"

// Revision is what a source has fetched, or the image that one of Flux's controllers is set to run.
type Revision struct {
	Of   Ref    `json:"of"`
	Name string `json:"name"`
	// Previous is empty for the first that was seen of the object.
	Previous string `json:"previous,omitempty"`
	// Commit is the Git revision that it is, or was built from. It may be empty.
	Commit string `json:"commit,omitempty"`
	// FetchedAt is by the clock of source-controller. It is zero for a controller.
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	// Repeated is set once it has had a verdict.
	Repeated bool `json:"repeated,omitempty"`
}

// Survey is a cheap reading that shows whether there is a change. No verdict rests on it.
type Survey struct {
	Revisions []Revision
	// Deliverable has the revision of each source that follows a repository and is in use.
	// Only a whole survey fills it.
	Deliverable map[Ref]string
}

// WatchState is what a watcher keeps beside its baseline.
type WatchState struct {
	// Seen is the latest revision of each object, by its subject.
	Seen map[string]string `json:"seen"`
	// Open are the revisions that await a verdict, the oldest first.
	Open []Revision `json:"open,omitempty"`

	// Verdict and Faults are those of the last report. Unmet are its revisions, unless it was a pass.
	Verdict string     `json:"verdict,omitempty"`
	Faults  []Fault    `json:"faults,omitempty"`
	Unmet   []Revision `json:"unmet,omitempty"`
	// Unfinished is set if a settled cause ended its run while other objects were in progress.
	Unfinished bool `json:"unfinished,omitempty"`

	// Removed and Suspended are what the last change did, perhaps on purpose. The baseline takes them in at the next.
	Removed   []Ref            `json:"removed,omitempty"`
	Suspended []BaselineObject `json:"suspended,omitempty"`

	// Unsent are in the order of their verdicts.
	Unsent []Notification `json:"unsent,omitempty"`
}

// Notification is a verdict on its way to notification-controller.
type Notification struct {
	Source Ref `json:"source"`
	// Revision and Commit are empty for a change that no source brought.
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Verdict  string `json:"verdict"`
	// Code is that of the first cause, if there is one.
	Code    string    `json:"code,omitempty"`
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}
