package workload

import (
	"cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Change completes a finding whose cure is a change to the target's spec, which
// kubectl could make with args.
func (t *Target) Change(f verdict.Finding, args ...string) verdict.Finding {
	if t.Home == "" {
		return f.Kubectl(t.Workload.Namespace, args...)
	}
	f.Advice = cmp.Or(f.Advice, f.Code.Advice) + " Make the change " + t.Home + ", or it will be undone."
	// A controller that is down may be the one that would apply the change.
	if !t.isApp() && !t.AtWork() {
		return f.Kubectl(t.Workload.Namespace, args...)
	}
	return f
}

// edit is Change for a fault that came with the present template, and that no one command corrects.
func (t *Target) edit(f verdict.Finding) verdict.Finding {
	if t.Home == "" {
		return t.Change(f, "edit", t.Resource())
	}
	return t.Change(f, "rollout", "undo", t.Resource())
}
