package change

import (
	"context"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// findResumed notes where Git has left each Kustomization that the change resumes, as that now takes all the
// commits since it was suspended. It reports whether there is a new one.
func (c *comparison) findResumed(ctx context.Context, step *state.Step) (more bool) {
	if len(c.checkouts) != 1 {
		return false
	}
	out := c.checkouts[0]
	for ref, a := range step.From.Appliers {
		now, source := step.To.Appliers[ref], step.From.Flux[a.Source]
		if _, noted := c.stayed[ref]; noted || a.Release != nil || !a.Suspended || a.Built.File == "" || now == nil || now.Suspended ||
			source == nil || c.checkouts.of(a.Source, source, false) != out {
			continue
		}
		c.stayed[ref] = nil
		if commit := out.BeforeAdding(ctx, out.base, a.Built.File, `suspend"?: *true`); commit != "" {
			c.stayed[ref], more = []string{revisionOf(commit)}, true
		}
	}
	return more
}
