// Package objects holds the rules of the wait command on objects of any kind.
package objects

import (
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// statusGrace is how long a controller may take to first report on a new object.
const statusGrace = 10 * time.Second

// Set is the objects that queries found.
type Set struct {
	*evidence.Objects
	Queries []evidence.Query
	// Scene has those that own pods.
	Scene *workload.Scene
}

// Survey prepares what was read for the rules.
func Survey(queries []evidence.Query, read *evidence.Objects, diagnostics *evidence.Diagnostics, now time.Time) *Set {
	scene := workload.NewScene(diagnostics, now)
	for i := range read.Workloads {
		scene.Targets = append(scene.Targets, workload.AppTargets(&read.Workloads[i])...)
	}
	return &Set{Objects: read, Queries: queries, Scene: scene}
}

// Reads says how the required reads went.
func (s *Set) Reads() reads.Input {
	in := reads.Input{Remedy: func(f verdict.Finding, denied []*evidence.Error) verdict.Finding {
		return f.WithAdvice("Have these permissions granted.").Kubectl(denied[0].Request.Namespace, "auth", "can-i", "--list")
	}}
	if len(s.Matches) < len(s.Queries) {
		in.Required = append(in.Required, reads.Gap(evidence.Read[int]{}))
	}
	for _, match := range s.Matches {
		in.Answered = in.Answered || match.Count.Err == nil
	}
	return in
}

// Presence requires that each query finds something.
var Presence = verdict.Rule[*Set]{
	ID: "objects-present", Check: cause.Objects,
	Judge: func(s *Set, r *verdict.Run) {
		judged := false
		for i, match := range s.Matches[:min(len(s.Matches), len(s.Queries))] {
			judged = judged || !match.Withheld
			judgeMatch(r, s.Queries[i], match)
		}
		if !judged && len(s.Matches) > 0 {
			r.Add(r.About(r.Whole).Has(cause.ExpectationUnverifiable, "only Secrets were named, and they are never read").
				WithAdvice("Wait for the object that makes or uses the Secret.").Settling(verdict.Quickly))
		}
	},
}

func judgeMatch(r *verdict.Run, query evidence.Query, match evidence.Match) {
	f, subject := r.About(match.Subject), match.Subject
	switch {
	case match.Withheld:
		r.Add(f.Holds("Secrets are never read").As(verdict.Skipped))
	case match.Unserved:
		// A kind with a group may come with a CRD that is yet to be applied.
		f = f.Has(cause.APINotServed, "the API server has no kind %s", query.Kind).TentativeIf(true).
			SettlingIf(!strings.Contains(query.Kind, "."), verdict.Quickly)
		f.Title = "its kind is not served"
		r.Add(f.WithAdvice("Correct the kind, or install its CRD.").Run("kubectl", "api-resources"))
	case !match.Count.OK:
		r.Unreadable(f, reads.Gap(match.Count))
		// The failures of this query's workloads stand too.
		f.Check = cause.Readiness
		r.Unreadable(f, reads.Gap(match.Count))
	case match.Count.Value > 0:
		if query.Name == "" {
			r.Add(f.Holds("%d match", match.Count.Value))
		}
	case query.Name != "":
		r.Add(f.Has(cause.ObjectMissing, "%s does not exist", subject).Kubectl(subject.Namespace, "get", query.Kind))
	default:
		r.Add(f.Has(cause.ObjectMissing, "no %s matches %s", subject.Kind, subject.Name).Kubectl(subject.Namespace, "get", query.Kind, "--show-labels"))
	}
}

// Status requires that each object which owns no pods is Current.
var Status = verdict.Rule[*Set]{
	ID: "objects-current", Check: cause.Objects,
	Judge: func(s *Set, r *verdict.Run) {
		for _, object := range s.Others {
			f := r.About(object.Ref).Kubectl(object.Namespace, "describe", strings.ToLower(object.Kind), object.Name)
			r.Add(judgeStatus(f, object, s.Scene.Now))
		}
	},
}

func judgeStatus(f verdict.Finding, object evidence.Object, now time.Time) verdict.Finding {
	switch object.Progress {
	case evidence.Current:
		return f.Holds("%s", object.Message)
	case evidence.Stalled:
		return f.Has(cause.ObjectFailed, "%s: %s", object.Ref, object.Message)
	case evidence.Terminating:
		return f.Has(cause.ObjectMissing, "%s is being deleted", object.Ref)
	case evidence.Unreported:
		if now.Sub(object.Created) < statusGrace {
			return f.Has(cause.StatusPending, "%s has no status yet", object.Ref)
		}
		return f.Has(cause.NoStatus, "%s has no status", object.Ref)
	default:
		return f.Has(cause.ObjectNotReady, "%s: %s", object.Ref, object.Message)
	}
}
