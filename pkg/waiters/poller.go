package waiters

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/utils/clock"
)

// NoTimeout is the Timeout of a wait that only its context ends.
const NoTimeout time.Duration = math.MaxInt64 / 2

const (
	// overtime is how long past the deadline the last reading may take.
	overtime = 4500 * time.Millisecond
	// handover is how long past the deadline an earlier reading may delay the last.
	handover = time.Second
	// A last reading that is incomplete is repeated, every retryPause, until retryUntil past the deadline.
	retryUntil = 2500 * time.Millisecond
	retryPause = 200 * time.Millisecond

	// Readings, and the checks for change between them, stay under ten requests a second.
	readingRequestsPerSecond = 6
	changePause              = 500 * time.Millisecond
	minReadingPause          = 2 * time.Second
	maxReadingPause          = 4 * time.Second
	// earlyRate and earlyBurst ration the readings that a change brings forward.
	earlyRate  = 9
	earlyBurst = 40
)

// Reader reads a cluster and judges what it finds.
type Reader interface {
	// Read takes one reading. Its context ends shortly after the deadline.
	Read(context.Context, Reading) Next
	// Changed reports, at the cost of one request, whether it is worth reading again at once.
	Changed(context.Context) bool
}

// Reading is what a Poller asks for.
type Reading struct {
	// Elapsed is the time since the wait began.
	Elapsed time.Duration
	// Brief says that the reading is not expected to end the wait, and may leave out what only that needs.
	Brief bool
}

// Next is what a reading means for the wait.
type Next struct {
	Done bool
	// Due is when a whole reading could end the wait. Zero means that it would take a change.
	Due time.Duration
	// Holding asks for whole readings only, with no checks for change between them.
	Holding bool
	// Soon says that the reader has prompted a change, and expects it in a moment.
	Soon bool
	// Incomplete says that only evidence is lacking, which may come if it is read again.
	Incomplete bool
}

// Poller decides when to read. It spaces readings by what they cost, brings one
// forward when something changes, and takes a whole one at the deadline.
type Poller struct {
	// Timeout is the deadline. The wait ends within five seconds after it, and zero means one reading.
	Timeout time.Duration
	// Interval, if set, is a fixed pause between readings.
	Interval time.Duration
	// Requests, if set, counts the requests so far.
	Requests func() int64
	// Clock defaults to the real one.
	Clock clock.Clock
}

// Poll reads until the reader is done or the deadline has passed. If ctx ends
// first, it returns the context's error.
func (p Poller) Poll(ctx context.Context, reader Reader) error {
	p.Clock = orRealClock(p.Clock)
	if p.Requests == nil {
		p.Requests = func() int64 { return 0 }
	}
	return loop(ctx, p.Clock, (&poll{Poller: p, reader: reader, began: p.Clock.Now()}).round)
}

type poll struct {
	Poller
	reader Reader
	began  time.Time
	// last is nil until the first reading.
	last   *Next
	readAt time.Duration
}

func (p *poll) elapsed() time.Duration { return p.Clock.Since(p.began) }

func (p *poll) round(ctx context.Context) (pause time.Duration, done bool) {
	if p.elapsed() < p.readAt && !p.changed(ctx) {
		return p.pause(), false
	}
	sent, final := p.Requests(), p.elapsed() >= p.Timeout
	next := p.read(ctx, final)
	switch now := p.elapsed(); {
	case next.Done:
		return 0, true
	case final:
		return retryPause, ctx.Err() == nil && (now >= p.Timeout+retryUntil || !next.Incomplete)
	case next.Soon:
		p.schedule(now + changePause)
	default:
		cost := time.Duration(p.Requests()-sent) * time.Second / readingRequestsPerSecond
		p.schedule(now + cmp.Or(p.Interval, min(max(cost, minReadingPause), maxReadingPause)))
	}
	return p.pause(), false
}

func (p *poll) read(ctx context.Context, final bool) Next {
	limit, now := p.Timeout+handover, p.elapsed()
	if final {
		limit = p.Timeout + overtime
	}
	ctx, cancel := context.WithTimeout(ctx, limit-now)
	defer cancel()
	couldEnd := final || p.last == nil || p.last.Holding || (p.last.Due > 0 && now >= p.last.Due)
	next := p.reader.Read(ctx, Reading{Elapsed: now, Brief: !couldEnd})
	p.last = &next
	return next
}

func (p *poll) schedule(at time.Duration) {
	p.readAt = min(at, cmp.Or(p.last.Due, p.Timeout), p.Timeout)
}

func (p *poll) pause() time.Duration { return min(changePause, p.readAt-p.elapsed()) }

func (p *poll) changed(ctx context.Context) bool {
	affordable := float64(p.Requests()) <= earlyBurst+earlyRate*p.elapsed().Seconds()
	return !p.last.Holding && affordable && p.reader.Changed(ctx)
}
