package verify

import (
	"cmp"
	"errors"
	"io"

	"github.com/fluxverify/kubectl-fluxverify/internal/recording"
)

// Replay judges what a run wrote to Options.Record, with no cluster. A recording
// that stops before its run did is reported as interrupted. The caller's context
// defaults to the recorded one.
func Replay(r io.Reader, caller Caller) (*Report, error) {
	reader, err := recording.NewReader(r)
	if err != nil {
		return nil, err
	}
	header := reader.Header
	caller.Context = cmp.Or(caller.Context, header.Context)
	s := newSession(&header.Expectations, caller, header.StartedAt)

	end := recording.End{By: string(EndedByInterrupt)}
	for ended := false; ; {
		entry, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return s.report(s.ending(end.By == string(EndedByInterrupt)), end.Duration), nil
		case err != nil:
			return nil, err
		case ended:
			return nil, errors.New("it goes on after its end")
		case entry.End != nil:
			end, ended = *entry.End, true
		default:
			s.last, end.Duration = entry.Look, entry.Look.Elapsed
			s.judged = s.judge.Step(s.judged, s.last)
		}
	}
}
