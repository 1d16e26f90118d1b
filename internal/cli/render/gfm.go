package render

import (
	"regexp"
	"strings"
)

var (
	// plainWord can be no markup, link, mention, emoji, or reference to an issue or a commit.
	plainWord = regexp.MustCompile(`^(?:\(?\pL[\pL'-]*|\(?\d{1,4}(?:/\d+|\.\ds)?|[✔✗?!→…·-])\)?[.,:;]?$`)
	// blockMark would start a list if it began a line.
	blockMark = regexp.MustCompile(`^(?:-|\d+[.)])(?: |$)`)
	backticks = regexp.MustCompile("`+")
	// manyBackticks are cut short, as GitHub takes no run of more than 80 for the delimiter of a code span.
	manyBackticks = regexp.MustCompile("(`{8})`+")
)

// gfm writes GitHub's Markdown, in which the strings that it is given stay text.
type gfm struct{ page }

// full is when writing more is wasted, as the comment has to be written again in less detail.
func (g *gfm) full() bool { return g.Len() > maxComment }

func (g *gfm) paragraphs(paragraphs ...string) {
	for _, paragraph := range paragraphs {
		if g.full() {
			return
		}
		g.line("%s\n", startOfBlock(paragraph))
	}
}

// list puts a single item on the line of its title, which must be our own.
func (g *gfm) list(title string, items []string) {
	switch len(items) {
	case 0:
	case 1:
		g.line("**%s:** %s\n", title, inline(items[0]))
	default:
		g.line("**%s:**\n", title)
		for _, item := range items {
			g.line("- %s", startOfBlock(item))
		}
		g.line("")
	}
}

func (g *gfm) block(language string, lines []string) {
	if content := manyBackticks.ReplaceAllString(strings.Join(lines, "\n"), "$1…"); content != "" {
		fence := "``" + delimiter(content)
		g.line("%s%s\n%s\n%s\n", fence, language, content, fence)
	}
}

func (g *gfm) table(header []string, rows [][]string) {
	g.line("| %s |\n|%s", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		if g.full() {
			return
		}
		cells := make([]string, len(row))
		for i, c := range row {
			// Parsers disagree on whether a pipe after two backslashes ends a cell.
			cells[i] = strings.ReplaceAll(inline(strings.ReplaceAll(c, `\|`, `\ |`)), "|", `\|`)
		}
		g.line("| %s |", strings.Join(cells, " | "))
	}
	g.line("")
}

func startOfBlock(s string) string {
	if s = strings.Join(strings.Fields(s), " "); blockMark.MatchString(s) {
		return code(s)
	}
	return inline(s)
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

// code needs s to be one line.
func code(s string) string {
	s = manyBackticks.ReplaceAllString(s, "$1…")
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
