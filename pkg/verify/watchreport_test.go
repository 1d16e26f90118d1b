package verify

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestANotificationLeadsWithTheCauseThatEndedTheRun(t *testing.T) {
	outage := Cause{Code: "APIServerUnreachable", Summary: "controllers", Advice: "Check the network."}
	crash := Cause{Code: "CrashLooping", Summary: "web", Advice: "Read the log."}
	settled := func(c Cause) Cause {
		c.Settled = true
		return c
	}
	const (
		outageFirst = "FAIL. APIServerUnreachable: controllers. CrashLooping: web. Fix: Check the network."
		crashFirst  = "FAIL. CrashLooping: web. APIServerUnreachable: controllers. Fix: Read the log."
	)
	for name, test := range map[string]struct {
		causes        []Cause
		code, message string
	}{
		"the second settled": {[]Cause{outage, settled(crash)}, crash.Code, crashFirst},
		"both settled":       {[]Cause{settled(outage), settled(crash)}, outage.Code, outageFirst},
		"neither settled":    {[]Cause{outage, crash}, outage.Code, outageFirst},
	} {
		t.Run(name, func(t *testing.T) {
			report := &Report{Verdict: Fail, Causes: test.causes, Watch: &WatchInfo{HasBefore: true}}
			got := notifications(report, nil, model.KindGitRepository.Ref("flux-system", "fleet"), Pass, time.Time{})
			if len(got) != 1 || got[0].Code != test.code || got[0].Message != test.message {
				t.Errorf("got %+v, want one notification with the code %s and the message %q", got, test.code, test.message)
			}
			if first := report.Causes[0].Code; first != outage.Code {
				t.Errorf("the report now begins with %s", first)
			}
		})
	}
}
