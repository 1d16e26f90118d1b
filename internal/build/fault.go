package build

import (
	"errors"
	"fmt"
)

// Reason is the kind of a Fault.
type Reason string

// The reasons for which Flux would stop. LimitExceeded alone is this package's
// own: Flux might get through.
const (
	PathNotFound      Reason = "PathNotFound"
	BuildFailed       Reason = "BuildFailed"
	VariableUnset     Reason = "VariableUnset"
	ConfigMapNotFound Reason = "ConfigMapNotFound"
	DecryptionMissing Reason = "DecryptionMissing"
	LimitExceeded     Reason = "LimitExceeded"
)

// Fault is why a Kustomization would not be applied. Two builds that fail in
// the same way have equal Faults. None holds a value of a Secret.
type Fault struct {
	Reason        Reason
	Kustomization ID
	// Object, File and Variable are set where they can be told.
	Object   ID
	File     string
	Variable string
	Message  string
}

func (f Fault) Error() string { return inFile(f.File, f.Message) }

// Gap is something that a build cannot know.
type Gap struct {
	// Object and File are set if the gap is in one of them.
	Object  ID
	File    string
	Message string
}

func (g Gap) Error() string { return inFile(g.File, g.Message) }

func inFile(file, message string) string {
	if file == "" {
		return message
	}
	return file + ": " + message
}

func failure(file, format string, args ...any) Fault {
	return Fault{Reason: BuildFailed, File: file, Message: fmt.Sprintf(format, args...)}
}

func overLimit(file, format string, args ...any) Fault {
	return Fault{Reason: LimitExceeded, File: file, Message: fmt.Sprintf(format, args...)}
}

// outcome is the part of a Kustomization that a build decides.
type outcome struct {
	built   bool
	objects []*Object
	faults  []Fault
	gaps    []Gap
}

// add files an error as a gap or as a fault.
func (o *outcome) add(err error) *outcome {
	if gap, ok := errors.AsType[Gap](err); ok {
		o.gaps = append(o.gaps, gap)
	} else if fault, ok := errors.AsType[Fault](err); ok {
		o.faults = append(o.faults, fault)
	} else {
		// Trouble with the local disk says nothing of the tree.
		o.gaps = append(o.gaps, Gap{Message: err.Error()})
	}
	return o
}
