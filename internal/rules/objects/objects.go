// Package objects holds the rules of the wait command on objects of any kind.
package objects

import (
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Set is the objects that queries found.
type Set struct {
	Queries []model.Query
	Matches []model.Match
	store   *model.Store
	cluster *health.Cluster
}

// NewSet prepares what was read for the rules.
func NewSet(queries []model.Query, s *model.Snapshot) *Set {
	return &Set{queries, s.Objects.Matches, model.NewStore(nil, &s.Objects, model.NoNamespace), health.NewCluster(s)}
}

// Reads says how the required reads went.
func (s *Set) Reads() reads.Input {
	in := reads.Input{Remedy: func(f verdict.Finding, denied []*model.Error) verdict.Finding {
		return f.WithAdvice("Have these permissions granted.").WithKubectl(denied[0].Request.Namespace, "auth", "can-i", "--list")
	}}
	if len(s.Matches) < len(s.Queries) {
		in.Required = append(in.Required, reads.Gap(model.Read[int]{}))
	}
	for _, match := range s.Matches {
		in.Answered = in.Answered || match.Count.Err == nil
	}
	return in
}

// Presence requires that each query finds something.
var Presence = verdict.Rule[*Set]{
	ID: "objects-present", Check: cause.Objects,
	Reads: []access.Rule{access.ListAny, access.GetAny},
	Judge: func(s *Set, r *verdict.Run) {
		judged := false
		for i, match := range s.Matches[:min(len(s.Matches), len(s.Queries))] {
			judged = judged || !match.Withheld
			judgeMatch(r, s.Queries[i], match)
		}
		if !judged && len(s.Matches) > 0 {
			r.Add(r.About(r.RunSubject).WithCode(cause.ExpectationUnverifiable, "only Secrets were named, and they are never read").
				WithAdvice("Wait for the object that makes or uses the Secret.").Final())
		}
	},
}

func judgeMatch(r *verdict.Run, query model.Query, match model.Match) {
	f, subject := r.About(match.Subject), match.Subject
	switch {
	case match.Withheld:
		r.Add(f.Pass("Secrets are never read").WithStatus(verdict.Skipped))
	case match.Unserved:
		// A kind with a group may come with a CRD that is yet to be applied.
		f = f.WithCode(cause.APINotServed, "the API server has no kind %s", query.Kind).Tentative().
			FinalIf(!strings.Contains(query.Kind, "."))
		f.Title = "its kind is not served"
		r.Add(f.WithAdvice("Correct the kind, or install its CRD.").WithCommand("kubectl", "api-resources"))
	case !match.Count.OK:
		r.Unreadable(f, reads.Gap(match.Count))
		// The failures of this query's workloads stand too.
		f.Check = cause.Readiness
		r.Unreadable(f, reads.Gap(match.Count))
	case match.Count.Value > 0:
		if query.Name == "" {
			r.Add(f.Pass("%d match", match.Count.Value))
		}
	case query.Name != "":
		r.Add(f.WithCode(cause.ObjectMissing, "%s does not exist", subject).WithKubectl(subject.Namespace, "get", query.Kind))
	default:
		r.Add(f.WithCode(cause.ObjectMissing, "no %s matches %s", subject.Kind, subject.Name).WithKubectl(subject.Namespace, "get", query.Kind, "--show-labels"))
	}
}

// Health requires that each object works.
var Health = verdict.Rule[*Set]{
	ID: "objects-work", Check: cause.Objects,
	Reads: append([]access.Rule{access.GetLog, access.ListEvents, access.ListStorageClasses, access.GetNode}, access.ListPodsAndOwners...),
	Judge: func(s *Set, r *verdict.Run) {
		a := health.NewAssessor(s.cluster, r)
		a.Store = s.store
		for _, o := range s.store.All {
			for _, f := range a.Assess(o) {
				if o.Workload != nil {
					f.Check = cause.Readiness
				}
				r.Add(f)
			}
		}
	},
}
