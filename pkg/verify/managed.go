package verify

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Managed describes what Flux manages.
type Managed struct {
	// Baseline is nil if the run had none.
	Baseline *BaselineInfo `json:"baseline,omitempty"`
	// Only and Ignore repeat what the run was asked to cover and to leave out.
	Only   []string `json:"only,omitempty"`
	Ignore []string `json:"ignore,omitempty"`
	Counts []Count  `json:"counts"`
	// Mended is how many objects were broken in the baseline, and work now.
	Mended int `json:"mended"`
	// Remote names the objects whose workloads are on another cluster, and were not judged.
	Remote []string `json:"remote"`
	// NotJudged says what else the verdict does not rest on, such as a kind that the caller may not list.
	NotJudged []string `json:"notJudged"`
	// Resources are the custom ones that the inventories hold and that have a status. A role must list them.
	Resources []string        `json:"resources"`
	Objects   []ManagedObject `json:"objects"`
}

// BaselineInfo says which baseline a run compared with.
type BaselineInfo struct {
	SavedAt     time.Time `json:"savedAt"`
	FluxVersion string    `json:"fluxVersion"`
}

// Count is how many objects of one family are in each state.
type Count struct {
	// Of is Kustomizations, HelmReleases, ResourceSets, Sources, Image automation, Workloads or Other objects.
	Of           string `json:"of"`
	Working      int    `json:"working"`
	Failing      int    `json:"failing"`
	Waiting      int    `json:"waiting"`
	BrokenBefore int    `json:"brokenBefore"`
	Suspended    int    `json:"suspended"`
	Ignored      int    `json:"ignored"`
}

// ManagedObject is one of Flux's objects, or an object that one applied.
type ManagedObject struct {
	Subject string `json:"subject"`
	// State is working, failing, waiting, brokenBefore, suspended or ignored.
	State string `json:"state"`
	// Before is its state in the baseline: working, broken, inProgress or suspended.
	Before string `json:"before,omitempty"`
	// Cause is the code of the root cause, which may lie in another object.
	Cause string `json:"cause,omitempty"`
}

func describeManaged(e *managed.Set, out *verdict.Outcome) *Managed {
	m := &Managed{Only: e.Scope.Only, Ignore: e.Scope.Ignore, Counts: []Count{}, Remote: []string{}, NotJudged: e.NotJudged(out)}
	resources := sets.New[string]()
	for _, listing := range e.Objects.Listings {
		resources.Insert(listing.Resource)
	}
	m.Resources = sets.List(resources.Delete(""))
	if e.Before != nil {
		m.Baseline = &BaselineInfo{SavedAt: e.Before.SavedAt, FluxVersion: e.Before.FluxVersion}
	}
	for _, o := range e.FluxObjects {
		if o.Remote && !e.LeftOut(o.Ref) {
			m.Remote = append(m.Remote, o.String())
		}
	}
	counts := map[model.Family]map[managed.State]int{}
	m.Objects = each(e.Statuses(out), func(s managed.ObjectStatus) ManagedObject {
		if counts[s.Family] == nil {
			counts[s.Family] = map[managed.State]int{}
		}
		if counts[s.Family][s.State]++; s.State == managed.Working && s.Before == model.WasBroken {
			m.Mended++
		}
		return ManagedObject{Subject: s.String(), State: string(s.State), Before: string(s.Before), Cause: s.Cause.String()}
	})
	for _, family := range model.Families {
		if n := counts[family]; n != nil {
			m.Counts = append(m.Counts, Count{
				Of: string(family), Working: n[managed.Working], Failing: n[managed.Failing], Waiting: n[managed.Waiting],
				BrokenBefore: n[managed.BrokenBefore], Suspended: n[managed.Suspended], Ignored: n[managed.Ignored],
			})
		}
	}
	return m
}
