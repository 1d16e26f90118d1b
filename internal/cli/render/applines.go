package render

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// These are the most that paths are padded to. An image's line is long, and must not be pushed out of sight.
const widestPath, widestImagePath = 56, 12

var (
	// obviousStart is what nearly every path of a kind begins with.
	obviousStart = regexp.MustCompile(`^spec\.(?:(?:jobTemplate\.spec\.)?template\.spec\.)?`)
	longDigest   = regexp.MustCompile(`(sha256:[0-9a-f]{12})[0-9a-f]{52}`)
)

// row is a line of an app's part. action is empty for one that goes on from the line above.
type row struct{ action, text string }

func (p *page) changes(list changeList) {
	apps, leftOut := list.abridged(maxObjects)
	for _, a := range apps {
		p.line("%s", strings.Join(append([]string{a.name}, a.about()...), "   "))
		for _, r := range a.rows(maxFields) {
			action := fmt.Sprintf("%-7s", r.action)
			if r.action == "delete" || r.action == "replace" {
				action = p.paint(verify.StatusWarn, action)
			}
			p.line("  %s %s", action, r.text)
		}
		p.indented("  ", a.folded())
		p.line("")
	}
	if len(leftOut) > 0 {
		p.line("%s\n", leftOut[0])
	}
	if len(list.cautions) > 0 {
		p.list("Look twice", list.cautions)
		p.line("")
	}
}

// about is what follows an app's name.
func (a app) about() []string {
	var chart string
	switch c := a.chart; {
	case c.To == "":
	case c.From == "" || c.From == c.To:
		chart = "chart " + c.Chart + " " + c.To
	default:
		chart = "chart " + c.From + " → " + c.To
	}
	return slices.DeleteFunc([]string{chart, a.file, a.where}, func(s string) bool { return s == "" })
}

func (a app) rows(fieldsEach int) (rows []row) {
	for _, o := range a.objects {
		line := o.Subject
		if o.Origin != "" && o.Origin != a.file {
			line += "   " + o.Origin
		}
		if o.noise > 0 {
			line += "   (and " + counted(o.noise, "version label") + ")"
		}
		rows = append(rows, row{o.Action, line})

		shown, width := o.fields[:min(len(o.fields), fieldsEach)], 0
		for _, f := range shown {
			width = max(width, min(utf8.RuneCountInString(shortPath(f)), widestPath))
		}
		for _, f := range shown {
			width := width
			if f.Path == imagePath {
				width = min(width, widestImagePath)
			}
			rows = append(rows, row{text: strings.TrimRight(fmt.Sprintf("  %-*s  %s", width, shortPath(f), values(f)), " ")})
		}
		if more := len(o.fields) - len(shown); more > 0 {
			rows = append(rows, row{text: "  " + andMore(more, "line")})
		}
	}
	return rows
}

func (a app) folded() []string {
	switch a.relabelled {
	case 0:
		return nil
	case 1:
		return []string{"(1 object changes only in its version labels)"}
	default:
		return []string{fmt.Sprintf("(%d objects change only in their version labels)", a.relabelled)}
	}
}

func shortPath(f verify.FieldChange) string {
	return abridge(cmp.Or(obviousStart.ReplaceAllString(f.Path, ""), f.Path), maxEvidenceLength)
}

func values(f verify.FieldChange) string {
	// Two images mostly share their registry and folder.
	if folder, _ := path.Split(f.From); f.Path == imagePath && folder != "" && strings.HasPrefix(f.To, folder) {
		f.From, f.To = "…/"+f.From[len(folder):], "…/"+f.To[len(folder):]
	}
	var line string
	switch {
	case f.From == "" && f.To == "":
	case f.From == f.To:
		line = f.To + " (changed)"
	case f.From == "":
		line = "+ " + f.To
	case f.To == "":
		line = "- " + f.From
	default:
		line = f.From + " → " + f.To
	}
	return longDigest.ReplaceAllString(line, "$1…")
}
