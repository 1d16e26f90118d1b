package main

import (
	"fmt"
	"io"
)

// row is one goal, and how the plugin did. A figure that is only reported has no goal.
type row struct {
	measure                 string
	plugin, baseline, ratio string
	goal                    string
	met                     bool
}

// ratioRow is for a goal of at most limit times the baseline. format is for either figure.
func ratioRow(measure, format string, plugin, baseline float64, baselineName string, limit float64) row {
	ratio, decimals := plugin/baseline, 2
	if ratio < 0.1 {
		decimals = 3
	}
	return row{
		measure:  measure,
		plugin:   fmt.Sprintf(format, plugin),
		baseline: fmt.Sprintf(format+" (%s)", baseline, baselineName),
		ratio:    fmt.Sprintf("%.*f", decimals, ratio),
		goal:     fmt.Sprint("at most ", limit),
		met:      ratio <= limit,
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
		var met string
		if r.met {
			met = "yes"
		} else if r.goal != "" {
			met = "**no**"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", r.measure, r.plugin, r.baseline, r.ratio, r.goal, met)
	}
}
