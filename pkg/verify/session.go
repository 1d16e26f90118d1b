package verify

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// session is the fold of the judge over readings, which a run and a replay share.
type session struct {
	want      *expect.Expectations
	caller    Caller
	startedAt time.Time

	// last is nil until a reading has been judged.
	last   *model.Snapshot
	judge  *rules.Judge
	judged rules.Judgement
}

func newSession(want *expect.Expectations, registry *profile.Registry, caller Caller, startedAt time.Time) session {
	return session{want: want, caller: caller, startedAt: startedAt, judge: rules.New(want, registry)}
}

func (s *session) ending(interrupted bool) Ending {
	switch {
	case interrupted || s.last == nil:
		return EndedByInterrupt
	case s.judged.Verdict == verdict.Pass:
		return EndedByPass
	case s.judged.Done:
		return EndedBySettled
	default:
		return EndedByDeadline
	}
}
