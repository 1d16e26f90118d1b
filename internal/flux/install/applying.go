package install

import (
	"path"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GateStrictSubstitutions makes kustomize-controller refuse an unset variable.
const GateStrictSubstitutions = "StrictPostBuildSubstitutions"

// strictSince is the first kustomize-controller that has the gate on by default.
var strictSince = semver.New(1, 9, 0, "", "")

// serverSideSince is the first helm-controller that installs with server-side apply.
var serverSideSince = semver.New(1, 5, 0, "", "")

// GateSettings returns the feature gates that the arguments set.
func (c *Controller) GateSettings() map[string]bool {
	settings := map[string]bool{}
	for setting := range strings.SplitSeq(c.Spec.Flags[flagGates], ",") {
		gate, value, _ := strings.Cut(setting, "=")
		if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
			settings[strings.TrimSpace(gate)] = on
		}
	}
	return settings
}

// RefusesUnsetVariables is for kustomize-controller.
func (c *Controller) RefusesUnsetVariables() bool {
	if strict, set := c.GateSettings()[GateStrictSubstitutions]; set {
		return strict
	}
	return c.Version != nil && !c.Version.LessThan(strictSince)
}

// RefusesRemoteBases is for kustomize-controller.
func (c *Controller) RefusesRemoteBases() bool { return isOn(c.Spec.Flags, flagNoRemoteBases, false) }

// CustomStageKinds are those that kustomize-controller applies ahead of other objects.
func (c *Controller) CustomStageKinds() map[schema.GroupKind]struct{} {
	kinds := map[schema.GroupKind]struct{}{}
	for written := range strings.SplitSeq(c.Spec.Flags[flagCustomStage], ",") {
		group, kind := path.Split(strings.TrimSpace(written))
		kinds[schema.GroupKind{Group: strings.TrimSuffix(group, "/"), Kind: kind}] = struct{}{}
	}
	return kinds
}

// InstallsServerSide is for helm-controller.
func (c *Controller) InstallsServerSide() bool {
	return (c.Version == nil || !c.Version.LessThan(serverSideSince)) && !c.GateSettings()["UseHelm3Defaults"]
}

// DefaultAccount is the ServiceAccount as which the controller applies for an object that names none.
// It is empty if the controller then uses its own rights.
func (c *Controller) DefaultAccount() string {
	if name := c.Spec.Flags[flagDefaultAccount]; !unexpanded(name) {
		return name
	}
	return ""
}
