package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// causesInMessage is how many causes a message names before it counts the rest.
const causesInMessage = 4

// notifications has one for each revision with news. A change of charts or of Flux
// alone has no source that an Alert would name, so it goes under the root's.
func notifications(d *Decision, c Conclusion, news []model.Revision, now time.Time) (all []model.Notification) {
	add := func(on model.Revision, verdict string, about []model.Revision, faults []Fault) {
		n := model.Notification{Source: on.Of, Revision: on.Name, Commit: on.Commit, Verdict: verdict, At: now.UTC()}
		if faults = certainFirst(faults); len(faults) > 0 {
			n.Code = faults[0].Code
		}
		n.Message = summarize(verdict, about, c, faults)
		all = append(all, n)
	}
	commits, _ := splitCommits(news)
	for _, r := range commits {
		switch about := []model.Revision{r}; {
		case r.Verdict == Fail:
			add(r, r.Verdict, about, d.faultsOf(r))
		// The verdict on a later revision is on its way, or one on this revision alone.
		case r.Verdict == Inconclusive && (r.Superseded || d.Verdict == Fail):
		default:
			add(r, r.Verdict, about, d.Faults)
		}
	}
	if len(all) == 0 && d.Root.Name != "" && len(current(d.Revisions)) > 0 {
		add(model.Revision{Of: d.Root}, d.Verdict, current(d.Revisions), d.Faults)
	}
	return all
}

// certainFirst leads with what ended the run. A commit status has room for one cause, and
// a more fundamental one may be on the mend, as controllers are after an outage.
func certainFirst(faults []Fault) (ordered []Fault) {
	for _, certain := range []bool{true, false} {
		for _, f := range faults {
			if f.Certain == certain && !f.Waiting && !slices.ContainsFunc(ordered, func(o Fault) bool { return o.Code == f.Code && o.Summary == f.Summary }) {
				ordered = append(ordered, f)
			}
		}
	}
	return ordered
}

// summarize puts a verdict in one line.
func summarize(verdict string, revisions []model.Revision, c Conclusion, faults []Fault) string {
	var changes, mended []string
	for _, r := range revisions {
		changes = append(changes, r.Of.String()+" "+r.Name)
	}
	for _, f := range c.Mended {
		mended = append(mended, f.Subject.String())
	}
	parts := []string{strings.ToUpper(verdict) + " for " + text.Enumerate(changes)}
	if !c.HasBefore {
		parts = append(parts, `There is no "before" to compare with`)
	}
	if len(mended) > 0 {
		parts = append(parts, "Mended: "+text.Enumerate(slices.Compact(slices.Sorted(slices.Values(mended)))))
	}
	for _, f := range faults[:min(len(faults), causesInMessage)] {
		parts = append(parts, f.Code+": "+f.Summary)
	}
	if more := len(faults) - causesInMessage; more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more", more))
	}
	if len(faults) > 0 {
		parts = append(parts, "Fix: "+strings.TrimSuffix(faults[0].Advice, "."))
	}
	return text.Clean(strings.Join(parts, ". ") + ".")
}
