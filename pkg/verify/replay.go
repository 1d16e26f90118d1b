package verify

import (
	"cmp"
	"errors"
	"io"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
)

// Replay judges what a run wrote to Options.Record, with no cluster. A recording
// that stops before its run did is reported as interrupted. The caller's context
// defaults to the recorded one.
func Replay(r io.Reader, caller Caller) (*Report, error) {
	reports, fleet, err := ReplayAll(r, caller)
	switch {
	case err != nil:
		return nil, err
	case fleet:
		return nil, errors.New("it is the recording of a fleet, which needs ReplayAll")
	default:
		return reports[0], nil
	}
}

// ReplayAll is Replay for any file made with --record. It returns a report for
// each cluster, and whether they were verified as a fleet.
func ReplayAll(r io.Reader, caller Caller) (reports []*Report, fleet bool, err error) {
	reader, err := recording.NewReader(r)
	if err != nil {
		return nil, false, err
	}
	reports, sessions := make([]*Report, len(reader.Headers)), map[int]*session{}
	open := func(cluster int) (err error) {
		if sessions[cluster] == nil {
			sessions[cluster], err = recordedSession(reader.Headers[cluster], caller)
		}
		return err
	}
	for {
		cluster, entry, err := reader.Read()
		if err == nil {
			err = open(cluster)
		}
		switch {
		case errors.Is(err, io.EOF):
			for cluster, report := range reports {
				if report != nil {
					continue
				}
				if err := open(cluster); err != nil {
					return nil, false, err
				}
				reports[cluster] = sessions[cluster].replayEnd(nil)
			}
			return reports, reader.Fleet, nil
		case err != nil:
			return nil, false, err
		case reports[cluster] != nil:
			return nil, false, errors.New("it goes on after its end")
		case entry.End != nil:
			reports[cluster] = sessions[cluster].replayEnd(entry.End)
			delete(sessions, cluster)
		default:
			s := sessions[cluster]
			s.last = entry.Reading
			s.judged = s.judge.Step(s.judged, s.last)
		}
	}
}

func recordedSession(header recording.Header, caller Caller) (*session, error) {
	registry, err := profile.FromOverrides(header.Expectations.Profiles)
	if err != nil {
		return nil, err
	}
	caller.Context = cmp.Or(caller.Context, header.Context)
	return new(newSession(&header.Expectations, registry, caller, header.StartedAt)), nil
}

// replayEnd takes a missing end for an interrupt at the last reading.
func (s *session) replayEnd(end *recording.End) *Report {
	if end == nil {
		end = &recording.End{By: string(EndedByInterrupt)}
		if s.last != nil {
			end.Duration = s.last.Elapsed
		}
	}
	return s.report(s.ending(end.By == string(EndedByInterrupt)), end.Duration)
}
