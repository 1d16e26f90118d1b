package managed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// A denial repeats once it has been logged this often, over timing.Startup or more.
	repeatedDenials = 3
	// maxNotedLogs bounds the workloads whose logs a baseline searches.
	maxNotedLogs = 200
)

// denialRecord is what the logs of one workload have shown.
type denialRecord struct {
	// before are the requests that it was refused before the change. It is nil if no log covered that time.
	before *[]model.Request
	// searched is set once its logs were asked for.
	searched bool
}

// recordDenials keeps what the pods from before the change have logged, as those are soon gone.
func (e *Set) recordDenials(last map[model.Ref]denialRecord) map[model.Ref]denialRecord {
	if len(e.Denials) == 0 {
		return last
	}
	all, began := maps.Collect(maps.All(last)), e.changeBegan()
	if e.Want.Saving != nil {
		began = e.ServerTime.Add(timing.Recent)
	}
	for _, o := range e.All {
		logs := e.Denials[o.String()]
		if !logs.Tried() {
			continue
		}
		record := all[o.Ref]
		for _, l := range logs.Value {
			if l.Created.Before(began) && l.From.Before(began.Add(-timing.Retry)) {
				requests := slices.Clone(ptr.Deref(record.before, []model.Request{}))
				for _, d := range l.Denials {
					if d.First.Add(-e.Cluster.SkewOf(l.Node)).Before(began) && !slices.Contains(requests, d.Request) {
						requests = append(requests, d.Request)
					}
				}
				record.before = &requests
			}
		}
		all[o.Ref] = denialRecord{record.before, true}
	}
	return all
}

// searchOldLogs asks once for the logs that a later denial will be compared with.
func (e *Set) searchOldLogs(r *verdict.Run, workloads []*model.Object) {
	wanted := 0
	for _, o := range workloads {
		if o.Workload == nil || !o.Workload.Workload.OwnAccount || !e.mayBeDenied(o) {
			continue
		}
		if e.Want.Saving == nil && (e.before[o.Ref].Denied != nil || !e.affectedByChange(o.Ref)) {
			continue
		}
		if wanted++; wanted <= maxNotedLogs && !e.denials[o.Ref].searched {
			r.Need(model.Need{Topic: model.DenialsOf, Object: o.Ref})
		}
		r.Omit(e.Denials[o.String()].Err)
	}
}

// mayBeDenied leaves out what fails by itself if it is.
func (e *Set) mayBeDenied(o *model.Object) bool {
	return !e.Want.NoLogs && o.Workload.MeantToRun() && !o.Workload.Workload.RunsToCompletion()
}

// denialSearch is how the search of one version of a workload stands.
type denialSearch struct {
	version string
	// began is on the run's clock.
	began time.Duration
	// suspected is set once a log has shown a fault, so that a later read which fails cannot clear that.
	suspected bool
	// result is set once there is no need to look again.
	result *verdict.Finding
}

// checkDenials takes a workload that works by its status, and looks for a request that the change has left it without the right to make.
func (e *Set) checkDenials(r *verdict.Run, works verdict.Finding, o *model.Object) verdict.Finding {
	if !e.mayBeDenied(o) || (!e.rolledSinceBaseline(o) && !e.affectedByChange(o.Ref)) || e.changing.Has(o.Ref) || (e.Arrival != nil && e.Arrival.Since.IsZero()) {
		return works
	}
	searches, logs := verdict.MapMemory[model.Ref, denialSearch](r), e.Denials[o.String()]
	search := searches[o.Ref]
	if search.version != o.Version() {
		search = denialSearch{version: o.Version(), began: r.Elapsed}
	}
	var f verdict.Finding
	switch {
	case search.result != nil:
		return *search.result
	case !logs.Tried():
		r.Need(model.Need{Topic: model.DenialsOf, Object: o.Ref})
		return works
	// Some clusters never serve logs, and that must not keep each of their rollouts from passing.
	case logs.Err != nil && search.suspected, logs.Err.Transient() && r.Elapsed < min(search.began+timing.Startup, e.Want.Timeout):
		f = r.Unread(works, logs.Err)
	case logs.Err != nil:
		f = works.Pass("%s; %s", works.Message, logNotSearched)
	default:
		f = e.judgeDenials(r, works, o, logs.Value)
		search.suspected = f.Status == verdict.Fail
	}
	if f.Status == verdict.Pass || f.Status == verdict.Warn {
		search.result = &f
	}
	searches[o.Ref] = search
	return f
}

