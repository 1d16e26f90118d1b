package verdict

import "time"

// Check identifies one question that a reading answers.
type Check string

// Status is the result of one check on one subject.
type Status string

// The statuses. An Outcome shows the last two as Unknown.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
	Skipped Status = "skipped"
	// Unread means that a read failed.
	Unread Status = "unread"
	// Deferred means that a brief reading left the evidence out.
	Deferred Status = "deferred"
)

func (s Status) lacksEvidence() bool { return s == Unread || s == Deferred }

// How long a fault must be seen before it may end a run early.
const (
	Never   time.Duration = 0
	Quickly time.Duration = 2 * time.Second
	Slowly  time.Duration = 30 * time.Second
)

// Code is one kind of fault. Codes are compared by address.
type Code struct {
	Name  string
	Check Check
	// Rank orders codes: of two faults in one group, the lower explains the other.
	Rank int
	// Status and Settles are what a finding starts with.
	Status  Status
	Settles time.Duration
	// Transient marks a state that every healthy change goes through.
	Transient bool
	// Title completes a summary, after the names of the objects that have the fault.
	Title       string
	Explanation string
	// Advice holds for any instance. A finding adds a command for the one at hand.
	Advice string
}

// String returns the name, which is empty for no code.
func (c *Code) String() string {
	if c == nil {
		return ""
	}
	return c.Name
}
