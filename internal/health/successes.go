package health

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// successes counts the reconciles of a Kustomization that have succeeded during the run, since it last failed.
type successes struct {
	seen int
	// of identifies the process and the spec that they were for.
	of string
	// revision and ended are those of the latest. Before Flux 2.7 there is no history to say when it ended.
	revision string
	ended    time.Time
}

func (s *successes) count(o *model.FluxObject, of string) {
	if !o.Is(model.KindKustomization) {
		return
	}
	var last model.Reconcile
	for _, entry := range o.History {
		if entry.At.After(last.At) {
			last = entry
		}
	}
	switch {
	case s.of != of || o.Ready.Status == model.False || (last.Status != "" && last.Status != model.ReasonSucceeded):
		s.seen = 0
	case s.revision != o.Revision || last.At.After(s.ended):
		s.seen++
	}
	s.of, s.revision, s.ended = of, o.Revision, last.At
}
