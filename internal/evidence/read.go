// Package evidence defines what is read about any workload, with each read's error
// beside its data. It knows nothing of Flux.
//
// These types are the allow-list of what leaves the cluster, and their JSON is
// part of a recording. Add fields freely; renaming or removing one needs a new
// recording format version.
package evidence

import (
	"regexp"
	"slices"
)

// Read is the outcome of one read. The zero value is a read that was not made,
// so missing evidence can never be taken for an empty list.
type Read[T any] struct {
	OK    bool   `json:"ok,omitempty"`
	Value T      `json:"value,omitzero"`
	Err   *Error `json:"error,omitempty"`
}

// ReadOf pairs a value with its error.
func ReadOf[T any](value T, err *Error) Read[T] {
	if err != nil {
		return Read[T]{Err: err}
	}
	return Read[T]{OK: true, Value: value}
}

// Tried reports whether the read was made at all.
func (r Read[T]) Tried() bool { return r.OK || r.Err != nil }

// Reason is the kind of an Error.
type Reason string

// The reasons.
const (
	Unreachable  Reason = "Unreachable"
	Unauthorized Reason = "Unauthorized"
	Forbidden    Reason = "Forbidden"
	NotFound     Reason = "NotFound"
	Failed       Reason = "Failed"
	// Refused is for a write that admission turned down.
	Refused Reason = "Refused"
)

// Error says why a read gave no data.
type Error struct {
	Reason  Reason  `json:"reason"`
	Request Request `json:"request"`
	Message string  `json:"message"`
}

func (e *Error) Error() string { return "could not " + e.Request.String() + ": " + e.Message }

var admissionDenial = regexp.MustCompile(`admission webhook \S+ denied the request|ValidatingAdmissionPolicy .* denied request`)

// DeniedByAdmission reports whether a message quotes a policy's or a webhook's refusal.
func DeniedByAdmission(message string) bool { return admissionDenial.MatchString(message) }

// Has reports whether there is an error, with one of these reasons.
func (e *Error) Has(reasons ...Reason) bool { return e != nil && slices.Contains(reasons, e.Reason) }

// Transient reports whether there is an error that may go away by itself.
func (e *Error) Transient() bool { return e.Has(Unreachable, Failed, Unauthorized) }
