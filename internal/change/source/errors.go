// Package source turns a source and a revision into files, as source-controller does.
//
// Its errors, and those of its folders, are of three sorts. A Fault is one that Flux would
// have too. ErrFetchDisabled is the user's wish. Any other says only that this program failed to find out.
package source

import (
	"errors"
	"fmt"
)

// ErrFetchDisabled is for what could be had only by contacting a host, when the user has turned that off.
var ErrFetchDisabled = errors.New("fetching is turned off")

// What stands in for a folder whose content is not at hand.
var (
	ErrSubmodule = errors.New("it is a submodule")
	ErrNoClone   = errors.New("there is no clone")
)

// Fault is why source-controller would make no artifact, such as a version that its repository does not have.
type Fault struct{ Message string }

// Faultf returns a Fault.
func Faultf(format string, args ...any) Fault { return Fault{fmt.Sprintf(format, args...)} }

func (f Fault) Error() string { return f.Message }
