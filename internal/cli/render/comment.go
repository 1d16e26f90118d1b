package render

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// maxComment is in bytes. GitHub takes 65,536 characters, and a workflow may want to add a few.
const maxComment = 65_000

// comment is all that Markdown may say of a result.
type comment struct {
	verdict  verify.Verdict
	headline string
	// overview comes before the changes, and tables after them.
	overview, tables []table
	changes          changeList
	causes, warnings []sharedCause
	// fleet is set if a cause has to name its clusters.
	fleet             bool
	notChecked, notes []string
	outcome           []string
}

type table struct {
	header []string
	rows   [][]cell
}

func newTable(header []string, rows [][]cell) table { return table{header, rows} }

// detail is how much of a comment is written.
type detail struct {
	// objects are those of a change, and fields those of each.
	objects, fields int
	// notes are the items of each list, and rows those of each table.
	notes, rows int
	// causes and warnings are how many get a line. One with no evidence gets no more than that.
	causes, warnings, evidence int
	// fixes is how many of those get their next step.
	fixes int
	// length is that of a message, in bytes.
	length int
}

// asMarkdown gives up detail, step by step, until the comment fits. The first lines of the faults go last.
func asMarkdown(result Result) string {
	c := newComment(result)
	d := detail{
		objects: 200, fields: 20, notes: 100, rows: 200,
		causes: len(c.causes), warnings: len(c.warnings), fixes: len(c.causes) + len(c.warnings), evidence: 1000, length: text.MaxLength,
	}
	steps := []struct {
		limit *int
		floor int
	}{
		{&d.length, maxEvidenceLength}, {&d.notes, maxNotes}, {&d.fields, 3}, {&d.objects, 20}, {&d.rows, 50}, {&d.warnings, 20},
		{&d.fixes, 5}, {&d.objects, 0}, {&d.notes, 3}, {&d.rows, 10}, {&d.length, 200}, {&d.evidence, 1}, {&d.warnings, 5}, {&d.evidence, 0},
		{&d.warnings, 0}, {&d.notes, 0}, {&d.rows, 0}, {&d.length, 60}, {&d.causes, 0},
	}
	content := c.write(d)
	for _, step := range steps {
		for len(content) > maxComment && *step.limit > step.floor {
			*step.limit = max(*step.limit/2, step.floor)
			content = c.write(d)
		}
	}
	return content
}

func newComment(result Result) comment {
	reports := result.Reports
	c := comment{
		verdict: result.Verdict(), fleet: result.Fleet, changes: listChanges(reports),
		causes: shareCauses(reports, causesIn), notChecked: notChecked(reports),
	}
	if result.Fleet {
		c.headline, c.warnings, c.notes = tally(reports), result.fleetWarnings(), trailerNotes(reports)
		overview := newTable(fleetTable(result))
		// The last rows may be left out.
		slices.SortStableFunc(overview.rows, func(a, b []cell) int {
			return slices.Index(worstFirst, a[1].status) - slices.Index(worstFirst, b[1].status)
		})
		c.overview = []table{overview}
	} else {
		r := reports[0]
		c.headline, c.tables, c.warnings, c.notes = headline(r), tablesOf(r), shareCauses(reports, warningsIn), leftOut(r)
		c.outcome = strings.Split(strings.ToUpper(string(r.Verdict))+" "+outcome(r), "\n")
	}
	if result.isOfChange() {
		c.headline = changeHeadline(c.verdict, reports)
	}
	for _, causes := range [][]sharedCause{c.causes, c.warnings} {
		for i := range causes {
			causes[i].Cause = causes[i].WithoutLogs()
		}
	}
	return c
}

func tablesOf(r *verify.Report) (tables []table) {
	if len(r.Controllers) > 0 && !judgesOnlyChange(r) {
		tables = append(tables, newTable(controllerTable(r)))
	}
	if r.Managed != nil {
		tables = append(tables, newTable(managedTable(r.Managed)))
	}
	if r.Expected.Objects {
		tables = append(tables, newTable(objectTable(r)))
	}
	return tables
}
