package watch

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var (
	apps, infra = model.KindKustomization.Ref("flux-system", "apps"), model.KindKustomization.Ref("flux-system", "infra")
	web, db     = model.KindDeployment.Ref("apps", "web"), model.KindDeployment.Ref("apps", "db")
)

func working(ref model.Ref, version string, inventory ...model.Ref) model.BaselineObject {
	return model.BaselineObject{Ref: ref, State: model.WasWorking, Version: version, Inventory: inventory}
}

func broken(ref model.Ref) model.BaselineObject {
	return model.BaselineObject{Ref: ref, State: model.WasBroken, Fault: model.Fault{Code: "CrashLooping", Subject: ref}}
}

func fetched(source, commit string) *model.Survey {
	return &model.Survey{Revisions: []model.Revision{{Of: model.KindGitRepository.Ref("flux-system", source), Name: commit, Commit: commit}}}
}

// afterFailure returns a ledger whose last change has failed.
func afterFailure(before []model.BaselineObject, j Judgement, after ...model.BaselineObject) *Ledger {
	l := NewLedger(&model.Baseline{Objects: before})
	l.Notice(fetched("fleet", "b"))
	j.Verdict, j.Whole, j.After.Objects = "fail", true, after
	d := &Decision{Judgement: &j, Verdict: Fail, Revisions: l.Pending()}
	d.Revisions[0].Verdict = Fail
	l.Close(d, 1)
	return l
}

func expectBefore(t *testing.T, l *Ledger, want ...model.BaselineObject) {
	t.Helper()
	if diff := cmp.Diff(append([]model.BaselineObject{}, want...), l.Before.Objects); diff != "" {
		t.Errorf("before (-want +got):\n%s", diff)
	}
}

func TestWhatAChangeBrokeKeepsItsEntryOrStaysAbsent(t *testing.T) {
	l := afterFailure([]model.BaselineObject{working(apps, "1"), working(web, "1")}, Judgement{Unmet: sets.New(web, db)}, working(apps, "2"), broken(web), broken(db))
	expectBefore(t, l, working(apps, "2"), working(web, "1"))
}

func TestARemovalFailsOneChange(t *testing.T) {
	l := afterFailure([]model.BaselineObject{working(apps, "1")}, Judgement{Unmet: sets.New(apps), Removed: sets.New(apps)}, broken(apps))
	l.Notice(fetched("same-repository", "b"))
	expectBefore(t, l, working(apps, "1"))

	l.Notice(fetched("team", "y"))
	expectBefore(t, l)
	if len(l.Unmet) > 0 {
		t.Errorf("a later pass would be given to the removal too: %v", l.Unmet)
	}
}

func TestASuspensionFailsOneChange(t *testing.T) {
	l := afterFailure([]model.BaselineObject{working(apps, "1")}, Judgement{Unmet: sets.New(apps), Suspended: sets.New(apps)}, broken(apps))
	expectBefore(t, l, working(apps, "1"))
	l.Notice(fetched("fleet", "c"))
	expectBefore(t, l, model.BaselineObject{Ref: apps, State: model.WasSuspended})
}

func TestASecondOwnerIsNotNoted(t *testing.T) {
	l := afterFailure([]model.BaselineObject{working(apps, "1", web)}, Judgement{Unmet: sets.New(web), Contested: sets.New(web)},
		working(apps, "1", web), working(infra, "1", web, db))
	expectBefore(t, l, working(apps, "1", web), working(infra, "1", db))
}

func TestUnreadValuesStayPartOfTheChange(t *testing.T) {
	l := afterFailure(nil, Judgement{Undelivered: sets.New(apps), After: model.Baseline{ReadAt: time.Unix(1, 0)}})
	if !l.Before.ReadAt.IsZero() {
		t.Errorf("the baseline moved on to %s", l.Before.ReadAt)
	}
}

func TestAReadingWithGapsIsNoBefore(t *testing.T) {
	l := NewLedger(&model.Baseline{Objects: []model.BaselineObject{working(web, "1")}})
	l.Close(&Decision{Judgement: &Judgement{}, Verdict: Inconclusive}, 0)
	expectBefore(t, l, working(web, "1"))
}

func TestALostArtifactIsNoChange(t *testing.T) {
	l := NewLedger(nil)
	if l.Notice(fetched("fleet", "a")); l.Notice(fetched("fleet", "")) || l.Notice(fetched("fleet", "a")) {
		t.Errorf("noticed %v", l.Open)
	}
}

func TestWhatAChangeDeletesLeavesBeforeAtOnce(t *testing.T) {
	l := afterFailure([]model.BaselineObject{working(apps, "1"), working(infra, "1")}, Judgement{Deleted: sets.New(apps)}, working(apps, "1"), working(infra, "1"))
	expectBefore(t, l, working(infra, "1"))
}

func TestTheNextChangeIncludesOneThatWasNotApplied(t *testing.T) {
	fleet := model.KindGitRepository.Ref("flux-system", "fleet")
	for subject, want := range map[model.Ref]string{web: "b", apps: "a"} {
		l := NewLedger(&model.Baseline{})
		for _, commit := range []string{"a", "b", "c"} {
			survey := fetched("fleet", commit)
			survey.Artifacts = map[model.Ref]model.Artifact{fleet: {Digest: commit}}
			l.Notice(survey)
			j := &Judgement{Verdict: Pass, Whole: true}
			if commit == "b" {
				j.Verdict, j.Faults = Fail, []Fault{{Fault: model.Fault{Subject: subject}, Certain: true, Sources: []model.Ref{subject, fleet}}}
			}
			if commit != "c" {
				l.Close(l.decide(j, l.Pending(), nil), 1)
			}
		}
		if got := l.Open[0].Base.Digest; got != want {
			t.Errorf("after a fault of %s, the next change is read against %s", subject, got)
		}
	}
}

func TestALaggingSourceGetsNoVerdictOnACommitThatWasReplaced(t *testing.T) {
	l := afterFailure(nil, Judgement{})
	l.Notice(fetched("same-repository", "b"))
	l.Notice(fetched("fleet", "c"))
	l.Notice(fetched("slowest", "b"))
	if got := current(l.Pending()); len(got) != 1 || got[0].Name != "c" {
		t.Errorf("a pass would go to %v", got)
	}
}
