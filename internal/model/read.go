package model

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Undeclared is for a request that was not sent, because no rule of the run declares it.
	Undeclared Reason = "Undeclared"
)

// Error says why a read gave no data.
type Error struct {
	Reason  Reason  `json:"reason"`
	Request Request `json:"request"`
	Message string  `json:"message"`
}

func (e *Error) Error() string { return "could not " + e.Request.String() + ": " + e.Message }

// Status lets the helpers of k8s.io/apimachinery/pkg/api/errors tell a denial and an absence.
func (e *Error) Status() metav1.Status { return metav1.Status{Reason: metav1.StatusReason(e.Reason)} }

var admissionDenial = regexp.MustCompile(`admission webhook \S+ denied the request|ValidatingAdmissionPolicy .* denied request`)

// Refusal is the API server's answer to an object that it would not take. To a dry run, that is a result and no failure.
type Refusal error

// DeniedByAdmission reports whether a message quotes a policy's or a webhook's refusal.
func DeniedByAdmission(message string) bool { return admissionDenial.MatchString(message) }

// Has reports whether there is an error, with one of these reasons.
func (e *Error) Has(reasons ...Reason) bool { return e != nil && slices.Contains(reasons, e.Reason) }

// Transient reports whether there is an error that may go away by itself.
func (e *Error) Transient() bool { return e.Has(Unreachable, Failed, Unauthorized) }
