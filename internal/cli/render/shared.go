package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// shared is something as the first of the clusters that have it reports it.
type shared[T any] struct {
	item     T
	contexts []string
}

// share says once what several clusters have in common. It never joins two items of one report.
func share[T any](reports []*verify.Report, itemsIn func(*verify.Report) []T, keyOf func(T) string) (all []shared[T]) {
	type occurrence struct {
		key string
		nth int
	}
	index := map[occurrence]int{}
	for _, r := range reports {
		seen := map[string]int{}
		for _, item := range itemsIn(r) {
			key := keyOf(item)
			seen[key]++
			i, known := index[occurrence{key, seen[key]}]
			if !known {
				i, all = len(all), append(all, shared[T]{item: item})
				index[occurrence{key, seen[key]}] = i
			}
			all[i].contexts = append(all[i].contexts, r.Cluster.Context)
		}
	}
	return all
}

func (s shared[T]) clusters(total int) string {
	if len(s.contexts) == total {
		return "every cluster"
	}
	return few(s.contexts)
}

// shareLines names the clusters of a line that does not hold for all.
func shareLines(reports []*verify.Report, linesIn func(*verify.Report) []string) (lines []string) {
	for _, s := range share(reports, linesIn, func(line string) string { return line }) {
		if len(s.contexts) < len(reports) {
			s.item += ", in " + few(s.contexts)
		}
		lines = append(lines, s.item)
	}
	return lines
}

type sharedCause struct {
	verify.Cause
	contexts []string
}

func causesIn(r *verify.Report) []verify.Cause   { return r.Causes }
func warningsIn(r *verify.Report) []verify.Cause { return r.Warnings }

// shareCauses goes by code and summary, since evidence names each cluster's own pods. Of several clusters, the failures come first.
func shareCauses(reports []*verify.Report, in func(*verify.Report) []verify.Cause) (causes []sharedCause) {
	for _, s := range share(reports, in, func(c verify.Cause) string { return c.Code + " " + c.Summary }) {
		causes = append(causes, sharedCause{s.item, s.contexts})
	}
	if len(reports) > 1 {
		slices.SortStableFunc(causes, func(a, b sharedCause) int { return firstTrue(!a.Inconclusive) - firstTrue(!b.Inconclusive) })
	}
	return causes
}

func (s sharedCause) where() string {
	if len(s.contexts) == 1 {
		return "In " + s.contexts[0] + ":"
	}
	return fmt.Sprintf("In %d clusters: %s. From the first:", len(s.contexts), strings.Join(s.contexts, ", "))
}
