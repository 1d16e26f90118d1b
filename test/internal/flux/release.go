package flux

import "k8s.io/apimachinery/pkg/util/version"

// The controllers of Flux.
const (
	Source          = "source-controller"
	Kustomize       = "kustomize-controller"
	Helm            = "helm-controller"
	Notification    = "notification-controller"
	ImageReflector  = "image-reflector-controller"
	ImageAutomation = "image-automation-controller"
	SourceWatcher   = "source-watcher"
)

// A Release of Flux, such as "v2.8.8". Only the keys of pins can be installed.
type Release string

// Future is a release that no catalog knows, with the APIs of 2.9.
const Future Release = "v2.99.0"

// pins are the image tags of each release. They are kept apart from the
// plugin's catalog, so that a mistake there cannot cancel itself out.
var pins = map[Release]map[string]string{
	"v0.8.2": {Source: "v0.8.1", Kustomize: "v0.8.1", Helm: "v0.7.0", Notification: "v0.8.0"},
	"v2.0.1": {Source: "v1.0.1", Kustomize: "v1.0.1", Helm: "v0.35.0", Notification: "v1.0.0"},
	"v2.4.0": {
		Source: "v1.4.1", Kustomize: "v1.4.0", Helm: "v1.1.0", Notification: "v1.4.0",
		ImageReflector: "v0.33.0", ImageAutomation: "v0.39.0",
	},
	"v2.6.4": {
		Source: "v1.6.2", Kustomize: "v1.6.1", Helm: "v1.3.0", Notification: "v1.6.0",
		ImageReflector: "v0.35.2", ImageAutomation: "v0.41.2",
	},
	"v2.7.5": {
		Source: "v1.7.4", Kustomize: "v1.7.3", Helm: "v1.4.5", Notification: "v1.7.5",
		ImageReflector: "v1.0.4", ImageAutomation: "v1.0.4",
	},
	"v2.8.3": {Source: "v1.8.1", Kustomize: "v1.8.2", Helm: "v1.5.3", Notification: "v1.8.2"},
	"v2.8.8": {
		Source: "v1.8.5", Kustomize: "v1.8.5", Helm: "v1.5.5", Notification: "v1.8.4",
		ImageReflector: "v1.1.2", ImageAutomation: "v1.1.4",
	},
	"v2.9.4": {
		Source: "v1.9.4", Kustomize: "v1.9.4", Helm: "v1.6.3", Notification: "v1.9.3",
		ImageReflector: "v1.2.4", ImageAutomation: "v1.2.4", SourceWatcher: "v2.2.3",
	},
	Future: {Source: "v1.99.0", Kustomize: "v1.99.0", Helm: "v1.96.0", Notification: "v1.99.0"},
}

// charts are the versions of the community Helm chart that install each release.
var charts = map[Release]string{"v2.4.0": "2.14.1", "v2.8.3": "2.18.2"}

// since reports whether r is of the given minor, such as "2.7", or later.
func (r Release) since(minor string) bool {
	return version.MustParseGeneric(string(r)).AtLeast(version.MustParseGeneric(minor))
}
