package install

import "github.com/fluxverify/kubectl-fluxverify/internal/model"

// Coverage says whether some controllers would reconcile one of Flux's objects.
type Coverage struct {
	// Watcher is nil if none of them would see the object.
	Watcher *Controller
	// Refused is set if Watcher would deny the object its source.
	Refused bool
	// Reasons has a line for each argument that stands in the way.
	Reasons []string
}

// CoverageOf goes by the arguments of the controllers of the object's kind. Of several that watch it, it takes the first.
func CoverageOf(object *model.FluxObject, controllers []*Controller) (coverage Coverage) {
	for _, c := range Named(controllers, model.KindOf(object.Ref).Controller) {
		switch {
		case !c.Watches(object):
			coverage.Reasons = append(coverage.Reasons, c.Name+" watches "+c.WatchScope())
		case c.Refuses(object):
			return Coverage{Watcher: c, Refused: true, Reasons: []string{c.Name + " runs with --no-cross-namespace-refs"}}
		default:
			return Coverage{Watcher: c}
		}
	}
	return coverage
}
