package health

import (
	"cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Target is a workload to judge.
type Target struct {
	*model.Owner
	Weight verdict.Weight
	Scope  verdict.Scope
	// Home says where its spec is kept, such as "in Git", if something would undo a change in the cluster.
	Home string
	// OwnsServices is set if the Services in its lists are its own, and must work.
	OwnsServices bool
	// Obsolete is set if its version is known to need an API that this Kubernetes removed.
	Obsolete bool
	// Unserved, if set, knows the probe paths that an image is too old for.
	Unserved func(image, path string) (Remedy, bool)
}

// Remedy is what is known of a probe that an image does not serve.
type Remedy struct {
	Title, Advice string
	// Image is the first one that serves it.
	Image string
}

// About starts a finding on the target.
func (t *Target) About(r *verdict.Run) verdict.Finding {
	f := r.About(t.Ref())
	f.Controller, f.Group, f.Weight, f.Scope = t.Name, t.Group(), t.Weight, t.Scope
	return f
}

// Group holds the findings that a fault of the target would explain.
func (t *Target) Group() verdict.Group { return verdict.Group(t.Ref()) }

// Change completes a finding whose cure is a change to the target's spec, which
// kubectl could make with args.
func (t *Target) Change(f verdict.Finding, args ...string) verdict.Finding {
	if t.Home == "" {
		return f.WithKubectl(t.Workload.Namespace, args...)
	}
	f.Advice = cmp.Or(f.Advice, f.Code.Advice) + " Make the change " + t.Home + ", or it will be undone."
	// A controller that is down may be the one that would apply the change.
	if !t.isApp() && !t.AtWork() {
		return f.WithKubectl(t.Workload.Namespace, args...)
	}
	return f
}

// Edit is Change for a fault that came with the present template, and that no one command corrects.
func (t *Target) Edit(f verdict.Finding) verdict.Finding {
	if t.Home == "" {
		return t.Change(f, "edit", t.Resource())
	}
	return t.Change(f, "rollout", "undo", t.Resource())
}
