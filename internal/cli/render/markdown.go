package render

import (
	"regexp"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

var (
	// plainWord can be no markup, link, mention, emoji, or reference to an issue or a commit.
	plainWord = regexp.MustCompile(`^(?:\(?\pL[\pL'-]*|\(?\d{1,4}(?:/\d+|\.\ds)?|[✔✗?!-])\)?[.,:;]?$`)
	// blockMark would start a list if it began a line.
	blockMark = regexp.MustCompile(`^(?:-|\d+[.)])(?: |$)`)
	backticks = regexp.MustCompile("`+")
)

// markdown lays out a page in GitHub's Markdown.
type markdown struct{ *page }

func (m markdown) report(r *verify.Report) {
	m.heading(r.Verdict, headline(r))
	m.changes(r)
	if len(r.Controllers) > 0 && !judgesOnlyChange(r) {
		m.table(controllerTable(r))
	}
	if r.Managed != nil {
		m.table(managedTable(r.Managed))
	}
	if r.Expected.Objects {
		m.table(objectTable(r))
	}
	for _, c := range r.Causes {
		m.cause(c, causeStatus(c))
	}
	for _, c := range r.Warnings {
		m.cause(c, verify.StatusWarn)
	}
	m.paragraphs(leftOut(r)...)
	m.paragraphs(strings.Split(strings.ToUpper(string(r.Verdict))+" "+outcome(r), "\n")...)
}

func (m markdown) fleet(result Result) {
	m.heading(result.Verdict(), tally(result.Reports))
	m.table(fleetTable(result.Reports))
	for _, shared := range sharedCauses(result.Reports) {
		m.cause(shared.Cause, causeStatus(shared.Cause), shared.where())
	}
}

func (m markdown) heading(verdict verify.Verdict, title string) {
	m.line("## %s %s: %s\n", marks[verdictStatus[verdict]], strings.ToUpper(string(verdict)), inline(title))
}

func (m markdown) cause(c verify.Cause, status verify.Status, notes ...string) {
	m.line("### %s %s\n", marks[status], inline(c.Code))
	m.paragraphs(c.Summary)
	m.paragraphs(notes...)
	m.block("text", details(c.WithoutLogs()))
	m.line("**Fix:** %s\n", inline(c.Advice))
	m.block("sh", some(c.Commands, maxCommands, text.MaxLength))
}

func (m markdown) paragraphs(paragraphs ...string) {
	for _, paragraph := range paragraphs {
		if paragraph = strings.TrimSpace(paragraph); blockMark.MatchString(paragraph) {
			m.line("%s\n", code(paragraph))
		} else {
			m.line("%s\n", inline(paragraph))
		}
	}
}

func (m markdown) block(language string, lines []string) {
	if content := strings.Join(lines, "\n"); content != "" {
		fence := "``" + delimiter(content)
		m.line("%s%s\n%s\n%s\n", fence, language, content, fence)
	}
}

func (m markdown) table(header []string, rows [][]cell) {
	m.line("| %s |\n|%s", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, c := range row {
			cells[i] = strings.ReplaceAll(inline(c.text), "|", `\|`)
		}
		m.line("| %s |", strings.Join(cells, " | "))
	}
	m.line("")
}

// inline puts all but plain words in code spans. Backslashes would not do: GitHub
// finds mentions and links in the text that they leave.
func inline(s string) string {
	words := strings.Fields(s)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			bare := strings.TrimRight(word, ".,:;")
			if bare == "" {
				bare = word
			}
			words[i] = code(bare) + word[len(bare):]
		}
	}
	return strings.Join(words, " ")
}

func code(s string) string {
	ticks := delimiter(s)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// delimiter is a run of backticks longer than any in s.
func delimiter(s string) string {
	longest := 0
	for _, run := range backticks.FindAllString(s, -1) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", longest+1)
}
