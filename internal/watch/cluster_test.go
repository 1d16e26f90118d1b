package watch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
)

// The times of the simulated cluster.
const (
	applyTime   = 4 * time.Second
	uptime      = 30 * time.Second
	settleTime  = 20 * time.Second
	readingTime = 2 * time.Second
)

// files maps the name of each app of a repository to its version. One that starts with "bad" crashes.
type files map[string]string

func isBad(version string) bool { return strings.HasPrefix(version, "bad") }

type commit struct {
	source, name string
	at           time.Time
	files        files
}

// simulation plays Flux, source-controller and the rules, on a fake clock. A source fetches
// each commit at its time, and the cluster applies it a little later.
type simulation struct {
	*testing.T
	clock   *clocktesting.FakeClock
	commits []commit
	// sabotaged are apps that crash whatever Git says.
	sabotaged sets.Set[string]
	uid       string
	down      bool
	// repository is set if both sources fetch the same.
	repository []string
	// noArtifacts is for a watcher that may not fetch them.
	noArtifacts bool
	sent        int64

	watcher *Watcher
	// stopAt is when the watcher's process ends, in the middle of whatever it does.
	stopAt  time.Time
	state   []byte
	saveErr error
	reports []string
	status  Status
}

func newSimulation(t *testing.T) *simulation {
	s := &simulation{T: t, clock: clocktesting.NewFakeClock(time.Unix(0, 0).Add(time.Hour)), uid: "east", sabotaged: sets.New[string]()}
	s.commits = []commit{{"fleet", "a", time.Unix(0, 0), files{"web": "1", "db": "1"}}, {"team", "x", time.Unix(0, 0), files{"shop": "1"}}}
	s.restart()
	return s
}

func sourceNamed(name string) model.Ref { return model.KindGitRepository.Ref("flux-system", name) }

// push schedules a commit that edits the latest one. An empty version removes an app.
func (s *simulation) push(after time.Duration, source, name string, edits files) {
	next := maps.Clone(s.headsAt(s.clock.Now().AddDate(1, 0, 0))[source].files)
	maps.Copy(next, edits)
	maps.DeleteFunc(next, func(_, version string) bool { return version == "" })
	s.commits = append(s.commits, commit{source, name, s.clock.Now().Add(after), next})
}

func (s *simulation) headsAt(at time.Time) map[string]commit {
	heads := map[string]commit{}
	for _, c := range s.commits {
		if !c.at.After(at) {
			heads[c.source] = c
		}
	}
	return heads
}

func (c commit) archive() []byte {
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression) // The level is valid, and a buffer takes any write.
	members := tar.NewWriter(zipped)
	for _, app := range slices.Sorted(maps.Keys(c.files)) {
		_ = members.WriteHeader(&tar.Header{Name: app, Size: int64(len(c.files[app]))})
		_, _ = members.Write([]byte(c.files[app]))
	}
	_, _ = members.Close(), zipped.Close()
	return archive.Bytes()
}

func (s *simulation) fetch(_ context.Context, _, path string) ([]byte, error) {
	if s.noArtifacts {
		return nil, errors.New("forbidden")
	}
	for _, c := range s.headsAt(s.clock.Now()) {
		if path == "/"+c.name+".tar.gz" {
			return c.archive(), nil
		}
	}
	return nil, fs.ErrNotExist
}

func (s *simulation) Sent() int64 { return s.sent }

func (s *simulation) Identify(context.Context) (model.ClusterID, error) {
	return model.ClusterID{UID: s.uid, Server: "server"}, nil
}

func (s *simulation) Survey(ctx context.Context, _ bool) (*model.Survey, error) {
	if s.sent += 3; s.down || ctx.Err() != nil {
		return nil, errors.New("connection refused")
	}
	survey, heads := &model.Survey{Deliverable: map[model.Ref]string{}, Artifacts: map[model.Ref]model.Artifact{}}, s.headsAt(s.clock.Now())
	survey.Repositories = map[model.Ref][]string{sourceNamed("fleet"): s.repository, sourceNamed("team"): s.repository}
	for _, name := range slices.Sorted(maps.Keys(heads)) {
		ref, c := sourceNamed(name), heads[name]
		survey.Revisions, survey.Deliverable[ref] = append(survey.Revisions, model.Revision{Of: ref, Name: c.name, Commit: c.name}), c.name
		survey.Artifacts[ref] = model.Artifact{URL: "http://source-controller.flux-system.svc/" + c.name + ".tar.gz", Digest: s.digestOf(c)}
	}
	return survey, nil
}

var digests = map[string]string{}

func (s *simulation) digestOf(c commit) string {
	key := fmt.Sprint(c.files)
	if digests[key] == "" {
		digests[key] = digest.FromBytes(c.archive()).String()
	}
	return digests[key]
}

func (s *simulation) Judge(ctx context.Context, run Run) (*Judgement, error) {
	began := s.clock.Now()
	for s.sent += 80; ; s.clock.Step(readingTime) {
		timeIsUp := s.clock.Since(began) >= run.Timeout
		j, done := s.read(run, began, timeIsUp)
		if !s.clock.Now().Before(s.stopAt) {
			return nil, errStopped
		} else if done || timeIsUp {
			return j, nil
		}
		if run.Progress != nil {
			run.Progress(func() *Judgement { return j })
		}
		if ctx.Err() != nil {
			return nil, nil
		}
	}
}

var errStopped = errors.New("the process was stopped")

