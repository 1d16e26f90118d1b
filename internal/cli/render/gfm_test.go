package render

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	goldtext "github.com/yuin/goldmark/text"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

var (
	// live is what GitHub acts on in the text that parsing leaves: a mention, a reference, an emoji or a formula.
	live     = regexp.MustCompile(`[@#$<>&]|(?i:GH-\d)|\b[0-9a-f]{7,40}\b|:[\w+-]+:`)
	ownHTML  = regexp.MustCompile(`^(?:<details><summary>The changes to [\w ,]+</summary>|</details>)\n$`)
	ownBold  = []string{"Fix:", "Look twice:", "Not checked:"}
	ownKinds = []ast.NodeKind{
		ast.KindDocument, ast.KindHeading, ast.KindParagraph, ast.KindTextBlock, ast.KindList, ast.KindListItem,
		extast.KindTable, extast.KindTableHeader, extast.KindTableRow, extast.KindTableCell,
	}

	fileName = strings.Repeat("`", 80) + "<h1>hi@someone<details>.yaml"
	markup   = []string{
		fileName, strings.Repeat("`", 300), "`", "``", "```", "~~~", " ", "    ", "\n", "\n\n", "\r", "\t", "\u00a0", `\`, "|", `\|`, "a", "word", "1", "1.", "2)", "-", "+", "*", "**", "_", "~~",
		"#", "#12", "GH-12", "org/repo#3", "fb34d73", "@someone", "@org/team", "a@example.com", "www.example.com", "https://example.com", "[a](b)", "![a](b)", "[a]: b", "[^1]", "[x]", "!",
		"<", ">", "<img src=x>", "<!--", "</details>", "&#64;", "&", ":smile:", ":", ".", ",", "(", ")", "$a$", "---", "===", "> [!NOTE]", "::error::",
	}
)

// markupIn returns what a GFM parser finds in a comment that is not of our making.
func markupIn(comment string) (found []string) {
	source := []byte(comment)
	document := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser().Parse(goldtext.NewReader(source))
	var prose strings.Builder
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		var own bool
		switch node := node.(type) {
		case *ast.Text:
			if entering {
				prose.Write(node.Value(source))
			}
			return ast.WalkContinue, nil
		case *ast.CodeSpan:
			prose.WriteString(" ")
			return ast.WalkSkipChildren, nil
		case *ast.FencedCodeBlock:
			own = slices.Contains([]string{"text", "sh", "diff"}, string(node.Language(source)))
		case *ast.HTMLBlock:
			own = ownHTML.Match(node.Lines().Value(source))
		case *ast.Emphasis:
			first, isText := node.FirstChild().(*ast.Text)
			own = isText && slices.ContainsFunc(ownBold, func(title string) bool { return strings.HasPrefix(comment[first.Segment.Start:], title+"**") })
		default:
			own = slices.Contains(ownKinds, node.Kind())
		}
		if prose.WriteString("\n"); !own && entering {
			found = append(found, node.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	// GitHub's own parser takes no longer run for a delimiter. This one has no such limit.
	if strings.Contains(comment, strings.Repeat("`", 81)) {
		found = append(found, "a long run of backticks")
	}
	return append(found, live.FindAllString(prose.String(), -1)...)
}

// fill sets every string, so that a field which is added later is tested too.
func fill(v reflect.Value, random *rand.Rand, text func() string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text())
	case reflect.Bool:
		v.SetBool(random.IntN(2) == 0)
	case reflect.Int:
		v.SetInt(random.Int64N(3))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random, text)
	case reflect.Slice:
		n := random.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(v.Index(i), random, text)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), random, text)
			}
		}
	default:
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() (s string) {
			if seed < 10 {
				return fileName
			}
			for range random.IntN(5) {
				s += markup[random.IntN(len(markup))]
			}
			return s
		}
		var result Result
		for range 1 + seed%2*2 {
			r := &verify.Report{}
			fill(reflect.ValueOf(r).Elem(), random, text)
			r.Verdict = []verify.Verdict{verify.Pass, verify.Fail, verify.Inconclusive}[random.IntN(3)]
			result.Reports, result.Fleet = append(result.Reports, r), len(result.Reports) > 0
		}
		c := newComment(result)
		leanest := c.write(detail{objects: 1, rows: 1, notes: 1, causes: len(c.causes), length: 60})
		for _, comment := range []string{asMarkdown(result), leanest} {
			if found := markupIn(comment); len(found) > 0 {
				t.Fatalf("seed %d: found %q in:\n%s", seed, found, comment)
			}
		}
	}
}

func TestMarkupIsFound(t *testing.T) {
	for _, s := range []string{fileName, "<b>", "[a](b)", "![a](b)", "www.example.com", "@someone", "#12", "*a*", "> a", "```mermaid\n```", ":smile:"} {
		if len(markupIn(s)) == 0 {
			t.Errorf("nothing was found in %q", s)
		}
	}
}
