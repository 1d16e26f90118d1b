package verdict

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

type sighting struct {
	code    *Code
	subject model.Ref
}

// settle marks the causes that have been seen for long enough, and returns when each root was first seen.
func (p Policy) settle(out *Outcome, before map[sighting]time.Duration, reading Reading, n *notes) map[sighting]time.Duration {
	seen := map[sighting]time.Duration{}
	for i := range out.Causes {
		c := &out.Causes[i]
		for _, root := range c.Roots {
			key := sighting{c.Code, root.Subject}
			since, known := before[key]
			if !known {
				since = reading.Elapsed
			}
			seen[key] = since

			// Ending on an inconclusive would turn a passing state of a rollout into the verdict.
			outranked := p.Effective(root) == Unknown && out.Verdict == Fail
			fixMayArrive := (n.awaiting || n.changing[root.Group]) && root.Check != p.Access && (root.Status != Fail || !n.blocking[root.Group])
			switch due := since + root.Settles; {
			case root.Settles == Never || outranked || fixMayArrive || p.notesInBaseline(&root):
			case reading.Elapsed >= due:
				c.Settled = true
			case !p.NoFailFast && (out.Due == 0 || due < out.Due):
				out.Due = due
			}
		}
	}
	return seen
}

// lastKnownFailures returns the last reading's failures for the checks that this one could
// not read. A pass never carries over.
func lastKnownFailures(failures, fresh []Finding) []Finding {
	type part struct {
		row   Row
		scope Scope
	}
	// A symptom follows from the pods, so it stands only while they cannot be read.
	unread, podsUnread, judged := map[part]bool{}, map[part]bool{}, map[Row]bool{}
	for _, f := range fresh {
		switch {
		case f.Status == Pass || f.Status == Fail:
			judged[f.Row], judged[Row{Check: f.Check, Subject: f.Subject}] = true, true
		case f.Status.lacksEvidence():
			key := part{f.Row, f.Scope}
			if f.Controller == "" {
				key.row.Subject = model.Ref{} // It speaks for the whole check.
			}
			unread[key] = true
			podsUnread[key] = podsUnread[key] || (f.Status == Unread && f.Code == nil)
		}
	}
	var kept []Finding
	for _, old := range failures {
		gaps := unread
		if old.Role == Symptom {
			gaps = podsUnread
		}
		if !judged[old.Row] && (gaps[part{old.Row, old.Scope}] || gaps[part{Row{Check: old.Check}, old.Scope}]) {
			kept = append(kept, old.Tentative())
		}
	}
	return kept
}
