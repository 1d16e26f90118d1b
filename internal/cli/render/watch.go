package render

import (
	"encoding/json"
	"io"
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
		switch {
		case revision.Repeated:
			p.line("Again: %s at %s", revision.Subject, revision.Revision)
		case revision.Previous != "" && r.Watch.HasBefore:
			p.line("Change: %s to %s, from %s", revision.Subject, revision.Revision, revision.Previous)
		default:
			p.line("Found: %s at %s", revision.Subject, revision.Revision)
		}
	}
	if !r.Watch.HasBefore {
		p.line(`There is no "before" to compare with, so a fault here may be an old one. --state keeps it across a restart.`)
	}
	for _, fault := range r.Watch.Mended {
		p.line("Mended: %s: %s", fault.Code, fault.Subject)
	}
	p.line("")
}
