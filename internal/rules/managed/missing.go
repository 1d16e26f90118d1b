package managed

import (
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// eventLifetime is how long the API server keeps an event by default.
const eventLifetime = time.Hour

// Missing requires that what an inventory lists exists.
var Missing = verdict.Rule[*Set]{
	ID: "managed-missing", Check: cause.Workloads,
	Reads: slices.Concat(access.ListFlux, access.ListApplied, []access.Rule{access.ListEvents}),
	Judge: func(e *Set, r *verdict.Run) {
		r.Decorate = e.inContext
		for _, o := range e.FluxObjects {
			if o.Remote || o.Suspended || o.Deleting || o.Ready.Status != model.True {
				continue
			}
			for _, entry := range o.Entries() {
				if entry.Ref.Is(model.KindJob) && e.commits.edited.Has(entry.Ref) && e.IsAbsent(entry.Ref) && !e.LeftOut(entry.Ref) {
					r.Add(e.checkEnd(r, entry.Ref)...)
				}
				if e.Parent(entry.Ref) != o.Ref || !e.isMissed(entry.Ref) {
					continue
				}
				f := r.About(entry.Ref).WithCode(cause.ObjectMissing, "%s, which %s applied, does not exist", entry.Ref, o.Ref).
					WithAdvice("Find what deleted it, and have Flux apply it again.").WithCommand(reconcileCommand(o)...)
				if existed := e.hasExisted(r, entry.Ref, o); existed.Err.Transient() {
					f = r.Unread(r.About(entry.Ref), existed.Err)
				} else if existed.OK && !existed.Value {
					f = f.WithStatus(verdict.Warn).WithTitle("it is in an inventory, and shows no sign of having existed").
						WithAdvice("That is right for an object marked kustomize.toolkit.fluxcd.io/ssa: Ignore. Otherwise have Flux apply it again.")
				}
				r.Add(f)
			}
		}
	},
}

// checkEnd is for a Job of the change that has been cleaned up, so that only its events show how it went.
func (e *Set) checkEnd(r *verdict.Run, job model.Ref) []verdict.Finding {
	ends := e.JobEnds[job.Namespace]
	if !ends.Tried() {
		r.Need(model.Need{Topic: model.JobEndsIn, Object: model.Ref{Namespace: job.Namespace}})
	} else if ends.Err.Transient() {
		return []verdict.Finding{r.Unread(r.About(job), ends.Err)}
	}
	last := model.JobEnd{At: e.changeBegan()}
	for _, end := range ends.Value {
		if end.Job == job.Name && (end.At.After(last.At) || (end.At.Equal(last.At) && end.Failure != "")) {
			last = end
		}
	}
	if last.Failure == "" {
		return nil
	}
	return []verdict.Finding{r.About(job).WithCode(cause.JobFailed, "%s has failed with %s, and was then cleaned up", job, last.Failure).Final().
		WithKubectl(job.Namespace, "events", "--for", "job/"+job.Name)}
}

// isMissed leaves out what may have finished and been cleaned up, and other kinds unless the baseline saw them work.
func (e *Set) isMissed(ref model.Ref) bool {
	kind := model.KindOf(ref)
	if kind == model.KindJob || kind == model.KindPod || kind.IsFlux() || !e.IsAbsent(ref) || e.LeftOut(ref) {
		return false
	}
	return kind.Family == model.FamilyWorkloads || (kind.Family != "" && e.before[ref].State == model.WasWorking)
}

// hasExisted tells a deleted object from one that a Kustomization lists and was told never to
// apply. The mark is only in Git, but a workload that is deleted leaves events as its pods end.
func (e *Set) hasExisted(r *verdict.Run, ref model.Ref, parent *model.FluxObject) model.Read[bool] {
	if was, known := e.before[ref]; known && e.Before.NotesFaults {
		return model.ReadOf(was.Version != "" || was.State != model.WasWorking, nil)
	}
	if !parent.Is(model.KindKustomization) || e.ServerTime.Sub(parent.Written) >= eventLifetime {
		return model.ReadOf(true, nil)
	}
	return e.hasStopped(r, ref, parent.Written)
}

// hasStopped reports whether the kubelet has ended a pod of a workload since some time.
func (e *Set) hasStopped(r *verdict.Run, ref model.Ref, since time.Time) model.Read[bool] {
	stops := e.Stops[ref.Namespace]
	if !stops.Tried() {
		r.Need(model.Need{Topic: model.StopsIn, Object: model.Ref{Namespace: ref.Namespace}})
	}
	gone := model.Owner{Workload: &model.Workload{Name: ref.Name}}
	stopped := slices.ContainsFunc(stops.Value, func(stop model.Stop) bool { return gone.OnceOwned(stop.Pod) && !stop.At.Before(since) })
	return model.Read[bool]{OK: stops.OK, Value: stopped, Err: stops.Err}
}

func reconcileCommand(o *model.FluxObject) []string {
	command := []string{"flux", "-n", o.Namespace, "reconcile", strings.ToLower(o.Kind), o.Name}
	if o.Is(model.KindHelmRelease) {
		return append(command, "--force")
	}
	return command
}
