package waiters_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// leapingClock lets each sleep pass at once.
type leapingClock struct{ *clocktesting.FakeClock }

func newClock() leapingClock { return leapingClock{clocktesting.NewFakeClock(time.Unix(1e9, 0))} }

func (c leapingClock) After(d time.Duration) <-chan time.Time {
	done := c.FakeClock.After(d)
	c.Step(d)
	return done
}

// script is a Reader that answers from a list, whose last entry repeats.
type script struct {
	answers []waiters.Next
	cost    int64
	changes bool

	requests int64
	readings []string
}

func (s *script) Read(_ context.Context, reading waiters.Reading) waiters.Next {
	s.requests += s.cost
	s.readings = append(s.readings, reading.Elapsed.String()+map[bool]string{false: "!"}[reading.Brief])
	return s.answers[min(len(s.readings), len(s.answers))-1]
}

func (s *script) Changed(context.Context) bool {
	s.requests++
	return s.changes
}

func TestPacing(t *testing.T) {
	waiting := []waiters.Next{{}}
	// A whole reading is marked with a !.
	for name, tc := range map[string]struct {
		poller waiters.Poller
		script script
		want   string
	}{
		"no timeout is one reading":        {waiters.Poller{}, script{answers: waiting}, "0s!"},
		"done ends the wait":               {waiters.Poller{Timeout: time.Hour}, script{answers: []waiters.Next{{}, {Done: true}}}, "0s! 2s"},
		"cheap readings are 2s apart":      {waiters.Poller{Timeout: 5 * time.Second}, script{answers: waiting, cost: 3}, "0s! 2s 4s 5s!"},
		"dearer ones are further apart":    {waiters.Poller{Timeout: 7 * time.Second}, script{answers: waiting, cost: 18}, "0s! 3s 6s 7s!"},
		"but never more than 4s":           {waiters.Poller{Timeout: 9 * time.Second}, script{answers: waiting, cost: 100}, "0s! 4s 8s 9s!"},
		"a fixed interval":                 {waiters.Poller{Timeout: 3 * time.Second, Interval: time.Second}, script{answers: waiting, cost: 100}, "0s! 1s 2s 3s!"},
		"a change brings a reading on":     {waiters.Poller{Timeout: 1500 * time.Millisecond}, script{answers: waiting, changes: true}, "0s! 500ms 1s 1.5s!"},
		"unless requests have run short":   {waiters.Poller{Timeout: 6 * time.Second}, script{answers: waiting, changes: true, cost: 30}, "0s! 500ms 2.5s 6s!"},
		"a prompted change is read soon":   {waiters.Poller{Timeout: 3 * time.Second}, script{answers: []waiters.Next{{Soon: true}, {}}}, "0s! 500ms 2.5s 3s!"},
		"what is due gets a whole reading": {waiters.Poller{Timeout: time.Hour}, script{answers: []waiters.Next{{Due: 3 * time.Second}, {Due: 3 * time.Second}, {Done: true}}}, "0s! 2s 3s!"},
		"holding takes whole readings":     {waiters.Poller{Timeout: 5 * time.Second}, script{answers: []waiters.Next{{Holding: true}}, changes: true}, "0s! 2s! 4s! 5s!"},
		"an incomplete last one is redone": {waiters.Poller{}, script{answers: []waiters.Next{{Incomplete: true}, {Incomplete: true}, {}}}, "0s! 200ms! 400ms!"},
		"for at most 2.5s": {
			waiters.Poller{}, script{answers: []waiters.Next{{Incomplete: true}}},
			"0s! 200ms! 400ms! 600ms! 800ms! 1s! 1.2s! 1.4s! 1.6s! 1.8s! 2s! 2.2s! 2.4s! 2.6s!",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.poller.Clock, tc.poller.Requests = newClock(), func() int64 { return tc.script.requests }
			if err := tc.poller.Poll(t.Context(), &tc.script); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(tc.script.readings, " "); got != tc.want {
				t.Errorf("read at %s, want %s", got, tc.want)
			}
		})
	}
}

func TestRetries(t *testing.T) {
	const ms = time.Millisecond
	for name, tc := range map[string]struct {
		attempt waiters.Attempt
		hangs   bool
		calls   int
		want    []time.Duration
	}{
		"a success is not repeated":     {calls: 1, want: []time.Duration{0}},
		"a failure backs off":           {attempt: waiters.Attempt{Failed: true}, calls: 1, want: []time.Duration{0, 25 * ms, 75 * ms, 175 * ms, 375 * ms}},
		"a timeout gets one longer try": {attempt: waiters.Attempt{Failed: true}, hangs: true, calls: 2, want: []time.Duration{0, 3025 * ms, 9025 * ms, 12050 * ms}},
		"Retry-After holds across calls": {
			attempt: waiters.Attempt{Failed: true, RetryAfter: time.Minute}, hangs: true, calls: 2,
			want: []time.Duration{0, 63 * time.Second, 129 * time.Second, 192 * time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			clock := newClock()
			began, retrier := clock.Now(), waiters.Retrier{Timeout: 3 * time.Second, Clock: clock}
			var got []time.Duration
			for range tc.calls {
				retrier.Do(t.Context(), "pods", func(timeout time.Duration) waiters.Attempt {
					if got = append(got, clock.Since(began)); tc.hangs {
						clock.Step(timeout)
					}
					return tc.attempt
				})
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	for name, call := range map[string]func(){
		"Each":  func() { waiters.Each(1, []int{1}, func(int) int { panic("a bug") }) },
		"Await": func() { _, _ = waiters.Await(t.Context(), func() (int, error) { panic("a bug") }) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if r := recover(); !strings.Contains(fmt.Sprint(r), "a bug") {
					t.Errorf("recovered %v", r)
				}
			}()
			call()
		})
	}
}
