package install

import (
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// GateStrictSubstitutions makes kustomize-controller refuse an unset variable.
const GateStrictSubstitutions = "StrictPostBuildSubstitutions"

// strictSince is the first kustomize-controller that has the gate on by default.
var strictSince = semver.New(1, 9, 0, "", "")

// RefusesUnsetVariables is for kustomize-controller.
func (c *Controller) RefusesUnsetVariables() bool {
	strict := c.Version != nil && !c.Version.LessThan(strictSince)
	for setting := range strings.SplitSeq(c.Spec.Flags[flagGates], ",") {
		gate, value, _ := strings.Cut(setting, "=")
		if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil && strings.TrimSpace(gate) == GateStrictSubstitutions {
			strict = on
		}
	}
	return strict
}

// DefaultAccount is the ServiceAccount as which the controller applies for an object that names none.
// It is empty if the controller then uses its own rights.
func (c *Controller) DefaultAccount() string {
	if name := c.Spec.Flags[flagDefaultAccount]; !unexpanded(name) {
		return name
	}
	return ""
}
