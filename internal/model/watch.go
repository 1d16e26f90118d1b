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
	// Base is the artifact that its change is read against. It is zero for a new source, or if that is not known.
	Base Artifact `json:"base,omitzero"`

	// Repeated is set once it has had a verdict, and Verdict is its own part in that.
	Repeated bool   `json:"repeated,omitempty"`
	Verdict  string `json:"verdict,omitempty"`
	// Superseded is set once a later one has come. Nothing that is seen from then on speaks for it.
	Superseded bool `json:"superseded,omitempty"`
	// JudgedApart is set once it has had a run that left out the faults of other changes.
	JudgedApart bool `json:"judgedApart,omitempty"`
	// Unapplied is set if Flux was not seen to apply all of it, so that its change is part of the next.
	Unapplied bool `json:"unapplied,omitempty"`
}

// Artifact is where a source's files are served.
type Artifact struct {
	URL    string `json:"url"`
	Digest string `json:"digest"`
}

// OutlinedFile stands for a file of an artifact that is no longer served. It holds names, and no value.
type OutlinedFile struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Documents are the objects in the file, or the one that says what a kustomization.yaml includes.
	Documents []OutlinedDocument `json:"documents,omitempty"`
	// Allows has the lines of a file that allows removals.
	Allows []string `json:"allows,omitempty"`
}

// OutlinedDocument has the fields of a manifest that decide which objects a build yields.
type OutlinedDocument struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Metadata   struct {
		Name      string `json:"name,omitempty"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"metadata,omitzero"`
	// Spec is that of one of Flux's Kustomizations.
	Spec struct {
		Path            string `json:"path,omitempty"`
		Prune           bool   `json:"prune,omitempty"`
		TargetNamespace string `json:"targetNamespace,omitempty"`
		SourceRef       struct {
			Kind      string `json:"kind"`
			Namespace string `json:"namespace,omitempty"`
			Name      string `json:"name"`
		} `json:"sourceRef,omitzero"`
	} `json:"spec,omitzero"`

	// Of a kustomization.yaml.
	Resources  []string `json:"resources,omitempty"`
	Components []string `json:"components,omitempty"`
	Namespace  string   `json:"namespace,omitempty"`
	NamePrefix string   `json:"namePrefix,omitempty"`
	NameSuffix string   `json:"nameSuffix,omitempty"`
}

// Survey is a cheap reading that shows whether there is a change. No verdict rests on it.
type Survey struct {
	Revisions []Revision
	// Deliverable has the revision of each source that follows a repository and is in use.
	// Only a whole survey fills it.
	Deliverable map[Ref]string
	// Artifacts are those of the sources that a Kustomization can apply, and Repositories what each source fetches.
	Artifacts    map[Ref]Artifact
	Repositories map[Ref][]string
}

// WatchState is what a watcher keeps beside its baseline.
type WatchState struct {
	// Seen is the latest revision of each object, by its subject.
	Seen map[string]string `json:"seen"`
	// Artifacts has the latest of each source, by its subject. Outlines are by digest.
	Artifacts map[string]Artifact       `json:"artifacts,omitempty"`
	Outlines  map[string][]OutlinedFile `json:"outlines,omitempty"`
	// Covered are the digests of lagging sources' artifacts whose files another source has been seen to have too.
	Covered []string `json:"covered,omitempty"`
	// Superseded are the latest revisions that were replaced before they had passed.
	Superseded []Revision `json:"superseded,omitempty"`
	// Open are the revisions that await a verdict, the oldest first.
	Open []Revision `json:"open,omitempty"`

	// Verdict and Faults are those of the last report. Unmet are its revisions, unless it was a pass.
	Verdict string     `json:"verdict,omitempty"`
	Faults  []Fault    `json:"faults,omitempty"`
	Unmet   []Revision `json:"unmet,omitempty"`
	// Unfinished is set if a settled cause ended its run while other objects were in progress.
	Unfinished bool `json:"unfinished,omitempty"`
	// Blamed has the sources whose change broke an object, by that object's subject.
	Blamed map[string][]Ref `json:"blamed,omitempty"`

	// Unrelated broke beside the last change, which does not reach them. The baseline takes them in at the next.
	Unrelated []BaselineObject `json:"unrelated,omitempty"`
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