// logNotSearched ends the message of a workload whose log could not be read.
const logNotSearched = "its log was not searched for denials"

func (e *Set) judgeDenials(r *verdict.Run, works verdict.Finding, o *model.Object, logs []model.DenialLog) verdict.Finding {
	var found []verdict.Finding
	for _, l := range logs {
		for _, d := range l.Denials {
			if f, denied := e.judgeDenial(r, works, o, l, d); denied {
				found = append(found, f)
			}
		}
	}
	if len(found) == 0 {
		return works
	}
	return slices.MinFunc(found, func(a, b verdict.Finding) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(b.Settles, a.Settles), cmp.Compare(a.Message, b.Message))
	})
}

func (e *Set) judgeDenial(r *verdict.Run, f verdict.Finding, o *model.Object, l model.DenialLog, d model.Denial) (_ verdict.Finding, denied bool) {
	quiet := e.ServerTime.Add(e.Cluster.SkewOf(l.Node)).Sub(d.Last)
	// client-go waits up to a minute between tries.
	if d.Count < repeatedDenials || d.Last.Sub(d.First) < timing.Startup || quiet > min(timing.Recent, 2*d.Last.Sub(d.First)) {
		return f, false
	}
	review := model.Need{Topic: model.Review, Object: l.Account, Request: d.Request}
	allowed := e.Reviews[model.ReviewKey(review)]
	if !allowed.Tried() {
		r.Need(review)
	}
	if r.Omit(allowed.Err); allowed.Value {
		return f, false // The role came a moment after the pod.
	}
	f = f.WithCode(cause.ControllerForbidden, "%s is Ready, and is forbidden to %s", l.Pod, d.Request).
		WithEvidence(fmt.Sprintf("%s logged that %d times in %s", l.Container, d.Count, health.Roughly(d.Last.Sub(d.First)))).
		WithTitle("its ServiceAccount lacks a permission").WithAdvice(fmt.Sprintf("Add the permission to a role that is bound to %s.", l.Account)).
		WithKubectl(o.Namespace, "logs", l.Pod, "-c", l.Container)
	if allowed.OK {
		f = f.WithEvidence("an access review confirms it").Final()
	}
	switch before := cmp.Or(e.before[o.Ref].Denied, e.denials[o.Ref].before); {
	case before != nil && slices.ContainsFunc(*before, func(was model.Request) bool { return was.Resource == d.Request.Resource }):
		return f.WithStatus(verdict.Warn).WithEvidence("its pods were refused that before the change, too"), true
	case before == nil && !e.isNew(o.Ref) && !e.withdraws(o.Ref, l.Account, d.Request):
		return f.WithStatus(verdict.Warn).WithEvidence("its earlier pods were not seen, so this may be older than the change"), true
	default:
		// An app that has given up asking may do without.
		return f.TentativeIf(quiet > timing.Startup), true
	}
}

// isNew reports whether the change made an object.
func (e *Set) isNew(ref model.Ref) bool {
	if _, noted := e.before[ref]; e.Before != nil {
		return !noted && e.couldNote(ref)
	}
	return e.commits.created.Has(ref)
}

// withdraws reports whether the commits give a workload another account, or take out of a role or a binding what a request needs.
func (e *Set) withdraws(workload, account model.Ref, request model.Request) bool {
	return slices.ContainsFunc(ptr.Deref(e.Change, model.Change{}).Objects, func(o model.ObjectChange) bool {
		if o.Subject == workload {
			return slices.ContainsFunc(o.Fields, func(path string) bool { return strings.HasSuffix(path, ".serviceAccountName") })
		}
		if o.Subject.Group != rbacv1.GroupName || (o.By != e.Parent(workload) && o.Subject.Namespace != cmp.Or(request.Namespace, account.Namespace)) {
			return false
		}
		return o.Action == model.Delete || o.Action == model.Replace || slices.ContainsFunc(o.Diff, func(field model.FieldChange) bool {
			return slices.ContainsFunc([]string{request.Resource.Resource, request.Verb, account.Name, "*"}, func(word string) bool {
				return strings.Contains(field.From, word) && !strings.Contains(field.To, word)
			})
		})
	})
}
