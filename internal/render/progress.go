package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const (
	// heartbeat keeps a CI system from taking a quiet wait for a hung job.
	heartbeat         = 15 * time.Second
	maxRedrawnLines   = 12
	maxProgressLength = 300
)

// Progress shows what a run waits for: redrawn in place on a terminal, and
// otherwise as a line for each change and a heartbeat. It is safe for concurrent use.
type Progress struct {
	out io.Writer
	// width is the terminal's, or zero.
	width int
	fleet bool

	mu sync.Mutex
	// waits is keyed by context.
	waits       map[string][]wait
	lastWritten time.Duration
	drawn       int
}

// wait is a line of progress. Its key leaves out details that change by the second.
type wait struct{ key, line string }

// NewProgress redraws if width, the terminal's, is above zero.
func NewProgress(out io.Writer, width int, fleet bool) *Progress {
	return &Progress{out: out, width: width, fleet: fleet, waits: map[string][]wait{}}
}

// Update takes the report so far on one cluster. A report that has ended removes it.
func (p *Progress) Update(elapsed time.Duration, r *verify.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.waits[r.Cluster.Context]
	delete(p.waits, r.Cluster.Context)
	if r.EndedBy != "" {
		return
	}
	if len(r.Causes) == 0 {
		p.waits[r.Cluster.Context] = before
	}
	for _, c := range r.Causes {
		line := c.Code + ": " + c.Summary
		if len(c.Evidence) > 0 {
			line += " (" + text.Shorten(c.Evidence[0], maxProgressLength) + ")"
		}
		if p.fleet {
			line = r.Cluster.Context + ": " + line
		}
		w := wait{key: c.Code + strings.Join(c.Subjects, " "), line: line}
		p.waits[r.Cluster.Context] = append(p.waits[r.Cluster.Context], w)
		if p.width == 0 && !slices.ContainsFunc(before, func(old wait) bool { return old.key == w.key }) {
			p.writeLine(elapsed, "waiting on "+line)
		}
	}
	if p.width > 0 {
		p.redraw(elapsed)
	}
}

// Tick moves the clock on. Call it every second.
func (p *Progress) Tick(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.width > 0:
		p.redraw(elapsed)
	case elapsed-p.lastWritten >= heartbeat:
		p.writeLine(elapsed, "still waiting on "+p.lines()[0])
	}
}

// Clear removes what was drawn, to make room for the report.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(p.out, p.erase())
}

func (p *Progress) lines() []string {
	var lines []string
	for _, context := range slices.Sorted(maps.Keys(p.waits)) {
		for _, w := range p.waits[context] {
			lines = append(lines, w.line)
		}
	}
	if len(lines) == 0 {
		return []string{"the API server"}
	}
	return lines
}

func (p *Progress) writeLine(elapsed time.Duration, line string) {
	p.lastWritten = elapsed
	fmt.Fprintf(p.out, "[%4.0fs] %s\n", elapsed.Seconds(), line)
}

func (p *Progress) redraw(elapsed time.Duration) {
	frame, lines := p.erase()+fmt.Sprintf("Waiting for %s on\n", elapsed.Round(time.Second)), p.lines()
	lines = lines[:min(len(lines), maxRedrawnLines)]
	for _, line := range lines {
		// A line that wrapped would throw off the count of lines to erase.
		runes := []rune("  " + line)
		frame += string(runes[:min(len(runes), p.width-1)]) + "\n"
	}
	p.drawn = len(lines) + 1
	fmt.Fprint(p.out, frame)
}

func (p *Progress) erase() string {
	drawn := p.drawn
	if p.drawn = 0; drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA\x1b[J", drawn)
}
