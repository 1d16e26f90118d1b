package verify

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// WithoutLogs returns a copy of the cause that quotes no app's log. Masking cannot
// know every secret that an app may print, so use it for what others will read.
func (c Cause) WithoutLogs() Cause {
	c.Evidence, c.History = distinct(each(c.Evidence, verdict.WithoutLog)), distinct(each(c.History, verdict.WithoutLog))
	c.Consequences = slices.Clone(c.Consequences)
	for i := range c.Consequences {
		c.Consequences[i].Message = verdict.WithoutLog(c.Consequences[i].Message)
	}
	return c
}