// appliedSince is when an app got the version that it has.
func (s *simulation) appliedSince(head commit, app string) time.Time {
	since := head.at
	for _, c := range slices.Backward(s.commits) {
		if c.source == head.source && !c.at.After(head.at) {
			if c.files[app] != head.files[app] {
				break
			}
			since = c.at
		}
	}
	return since.Add(applyTime)
}

// read judges as a run with a baseline does: by what the cluster shows, whichever commit brought that.
func (s *simulation) read(run Run, began time.Time, timeIsUp bool) (_ *Judgement, done bool) {
	j := &Judgement{Verdict: Pass, Whole: !s.down, Gap: errors.New("no answer"), Root: sourceNamed("fleet"), Publish: s.record}
	j.Unmet, j.Removed, j.Deleted, j.After.Objects = sets.New[model.Ref](), sets.New[model.Ref](), sets.New[model.Ref](), []model.BaselineObject{}
	if s.down {
		j.Verdict = Inconclusive
		return j, true
	}
	before, fetched, applied, waits := entriesOf(run.Before), s.headsAt(s.clock.Now()), s.headsAt(s.clock.Now().Add(-applyTime)), false
	for _, name := range slices.Sorted(maps.Keys(applied)) {
		head, origin := applied[name], sourceNamed(name)
		delivering := head.name != fetched[name].name
		waits = waits || delivering
		change, known := run.Changes[origin]
		var changed []string
		if known {
			changed = source.Changed(change.Before, change.After)
		}
		apps := sets.KeySet(head.files).Insert(changed...)
		for ref, was := range before {
			if was.Parent == origin {
				apps.Insert(ref.Name)
			}
		}
		for _, app := range sets.List(apps) {
			ref, version, age := model.KindDeployment.Ref("apps", app), head.files[app], s.clock.Since(s.appliedSince(head, app))
			o := model.BaselineObject{Ref: ref, Parent: origin, State: model.WasWorking, Version: version}
			f := Fault{Fault: model.Fault{Code: cause.CrashLooping.Name, Subject: ref}, Failing: true, Sources: []model.Ref{ref, origin}, Signature: version}
			if slices.Contains(changed, app) {
				f.Reach = Reaches
			} else if known && !run.Partial {
				f.Reach = DoesNotReach
			}
			if f.Reach == Reaches && fetched[name].files[app] == "" {
				j.Deleted.Insert(ref)
			}
			switch {
			case version == "" && (f.Reach == Reaches || before[ref].Name == ""):
				continue
			case version == "":
				f.Code, o.State = cause.ObjectVanished.Name, model.WasBroken
				j.Removed.Insert(ref)
			case isBad(version) || s.sabotaged.Has(app):
				o.State = model.WasBroken
			default:
				waits = waits || (age < uptime && run.Timeout > 0)
				j.After.Objects = append(j.After.Objects, o)
				continue
			}
			o.Fault = f.Fault
			if j.After.Objects = append(j.After.Objects, o); before[ref].Fault == o.Fault && before[ref].Version == version {
				continue
			}
			settled := !delivering && min(age, s.clock.Since(began)) >= settleTime
			f.Certain, done = settled || timeIsUp, done || settled
			j.Verdict, j.Faults, j.Unfinished = Fail, append(j.Faults, f), j.Unfinished || !f.Certain
			j.Unmet.Insert(ref)
		}
	}
	if j.Verdict == Pass && waits {
		j.Verdict = Inconclusive
	}
	j.Unfinished = j.Unfinished || waits
	return j, done || j.Verdict == Pass
}

// restart starts a watcher on the state that was last saved.
func (s *simulation) restart() {
	config := Config{
		Cluster: s, Clock: s.clock, Namespace: "flux-system", Timeout: 2 * time.Minute, Fetch: s.fetch, Save: s.save,
		Send:    notify.Sender(func(context.Context, []byte) error { return errors.New("the queue never runs") }),
		Judging: func([]model.Revision) {}, Status: func(status Status) { s.status = status }, Warn: func(string, error) {},
	}
	if s.state != nil {
		file, err := baseline.Read(bytes.NewReader(s.state))
		if err != nil {
			s.Fatal(err)
		}
		config.State = &file.Clusters[0]
	}
	s.watcher = New(config)
}

func (s *simulation) save(state model.Baseline) error {
	if s.saveErr != nil {
		return s.saveErr
	}
	var err error
	s.state, err = baseline.Encode([]model.Baseline{state})
	return err
}

// record notes a report as its verdict and its revisions, each with its own verdict if that differs.
func (s *simulation) record(c Conclusion) error {
	line := c.Verdict
	for _, r := range c.Revisions {
		if line += " " + r.Name; r.Verdict != c.Verdict {
			line += "(" + r.Verdict + ")"
		}
	}
	if !c.HasBefore {
		line += ", no before"
	}
	if len(c.Mended) > 0 {
		line += ", mended"
	}
	s.reports = append(s.reports, line)
	return nil
}

// runFor lets the watcher work. A run that it is in at the end is lost.
func (s *simulation) runFor(span time.Duration) {
	s.Helper()
	for s.stopAt = s.clock.Now().Add(span); s.clock.Now().Before(s.stopAt); {
		pause, err := s.watcher.round(s.Context())
		if err != nil && !errors.Is(err, errStopped) {
			s.Fatal(err)
		}
		s.clock.Step(max(pause, time.Millisecond))
	}
}

// statuses returns the successes and failures that commits were given, in order.
func (s *simulation) statuses() (all []model.Notification) {
	return slices.DeleteFunc(s.watcher.queue.Unsent(), func(n model.Notification) bool { return n.Commit == "" || n.Verdict == Inconclusive })
}
