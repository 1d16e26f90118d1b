package estate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Workloads requires that what Flux applied exists, and meets the rules for any app.
var Workloads = verdict.Rule[*Estate]{
	ID: "estate-workloads", Check: cause.Workloads,
	Reads: slices.Concat(access.ListApplied, access.ListPodsAndOwners, []access.Rule{access.GetLog, access.ListEvents}),
	Judge: func(e *Estate, r *verdict.Run) {
		r.Decorate = func(f verdict.Finding) verdict.Finding {
			// Flux would undo a command that changes the workload.
			if f.Code == cause.OutOfMemory || f.Code == cause.BadArgument {
				f.Command = nil
			}
			return e.inContext(f)
		}
		a := e.newAssessor(r)
		for _, o := range e.applied() {
			if w := o.Workload; w != nil && w.Workload.RunsToCompletion() && (w.Workload.Deleting || w.Workload.Paused) {
				r.Add(r.About(o.Ref).Pass("is suspended or being cleaned up").WithStatus(verdict.Skipped))
			} else {
				r.Add(a.Assess(o)...)
			}
		}
		for _, o := range e.FluxObjects {
			if o.Remote || o.Suspended || o.Deleting || o.Ready.Status != model.True {
				continue
			}
			for _, entry := range o.Entries() {
				// A finished Job may have been cleaned up.
				if model.KindOf(entry.Ref).Family == model.FamilyWorkloads && !entry.Is(model.KindJob) && e.IsAbsent(entry.Ref) && !e.LeftOut(entry.Ref) {
					r.Add(r.About(entry.Ref).WithCode(cause.ObjectMissing, "%s, which %s applied, does not exist", entry.Ref, o.Ref).
						WithAdvice("Find what deleted it, and have Flux apply it again.").WithCommand(reconcileCommand(o)...))
				}
			}
		}
	},
}

// applied returns what is judged of the objects that Flux applied. Only the first few
// crashes have their logs read, so those that can fail the run come first.
func (e *Estate) applied() []*model.Object {
	applied := slices.DeleteFunc(slices.Clone(e.All), func(o *model.Object) bool {
		return o.Flux != nil || !e.isManaged(o) || e.LeftOut(o.Ref) || e.isController(o.Ref)
	})
	slices.SortStableFunc(applied, func(a, b *model.Object) int { return cmp.Compare(e.weight(a.Ref), e.weight(b.Ref)) })
	return applied
}

func reconcileCommand(o *model.FluxObject) []string {
	command := []string{"flux", "-n", o.Namespace, "reconcile", strings.ToLower(o.Kind), o.Name}
	if o.Is(model.KindHelmRelease) {
		return append(command, "--force")
	}
	return command
}
