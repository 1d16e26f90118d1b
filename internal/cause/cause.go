// Package cause holds the one table of checks and causes that feeds the verdict,
// the explain command and the documentation. Ids and codes are a contract: add to
// them, and never rename one.
package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	fail         = verdict.Fail
	inconclusive = verdict.Unknown
	warning      = verdict.Warn

	never   = verdict.Never
	quickly = verdict.Quickly
	slowly  = verdict.Slowly
)

var table []*verdict.Code

// define adds a code at the next rank.
func define(name string, check verdict.Check, status verdict.Status, settles time.Duration, title, explanation, advice string) *verdict.Code {
	code := &verdict.Code{
		Name: name, Check: check, Rank: len(table), Status: status, Settles: settles,
		Title: title, Explanation: explanation, Advice: advice,
	}
	table = append(table, code)
	return code
}

// All returns the codes by rank.
func All() []*verdict.Code { return slices.Clone(table) }

// Lookup finds a code, whatever its case.
func Lookup(name string) (*verdict.Code, bool) {
	i := slices.IndexFunc(table, func(c *verdict.Code) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil, false
	}
	return table[i], true
}

// Severity is what a code does to the verdict, in the reader's words.
func Severity(code *verdict.Code) string {
	return map[verdict.Status]string{fail: "fail", inconclusive: "inconclusive", warning: "warning"}[code.Status]
}

// transient marks a state that every healthy change goes through.
func transient(code *verdict.Code) *verdict.Code {
	code.Transient = true
	return code
}
