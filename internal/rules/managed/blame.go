package managed

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var (
	// waitedInVain matches a Helm action that failed on its objects. One that cannot render never got to them.
	waitedInVain = regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded|not ready|stalled|hooks? failed|failed p(?:re|ost)-\w+`)
	// unhealthyObject matches an entry of a failed health check.
	unhealthyObject = regexp.MustCompile(`(\w+/[^\s\[,]+) status: '`)
)

// seenFaults is what the objects of one generation of a release were seen to fail with.
type seenFaults struct {
	generation int64
	lines      []string
}

// blameChildren lets what an object applied account for its failed health checks or Helm action.
func (e *Set) blameChildren(r *verdict.Run, found map[model.Ref]verdict.Finding) {
	unwell, judged := map[model.Ref][]verdict.Finding{}, sets.New[string]()
	for _, f := range slices.Concat(r.Earlier, slices.Collect(maps.Values(found))) {
		judged.Insert(f.Subject.String())
		if parent := e.Parent(f.Subject); parent.Name != "" && f.Code != nil && f.Status != verdict.Warn && f.Code != cause.ObjectContested && e.GeneratedFor(f.Subject) == nil {
			unwell[parent] = append(unwell[parent], f)
		}
	}
	unread := len(e.Gaps) > 0 || slices.ContainsFunc(r.Earlier, func(f verdict.Finding) bool { return f.Check == cause.Workloads && f.Status == verdict.Unread })
	seen := verdict.MapMemory[model.Ref, seenFaults](r)
	for ref, f := range found {
		o, children := e.Store.Flux(ref), unwell[ref]
		if f.Code == nil {
			continue
		}
		slices.SortFunc(children, func(a, b verdict.Finding) int {
			return cmp.Or(a.Subject.Compare(b.Subject), cmp.Compare(a.Message, b.Message))
		})
		faults := slices.DeleteFunc(slices.Clone(children), func(child verdict.Finding) bool { return child.Code.Transient })
		if o.IsReleasing() && len(faults) > 0 {
			first := faults[0]
			seen[ref] = seenFaults{o.Generation, append([]string{fmt.Sprintf("before that, %s had %s: %s", first.Subject, first.Code, first.Message)}, first.Evidence...)}
		}
		switch waited := (o.Ready.Reason == "InstallFailed" || o.Ready.Reason == "UpgradeFailed") && waitedInVain.MatchString(o.Ready.Message); {
		// What could not be read may have an old fault that accounts for it.
		case f.Code == cause.WorkloadUnhealthy && unread && e.knowsBefore():
			f = f.WithStatus(verdict.Unknown).Tentative()
		case f.Code == cause.WorkloadUnhealthy && namesOnly(f.Message, judged):
			if slices.ContainsFunc(children, func(child verdict.Finding) bool { return child.Status == verdict.Unknown }) {
				f = f.WithCode(cause.ReconcilePending, "%s", f.Message)
			}
			f = f.DependingOn(groupsOf(children)...)
		case f.Code == cause.ReconcilePending && (o.CheckingHealth || o.Reconciling || o.IsReleasing() || o.Ready.Reason == model.ReasonHealthCheckFailed):
			f = f.DependingOn(groupsOf(children)...)
		// A rollback's own rollout is no cause of the failure before it.
		case f.Code == cause.ReleaseFailed && waited && len(faults) > 0:
			f = f.DependingOn(groupsOf(faults)...)
		// A rollback takes the evidence with it.
		case f.Code == cause.ReleaseFailed && seen[ref].generation == o.Generation:
			f = f.WithEvidence(seen[ref].lines...)
		}
		found[ref] = f
	}
}

// namesOnly reports whether all that a failed health check names has been judged, so that nothing else can be behind it.
func namesOnly(message string, judged sets.Set[string]) bool {
	return !slices.ContainsFunc(unhealthyObject.FindAllStringSubmatch(message, -1), func(match []string) bool { return !judged.Has(match[1]) })
}

func groupsOf(findings []verdict.Finding) (groups []verdict.Group) {
	for _, f := range findings {
		groups = append(groups, cmp.Or(f.Group, verdict.Group(f.Subject)))
	}
	return groups
}
