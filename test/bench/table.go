package main

import (
	"fmt"
	"io"
)

// row is one goal, and how the plugin did.
type row struct {
	measure                 string
	plugin, baseline, ratio string
	goal                    string
	met                     bool
}

// ratioRow is for a goal of at most limit times the baseline. format is for either figure.
func ratioRow(measure, format string, plugin, baseline float64, baselineName string, limit float64) row {
	return row{
		measure:  measure,
		plugin:   fmt.Sprintf(format, plugin),
		baseline: fmt.Sprintf(format+" (%s)", baseline, baselineName),
		ratio:    fmt.Sprintf("%.2f", plugin/baseline),
		goal:     fmt.Sprint("at most ", limit),
		met:      plugin/baseline <= limit,
	}
}

// limitRow is for a goal that needs no baseline.
func limitRow(measure, unit string, plugin, limit float64) row {
	return row{
		measure: measure,
		plugin:  fmt.Sprintf("%.3g %s", plugin, unit),
		goal:    fmt.Sprintf("at most %v %s", limit, unit),
		met:     plugin <= limit,
	}
}

func printTable(w io.Writer, rows []row) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w, "| Measure | Plugin | Baseline | Ratio | Goal | Met |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|")
	for _, r := range rows {
		met := "**no**"
		if r.met {
			met = "yes"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", r.measure, r.plugin, r.baseline, r.ratio, r.goal, met)
	}
}
