package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// isOfChange reports whether the run was asked about a change in a clone, which is then its headline.
func isOfChange(r *verify.Report) bool { return r.Expected.Merge || r.Expected.Since != "" }

// judgesOnlyChange reports whether there is nothing to say of the controllers.
func judgesOnlyChange(r *verify.Report) bool {
	return r.Expected.Merge && !slices.ContainsFunc(r.Checks, func(c verify.Check) bool { return c.Controller != "" })
}

func (p *page) changeHeadline(verdict verify.Verdict, reports []*verify.Report) {
	status := verdictStatus[verdict]
	p.line("%s %s\n", p.paint(status, marks[status]+" "+strings.ToUpper(string(verdict))+":"), changeHeadline(verdict, reports))
}

// changeHeadline follows the verdict's word.
func changeHeadline(verdict verify.Verdict, reports []*verify.Report) string {
	target := counted(len(reports), "cluster")
	if len(reports) == 1 {
		target = cmp.Or(reports[0].Cluster.Context, "the cluster")
	} else if len(reports) == 0 {
		target = "any cluster"
	}
	changes := 0
	for _, r := range reports {
		changes += len(r.Changes)
	}
	what := "the change to " + target
	if changes > 0 {
		what = counted(changes, "change") + " to " + target
	}
	faults := slices.DeleteFunc(shareCauses(reports, causesIn), func(c sharedCause) bool { return c.Inconclusive })
	gaps := len(notChecked(reports))

	var line string
	switch {
	case verdict == verify.Fail:
		line = counted(len(faults), "fault") + " in " + what
	case verdict != verify.Pass:
		line = "could not judge " + what
	case changes > 0:
		line = what
	case slices.ContainsFunc(reports, func(r *verify.Report) bool { return !changesNothing(r) }):
		line = "no fault in " + what
	case gaps > 0:
		line = "no change to " + target + " in what was checked"
	default:
		line = "no change to " + target
	}
	var besides []string
	if warnings := len(shareCauses(reports, warningsIn)); warnings > 0 {
		besides = append(besides, counted(warnings, "warning"))
	}
	if gaps > 0 {
		besides = append(besides, counted(gaps, "thing")+" not checked")
	}
	if len(besides) > 0 {
		line += ", with " + strings.Join(besides, " and ")
	}
	return line
}

// changesNothing needs more than an empty list: a build that failed lists nothing, and only warns if it failed before.
func changesNothing(r *verify.Report) bool {
	return r.Verdict == verify.Pass && r.Comparison != nil && len(r.Warnings)+len(r.Changes)+len(r.Charts)+len(r.Images)+len(r.Comparison.Relabelled) == 0
}

// changeCount is for a cluster's row.
func changeCount(r *verify.Report) string {
	switch {
	case len(r.Changes) > 0:
		return fmt.Sprint(len(r.Changes))
	case changesNothing(r):
		return "0"
	case r.Verdict == verify.Pass:
		return "-"
	default:
		return "unknown"
	}
}

func notChecked(reports []*verify.Report) []string {
	return shareLines(reports, func(r *verify.Report) []string { return comparisonOf(r).NotChecked })
}

func trailerNotes(reports []*verify.Report) []string {
	allowed := shareLines(reports, func(r *verify.Report) []string { return comparisonOf(r).Ignored })
	if len(allowed) == 0 {
		return nil
	}
	return []string{"Removals that a Fluxverify-Ignore trailer allows: " + strings.Join(some(allowed, maxNotes, maxEvidenceLength), ", ") + "."}
}

// basis says what a change was compared with, and on which Flux.
func basis(r *verify.Report) []string {
	var sentences []string
	if c := comparisonOf(r); c.Base != "" {
		sentences = append(sentences, fmt.Sprintf("Compared with %.7s, in %s.", c.Base, counted(c.Kustomizations, "Kustomization")))
	}
	if isOfChange(r) && r.Flux.Version != "" {
		sentences = append(sentences, headline(r)+".")
	}
	if len(sentences) == 0 {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

func comparisonOf(r *verify.Report) *verify.Comparison {
	if r.Comparison == nil {
		return &verify.Comparison{}
	}
	return r.Comparison
}

// withGaps ends the count on a verdict's line.
func withGaps(reports []*verify.Report) string {
	if gaps := len(notChecked(reports)); gaps > 0 {
		return ", with " + counted(gaps, "thing") + " not checked"
	}
	return ""
}
