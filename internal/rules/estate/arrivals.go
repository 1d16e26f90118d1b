package estate

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Arrivals keeps a fault from ending the run while Flux has yet to deliver a change
// to its object. A commit reaches the root first, and an app only after its dependencies.
var Arrivals = verdict.Rule[*Estate]{
	ID: "estate-arrivals", Check: cause.Managed,
	Reads: slices.Concat(fluxapi.Lists(), workload.PodReads),
	Judge: func(e *Estate, r *verdict.Run) {
		for ref := range e.aboutToChange() {
			r.AwaitChangeTo(verdict.Group(ref))
		}
		for _, t := range e.apps.Targets {
			if e.crashedBeforeLastApply(t) {
				r.AwaitChangeTo(verdict.Group(t.Ref()))
			}
		}
	},
}

// crashedBeforeLastApply reports whether a container has yet to fail with what Flux
// applied last. A fix in a ConfigMap makes no new pod, and shows only at the next restart.
func (e *Estate) crashedBeforeLastApply(t *workload.Target) bool {
	parent := e.objects[e.parents[t.Ref()]]
	if parent == nil {
		return false
	}
	for _, p := range t.Current() {
		for i := range p.Pod.Containers {
			c := &p.Pod.Containers[i]
			if c.LastExit != nil && !c.LastExit.At.IsZero() && c.LastExit.At.Before(parent.Ready.Since) && e.apps.Crashing(p.Pod, c) {
				return true
			}
		}
	}
	return false
}

// aboutToChange returns all that lies downstream of an object with work ahead of it.
func (e *Estate) aboutToChange() sets.Set[evidence.Ref] {
	downstream := e.downstream()
	var next []evidence.Ref
	for _, o := range e.Objects {
		switch {
		case o.Suspended || o.Static:
		case e.failedOnOldRevision(o):
			next = append(next, o.Ref)
		case e.hasWorkAhead(o):
			// An object's own wait is no fix for it, so that must not come back to it through its source.
			next = append(next, slices.DeleteFunc(slices.Clone(downstream[o.Ref]), func(ref evidence.Ref) bool { return ref == o.Source })...)
		}
	}
	reached := sets.New[evidence.Ref]()
	for ; len(next) > 0; next = next[1:] {
		if ref := next[0]; !reached.Has(ref) {
			reached.Insert(ref)
			next = append(next, downstream[ref]...)
		}
	}
	return reached
}

// downstream maps an object to what it applies, or did at the baseline, and a source to its users.
func (e *Estate) downstream() map[evidence.Ref][]evidence.Ref {
	edges := map[evidence.Ref][]evidence.Ref{}
	for child, parent := range e.parents {
		edges[parent] = append(edges[parent], child)
	}
	for child, was := range e.before {
		if _, applied := e.parents[child]; !applied {
			edges[was.Parent] = append(edges[was.Parent], child)
		}
	}
	for _, o := range e.Objects {
		edges[o.Source] = append(edges[o.Source], o.Ref)
	}
	return edges
}

func (e *Estate) hasWorkAhead(o *snapshot.FluxObject) bool {
	applying := o.Ready.Status != snapshot.True && o.Ready.Status != snapshot.False
	if o.Kind == fluxapi.Kustomization {
		// A routine reconcile brings nothing new, and health checks come after the apply.
		applying = applying && (o.NewSpec || o.Attempted != o.Revision) && !o.CheckingHealth
	}
	return applying || !o.Ready.Current || waitsItsTurn(o.Ready) || e.hasYetToTry(o)
}

// failedOnOldRevision leaves out the failures that come before a revision is read, which no revision mends.
func (e *Estate) failedOnOldRevision(o *snapshot.FluxObject) bool {
	return o.Ready.Status == snapshot.False && !waitsItsTurn(o.Ready) && o.Ready.Reason != fluxapi.ReasonAccessDenied && e.hasYetToTry(o)
}

// hasYetToTry reports whether an object's source has a revision that the object has not attempted.
func (e *Estate) hasYetToTry(o *snapshot.FluxObject) bool {
	source := e.objects[o.Source]
	switch {
	case source == nil || source.Revision == "":
		return false
	case o.Kind != fluxapi.Kustomization:
		return isBehind(o, source)
	default:
		// Some failures, such as a missing path, come before the attempt is noted.
		return o.Attempted != source.Revision && (o.Ready.Status != snapshot.False || o.Ready.Since.Before(source.ArtifactBuilt))
	}
}
