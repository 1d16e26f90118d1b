package watch

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestANotificationLeadsWithTheCauseThatEndedTheRun(t *testing.T) {
	outage := Fault{Fault: model.Fault{Code: "APIServerUnreachable"}, Summary: "controllers", Advice: "Check the network."}
	crash := Fault{Fault: model.Fault{Code: "CrashLooping"}, Summary: "web", Advice: "Read the log."}
	certain := func(f Fault) Fault {
		f.Certain = true
		return f
	}
	const (
		outageFirst = "FAIL for HelmChart/apps/web 2.0.0. APIServerUnreachable: controllers. CrashLooping: web. Fix: Check the network."
		crashFirst  = "FAIL for HelmChart/apps/web 2.0.0. CrashLooping: web. APIServerUnreachable: controllers. Fix: Read the log."
	)
	for name, test := range map[string]struct {
		faults        []Fault
		code, message string
	}{
		"the second settled": {[]Fault{outage, certain(crash)}, crash.Code, crashFirst},
		"both settled":       {[]Fault{certain(outage), certain(crash)}, outage.Code, outageFirst},
		"neither settled":    {[]Fault{outage, crash}, outage.Code, outageFirst},
	} {
		chart := []model.Revision{{Of: model.KindHelmChart.Ref("apps", "web"), Name: "2.0.0"}}
		d := &Decision{Judgement: &Judgement{Faults: test.faults, Root: sourceNamed("fleet")}, Verdict: Fail, Revisions: chart}
		got := notifications(d, Conclusion{HasBefore: true}, chart, time.Time{})
		if len(got) != 1 || got[0].Source != d.Root || got[0].Commit != "" || got[0].Code != test.code || got[0].Message != test.message {
			t.Errorf("%s: got %+v, want one notification with the code %s and the message %q", name, got, test.code, test.message)
		}
	}
}
