package watch

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// ample is the time in which any commit must get its status, if no other comes.
const ample = 5 * time.Minute

func TestEveryStatusIsTrueOfItsCommit(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, s := rand.New(rand.NewPCG(seed, 0)), started(t)
			// Restarts may cost a status, and must make none false.
			restarts := seed%2 == 1
			end := s.pushHistory(random)
			for s.clock.Now().Before(end) {
				if !restarts {
					s.runFor(end.Sub(s.clock.Now()))
					break
				}
				s.runFor(time.Duration(random.IntN(300)) * time.Second)
				s.clock.Step(time.Duration(random.IntN(60)) * time.Second)
				s.restart()
			}
			s.runFor(ample)

			last := map[string]string{}
			for _, n := range s.statuses() {
				last[n.Commit] = n.Verdict
				if c := s.commits[slices.IndexFunc(s.commits, func(c commit) bool { return c.name == n.Commit })]; n.Verdict != c.truth() {
					t.Errorf("%s got %q", c.name, n.Message)
				}
			}
			for i, c := range s.commits[2:] {
				next := s.commits[2+i+1:]
				if alone := len(next) == 0 || (!restarts && next[0].at.Sub(c.at) >= ample); alone && last[c.name] == "" {
					t.Errorf("%s got no status", c.name)
				}
			}
			if t.Failed() {
				for _, c := range s.commits {
					t.Log(c.at.Unix(), c.source, c.name, c.files, last[c.name])
				}
				t.Logf("%q", s.reports)
			}
		})
	}
}

func (c commit) truth() string {
	if slices.ContainsFunc(slices.Collect(maps.Values(c.files)), isBad) {
		return Fail
	}
	return Pass
}

// pushHistory schedules good, bad, reverting and removing commits to two repositories, and returns the time of the last.
func (s *simulation) pushHistory(random *rand.Rand) time.Time {
	gaps := []time.Duration{time.Second, 5 * time.Second, 12 * time.Second, 25 * time.Second, 45 * time.Second, ample}
	apps := map[string][]string{"fleet": {"web", "db", "cache"}, "team": {"shop", "cart"}}
	var after time.Duration
	for i := range 12 {
		source := []string{"fleet", "fleet", "team"}[random.IntN(3)]
		edits, app := files{}, apps[source][random.IntN(len(apps[source]))]
		switch own := slices.DeleteFunc(slices.Clone(s.commits), func(c commit) bool { return c.source != source }); random.IntN(7) {
		case 0, 1:
			edits[app] = fmt.Sprint("good", i)
		case 2:
			edits[app] = fmt.Sprint("bad", i)
		case 3:
			edits[app] = ""
		case 4, 5:
			for _, app := range apps[source] {
				edits[app] = own[max(len(own)-2, 0)].files[app]
			}
		}
		after += gaps[random.IntN(len(gaps))]
		s.push(after, source, fmt.Sprint("commit", i), edits)
	}
	return s.clock.Now().Add(after)
}
