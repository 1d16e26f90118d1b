// Package buildinfo knows the version of the running program.
package buildinfo

import "runtime/debug"

// version is set by the linker in a release build.
var version string

// Version returns the release's version, or the module's after go install.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
