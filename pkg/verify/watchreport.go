package verify

import (
	"regexp"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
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
	// Verdict is its own: Pass if it was seen to work, and Fail if it brought a fault or still carries one.
	Verdict Verdict `json:"verdict,omitempty"`
	// Superseded is set if a later revision came before the verdict.
	Superseded bool `json:"superseded,omitempty"`
}

// MendedFault is a fault that an earlier report named.
type MendedFault struct {
	Code    string `json:"code"`
	Subject string `json:"subject"`
}

func describeWatch(c watch.Conclusion) *WatchInfo {
	info := &WatchInfo{
		HasBefore: c.HasBefore, Revisions: each(c.Revisions, describeRevision),
		Mended: distinct(each(c.Mended, func(f model.Fault) MendedFault { return MendedFault{Code: f.Code, Subject: f.Subject.String()} })),
	}
	text.CleanFields(info)
	return info
}

// describeRevision has nothing to mask, as a survey is read clean.
func describeRevision(r model.Revision) Revision {
	return Revision{
		Subject: r.Of.String(), Revision: r.Name, Previous: r.Previous, FetchedAt: r.FetchedAt,
		Repeated: r.Repeated, Verdict: Verdict(r.Verdict), Superseded: r.Superseded,
	}
}

func describeLoss(f watch.Fault) Cause {
	c := Cause{
		Code: f.Code, Settled: true, Inconclusive: !f.Certain, Subjects: []string{f.Subject.String()}, Summary: f.Summary, Fix: f.Advice, Advice: f.Advice,
		Evidence: []string{}, Commands: []string{}, Consequences: []Consequence{},
	}
	text.CleanFields(&c)
	return c
}

// adviceForWatch rewords what model.AllowRemoval says, as an artifact holds no commit's message.
func adviceForWatch(c Cause) Cause {
	trailer := regexp.MustCompile(`put the trailer Fluxverify-Ignore: (\S+) in the commit`)
	const line = "add the line $1 to " + source.AllowFile + " in the same commit"
	c.Advice, c.Fix = trailer.ReplaceAllString(c.Advice, line), trailer.ReplaceAllString(c.Fix, line)
	return c
}
