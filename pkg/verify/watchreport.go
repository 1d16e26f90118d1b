package verify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// WatchInfo says which changes a report of a watch is on.
type WatchInfo struct {
	// Revisions were judged together. The oldest comes first.
	Revisions []Revision `json:"revisions"`
	// HasBefore is false for the first report of a watch with no state. That is never a failure, as any fault may be older.
	HasBefore bool `json:"hasBefore"`
	// Mended are the causes of the last report that are gone.
	Mended []MendedFault `json:"mended"`
}

// Revision is a new revision of a source, or a new image of one of Flux's controllers.
type Revision struct {
	Subject  string `json:"subject"`
	Revision string `json:"revision"`
	Previous string `json:"previous,omitempty"`
	// FetchedAt is when Flux stored the artifact. It is zero for a controller.
	FetchedAt time.Time `json:"fetchedAt,omitzero"`
	// Repeated is set if an earlier report was on it too, and was no pass.
	Repeated bool `json:"repeated,omitempty"`
}

// MendedFault is a fault that an earlier report named.
type MendedFault struct {
	Code    string `json:"code"`
	Subject string `json:"subject"`
}

func describeWatch(revisions []model.Revision, mended []model.Fault, hasBefore bool) *WatchInfo {
	info := &WatchInfo{
		HasBefore: hasBefore,
		Revisions: each(revisions, func(r model.Revision) Revision {
			return Revision{Subject: r.Of.String(), Revision: r.Name, Previous: r.Previous, FetchedAt: r.FetchedAt, Repeated: r.Repeated}
		}),
		Mended: distinct(each(mended, func(f model.Fault) MendedFault { return MendedFault{Code: f.Code, Subject: f.Subject.String()} })),
	}
	text.CleanFields(info)
	return info
}

// notifications has one for each revision that has not had this verdict yet. A change of
// charts or of Flux alone has no source that an Alert would name, so it goes under the root's.
func notifications(report *Report, revisions []model.Revision, root model.Ref, earlier Verdict, now time.Time) (all []model.Notification) {
	causes := settledFirst(report.Causes)
	n := model.Notification{Source: root, Verdict: string(report.Verdict), Message: summarize(report, causes), At: now.UTC()}
	if len(causes) > 0 {
		n.Code = causes[0].Code
	}
	for _, r := range revisions {
		if slices.Contains(model.SyncKinds, model.KindOf(r.Of)) && (!r.Repeated || report.Verdict != earlier) {
			on := n
			on.Source, on.Revision, on.Commit = r.Of, r.Name, r.Commit
			all = append(all, on)
		}
	}
	if len(all) == 0 && root.Name != "" {
		return []model.Notification{n}
	}
	return all
}

// settledFirst leads with what ended the run. A commit status has room for one cause, and
// a more fundamental one may be on the mend, as controllers are after an outage.
func settledFirst(causes []Cause) []Cause {
	if i := slices.IndexFunc(causes, func(c Cause) bool { return c.Settled }); i > 0 {
		return slices.Concat(causes[i:i+1], causes[:i], causes[i+1:])
	}
	return causes
}

// summarize puts a report in one line, with its causes in the given order.
func summarize(report *Report, causes []Cause) string {
	parts := []string{strings.ToUpper(string(report.Verdict))}
	if changes := each(report.Watch.Revisions, func(r Revision) string { return r.Subject + " " + r.Revision }); len(changes) > 0 {
		parts[0] += " for " + enumerate(changes)
	}
	if !report.Watch.HasBefore {
		parts = append(parts, `There is no "before" to compare with`)
	}
	if mended := each(report.Watch.Mended, func(f MendedFault) string { return f.Subject }); len(mended) > 0 {
		parts = append(parts, "Mended: "+enumerate(distinct(mended)))
	}
	for _, c := range causes[:min(len(causes), namesInSummary)] {
		parts = append(parts, c.Code+": "+c.Summary)
	}
	if more := len(causes) - namesInSummary; more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more", more))
	}
	if len(causes) > 0 {
		parts = append(parts, "Fix: "+strings.TrimSuffix(causes[0].Advice, "."))
	}
	return text.Clean(strings.Join(parts, ". ") + ".")
}
