package managed

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Settings requires that a pod which reads a ConfigMap or a Secret only as it starts has started since the change edited that.
var Settings = verdict.Rule[*Set]{
	ID: "managed-settings", Check: cause.Workloads,
	Reads: slices.Concat(access.ListFlux, []access.Rule{access.ListPods, access.GetValues}),
	Judge: func(e *Set, r *verdict.Run) {
		for _, setting := range ptr.Deref(e.Change, model.Change{}).Settings {
			// A Job's next pod reads the new value.
			if o := e.Get(setting.Workload); o != nil && o.Workload != nil && o.Workload.MeantToRun() && !o.Workload.Workload.RunsToCompletion() && !e.LeftOut(o.Ref) {
				r.Add(e.checkSetting(r, setting, o.Workload)...)
			}
		}
	},
}

func (e *Set) checkSetting(r *verdict.Run, setting model.Setting, o *model.Owner) []verdict.Finding {
	f, w := r.About(setting.Workload), o.Workload
	edited, waiting := e.editedAt(r, f, setting.Source)
	if edited.earliest.IsZero() {
		return waiting
	}
	starts := e.Starts[setting.Workload.String()]
	if !starts.Tried() {
		r.Need(model.Need{Topic: model.StartsOf, Object: setting.Workload})
	}
	if !starts.OK {
		return []verdict.Finding{r.Unread(f, reads.Gap(starts))}
	}
	stale := slices.DeleteFunc(slices.Clone(starts.Value), func(start model.PodStart) bool {
		at := start.At.Add(-e.Cluster.SkewOf(start.Node))
		return !at.Before(edited.earliest) || at.Before(e.Change.Undone)
	})
	if len(stale) == 0 {
		return nil
	}
	first := slices.MinFunc(stale, func(a, b model.PodStart) int { return cmp.Compare(a.Pod, b.Pod) })
	f = f.WithCode(cause.NotDelivered, "%s started before %s changed, and reads that only as it starts", first.Pod, setting.Source).
		WithTitle("its pods still run with the old setting").WithKubectl(w.Namespace, "rollout", "restart", o.Resource()).
		WithAdvice("Restart it. To have each edit do that, put a checksum of the setting in the pod template, or use a configMapGenerator or a secretGenerator.")
	switch f.Origin = setting.Origin; {
	case w.Revision == "":
		f = f.WithStatus(verdict.Warn).WithAdvice("Its pods are replaced by hand. Delete them when it suits.").WithKubectl(w.Namespace, "delete", "pod", first.Pod)
	case setting.Reloaded:
		f = f.WithEvidence("it asks a reloader for the restart").WithAdvice("Check that the reloader runs and watches this namespace, or restart it.")
	// A reloader that watches everything needs no annotation, and acts within seconds.
	case w.Current && e.ServerTime.Sub(edited.latest) >= timing.Retry:
		f = f.Final()
	}
	return []verdict.Finding{f}
}
