package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const (
	// heartbeat keeps a CI system from taking a quiet wait for a hung job.
	heartbeat       = 15 * time.Second
	maxRedrawnWaits = 8
	// progressSteps is how many lines a log gets as a large estate is reconciled.
	progressSteps  = 10
	logWidth       = 80
	evidenceIndent = "        "
)

// Progress shows what a run waits for: redrawn in place on a terminal, and
// otherwise as a line for each change and a heartbeat. It is safe for concurrent use.
type Progress struct {
	out io.Writer
	// width is the terminal's, or zero.
	width int
	fleet bool
	// timeout is each cluster's.
	timeout time.Duration

	mu sync.Mutex
	// waits is keyed by context.
	waits       map[string][]wait
	lastWritten time.Duration
	lastEntry   string
	drawn       int
	announced   bool
}

// wait is a line of progress. Its key leaves out details that change by the second.
type wait struct{ key, line, evidence string }

// NewProgress redraws if width, the terminal's, is above zero.
func NewProgress(out io.Writer, width int, fleet bool, timeout time.Duration) *Progress {
	return &Progress{out: out, width: width, fleet: fleet, timeout: timeout, waits: map[string][]wait{}}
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
		w := wait{key: c.Code + strings.Join(c.Subjects, " "), line: c.Code + ": " + c.Summary, evidence: cmp.Or(c.Evidence...)}
		// Which objects wait changes by the second while the controllers work through their queues.
		if r.Managed != nil && c.Code == cause.ReconcilePending.Name {
			sum := total(r.Managed)
			all := sum.Working + sum.Failing + sum.Waiting + sum.BrokenBefore
			w.key = fmt.Sprint(c.Code, progressSteps*sum.Working/max(all, 1))
			w.line = fmt.Sprintf("the controllers: %d of %d objects work, %d wait, %d fail", sum.Working, all, sum.Waiting, sum.Failing+sum.BrokenBefore)
		}
		if p.fleet {
			w.line = path.Base(r.Cluster.Context) + ": " + w.line
		}
		p.waits[r.Cluster.Context] = append(p.waits[r.Cluster.Context], w)
		if p.width == 0 && !slices.ContainsFunc(before, func(old wait) bool { return old.key == w.key }) {
			p.log(elapsed, "waiting on ", w)
		}
	}
	if p.width > 0 {
		p.redraw(elapsed)
	}
}

// Fetching shows a download that a cluster's change needs, until the next report on it.
func (p *Progress) Fetching(elapsed time.Duration, context, what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := wait{line: text.Clean(what)}
	if p.waits[context] = []wait{w}; p.width > 0 {
		p.redraw(elapsed)
	} else {
		p.log(elapsed, "fetching ", w)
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
		p.log(elapsed, "still waiting on ", p.all()[0])
		p.announceTimeout()
	}
}

// Clear removes what was drawn, to make room for the report.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(p.out, p.erase())
}

func (p *Progress) all() []wait {
	var waits []wait
	for _, context := range slices.Sorted(maps.Keys(p.waits)) {
		waits = append(waits, p.waits[context]...)
	}
	if len(waits) == 0 {
		return []wait{{line: "the API server"}}
	}
	return waits
}

func (p *Progress) log(elapsed time.Duration, verb string, w wait) {
	p.lastWritten = elapsed
	entry := w.fit(fmt.Sprintf("[%4.0fs] %s", elapsed.Seconds(), verb), logWidth)
	// Two waits can differ only in what was cut off.
	if entry != p.lastEntry {
		fmt.Fprint(p.out, entry)
	}
	p.lastEntry = entry
}

// announceTimeout tells a log, once, how long a wait that drags on can last.
func (p *Progress) announceTimeout() {
	if !p.announced {
		fmt.Fprintf(p.out, "%sThe wait ends at --timeout %s. Ctrl-C prints the report so far.\n", evidenceIndent, p.timeout)
	}
	p.announced = true
}

func (p *Progress) redraw(elapsed time.Duration) {
	frame, waits := cut(fmt.Sprintf("Waiting, %s of %s, on", elapsed.Round(time.Second), p.timeout), p.width-1), p.all()
	for _, w := range waits[:min(len(waits), maxRedrawnWaits)] {
		// A line that wrapped would throw off the count of lines to erase.
		frame += w.fit("  ", p.width-1)
	}
	fmt.Fprint(p.out, p.erase()+frame)
	p.drawn = strings.Count(frame, "\n")
}

// fit gives the evidence a line of its own. A summary loses its end, and evidence its middle.
func (w wait) fit(prefix string, width int) string {
	lines := cut(prefix+w.line, width)
	if w.evidence != "" {
		lines += evidenceIndent + withoutMiddle(text.Defuse(w.evidence), width-len(evidenceIndent)) + "\n"
	}
	return lines
}

// cut leaves out whole words, as half a name or a hash would mislead.
func cut(line string, width int) string {
	line = text.Defuse(line)
	if runes := []rune(line); len(runes) > width {
		kept := string(runes[:max(width-1, 0)])
		line = kept[:strings.LastIndexByte(kept, ' ')+1] + "…"
	}
	return line + "\n"
}

// withoutMiddle keeps the first words, which say what was tried, and the last, which say why it failed.
func withoutMiddle(line string, width int) string {
	runes := []rune(line)
	if len(runes) <= width {
		return line
	}
	head := strings.TrimSuffix(cut(line, width*2/3), "\n")
	_, tail, _ := strings.Cut(string(runes[len(runes)-max(width-utf8.RuneCountInString(head), 0):]), " ")
	return strings.TrimSpace(head + " " + tail)
}

func (p *Progress) erase() string {
	drawn := p.drawn
	if p.drawn = 0; drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA\x1b[J", drawn)
}
