package render

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// WatchFormats are those in which one report can follow another.
func WatchFormats() []string { return []string{Text, JSON} }

// WriteWatched renders one report of a watch. As JSON, it is one line.
func WriteWatched(w io.Writer, r *verify.Report, format string, style Style) error {
	if format == JSON {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r); err != nil {
			return err
		}
		_, err := io.WriteString(w, text.DefuseQuoted(line.String()))
		return err
	}
	p := &page{Style: style}
	p.watched(r)
	p.report(r)
	p.line("")
	_, err := io.WriteString(w, text.Defuse(p.String()))
	return err
}

func (p *page) watched(r *verify.Report) {
	p.line("--- %s", r.StartedAt.Format(time.RFC3339))
	for _, revision := range r.Watch.Revisions {
		switch own := ownVerdict(r, revision); {
		case revision.Repeated:
			p.line("Again: %s at %s%s", revision.Subject, revision.Revision, own)
		case revision.Previous != "" && r.Watch.HasBefore:
			p.line("Change: %s to %s, from %s%s", revision.Subject, revision.Revision, revision.Previous, own)
		default:
			p.line("Found: %s at %s%s", revision.Subject, revision.Revision, own)
		}
	}
	if !r.Watch.HasBefore {
		p.line(`There is no "before" to compare with, so a fault here may be an old one. --state keeps it across a restart.`)
	}
	if r.Watch.HasBefore && r.Verdict == verify.Inconclusive && slices.ContainsFunc(r.Causes, func(c verify.Cause) bool { return !c.Inconclusive }) {
		p.line("Nothing shows that this change brought the faults below.")
	}
	for _, fault := range r.Watch.Mended {
		p.line("Mended: %s: %s", fault.Code, fault.Subject)
	}
	p.line("")
}

// ownVerdict says why a revision does not share the report's verdict.
func ownVerdict(r *verify.Report, revision verify.Revision) string {
	switch {
	case revision.Superseded && revision.Verdict == verify.Fail:
		return " (superseded, and it brought a fault)"
	case revision.Superseded:
		return " (superseded, so it gets no verdict)"
	case revision.Verdict != r.Verdict:
		return " (not shown to be at fault)"
	default:
		return ""
	}
}

// WriteJudging announces a judgement, for its progress to follow.
func WriteJudging(w io.Writer, revisions []verify.Revision) {
	for _, revision := range revisions {
		fmt.Fprintln(w, text.Defuse("Judging "+revision.Subject+" at "+revision.Revision))
	}
}
