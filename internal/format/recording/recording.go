// Package recording stores the evidence of a run as JSON Lines: a header, a line
// for each reading of the cluster, and a line for the end. Lines are written as
// they happen, so a run that is killed keeps the readings that it took.
//
// A fleet's recording has a header of its own, and then the lines of its
// clusters' recordings as they came, each wrapped with its cluster's number.
package recording

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	// FormatVersion rises when a reader of the last version could misjudge a file.
	// Every earlier version must still open.
	FormatVersion = 3

	kind      = "Recording"
	fleetKind = "FleetRecording"
)

// Header is the first line of a cluster's recording.
type Header struct {
	Kind          string              `json:"kind"`
	FormatVersion int                 `json:"formatVersion"`
	StartedAt     time.Time           `json:"startedAt"`
	Context       string              `json:"context,omitempty"`
	Expectations  expect.Expectations `json:"expectations"`
}

// End is the last line of a cluster's recording.
type End struct {
	By       string        `json:"by"`
	Duration time.Duration `json:"duration"`
}

// Entry is a line after the header. One of its fields is set.
type Entry struct {
	Reading *model.Snapshot `json:"look,omitempty"`
	End     *End            `json:"end,omitempty"`
}

// format is the part of a first line that no later version may change.
type format struct {
	Kind          string `json:"kind"`
	FormatVersion int    `json:"formatVersion"`
}

type fleetHeader struct {
	format
	Contexts []string `json:"contexts"`
}
