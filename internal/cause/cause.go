// Package cause holds the one table of checks and causes that feeds the verdict,
// the explain command and the documentation.
package cause

import (
	"slices"
	"strings"
	"time"
)

// Code identifies a cause. Codes are a contract: add to them, never rename one.
type Code string

// Severity is what a cause does to the verdict.
type Severity string

// The severities.
const (
	Fail         Severity = "fail"
	Inconclusive Severity = "inconclusive"
	Warning      Severity = "warning"
)

// How long a cause must be seen before it may end a run early.
const (
	Never   time.Duration = 0
	Quickly time.Duration = 2 * time.Second
	Slowly  time.Duration = 30 * time.Second
)

// Cause is one row of the table.
type Cause struct {
	Code     Code
	Check    string
	Severity Severity
	Settles  time.Duration
	// Title completes a summary, after the names of the objects that have the cause.
	Title       string
	Explanation string
	// Advice holds for any instance. A report adds a command for the one at hand.
	Advice string
}

// All returns the causes by rank: of two on one object, the earlier is the root.
func All() []Cause { return slices.Clone(table) }

// Lookup finds a cause, whatever the case of its code.
func Lookup(code string) (Cause, bool) {
	i := slices.IndexFunc(table, func(c Cause) bool { return strings.EqualFold(string(c.Code), code) })
	if i < 0 {
		return Cause{}, false
	}
	return table[i], true
}

// Rank is the code's place in the table.
func (c Code) Rank() int {
	return slices.IndexFunc(table, func(row Cause) bool { return row.Code == c })
}

// Row returns the code's row.
func (c Code) Row() Cause { return table[c.Rank()] }

// The ids of the checks.
const (
	Access     = "access"
	Components = "components"
	Readiness  = "readiness"
	Lease      = "lease"
	Probes     = "probes"
	Version    = "version"
	CRDs       = "crds"
	Services   = "services"
	Sync       = "sync"
)

// Check is one question that a look answers.
type Check struct {
	ID        string
	HoldsWhen string
}

// Checks returns the checks in the order of a report.
func Checks() []Check {
	return []Check{
		{Access, "The API server answers and lets the caller read."},
		{Components, "Every expected controller exists and is meant to run."},
		{Readiness, "Each controller's rollout is done, allowing for standbys, on live nodes, with no recent crash."},
		{Lease, "Exactly one process acts for each controller: a running container of the current ReplicaSet that keeps renewing its Lease."},
		{Probes, "The pod spec's probes are ones that this version serves, and they answer."},
		{Version, "The running images form one release, the expected one, on a Kubernetes that suits it."},
		{CRDs, "The APIs that this version needs are served."},
		{Services, "Each Service and webhook leads to the pods that can serve it, and only those."},
		{Sync, "The root source and Kustomization are Ready, at one revision, by the word of the controllers that run now."},
	}
}

// CheckIDs returns the ids of Checks.
func CheckIDs() []string {
	var ids []string
	for _, check := range Checks() {
		ids = append(ids, check.ID)
	}
	return ids
}
