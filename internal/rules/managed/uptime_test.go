package managed_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestNewPodsMustLast(t *testing.T) {
	rollOut := func(timeout time.Duration) *situation.Cluster {
		s := situation.Managed(t)
		s.TakeBaseline()
		s.Want.MinPodUptime, s.Want.Timeout = 30*time.Second, timeout
		s.StartPod("web", true, 5*time.Second)
		s.After(0, "unknown StabilityUnproven")
		return s
	}
	s := rollOut(time.Minute)
	s.After(24*time.Second, "unknown StabilityUnproven")
	s.After(time.Second, "pass")
	rollOut(10*time.Second).After(10*time.Second, "pass ~StabilityUnproven")
}

func TestAPodMustLastWithAnEditedFile(t *testing.T) {
	rollout := []model.ObjectChange{{Action: model.Update, Subject: situation.WebApp, Fields: []string{"spec.template.metadata.annotations.checksum"}}}
	for _, tc := range []struct {
		source model.Ref
		also   []model.ObjectChange
		wanted time.Duration
	}{{settings, nil, 100 * time.Second}, {webSecret, nil, 100 * time.Second}, {settings, rollout, 30 * time.Second}} {
		c, source := situation.Managed(t), tc.source
		c.Want.MinPodUptime, c.Want.Timeout, c.App("web").Mounts = 30*time.Second, time.Hour, []model.Ref{source}
		// The Kustomization comes to the commit a minute after its source.
		edit(c, source, time.Minute)
		c.Change.Objects = append(c.Change.Objects, tc.also...)
		c.Edits[settings.String()] = model.ReadOf(c.ServerTime, nil)
		c.Object("apps").History = []model.Reconcile{{First: c.ServerTime, Status: model.ReasonSucceeded, Revision: situation.PushedRevision}}
		c.After(0, "unknown StabilityUnproven")
		c.After(tc.wanted-time.Second, "unknown StabilityUnproven")
		c.After(time.Second, "pass")
	}
}

func TestAYoungPodWasNotBrokenBefore(t *testing.T) {
	for want, bend := range map[managed.State]func(*situation.Cluster){
		managed.Working:      func(c *situation.Cluster) { c.StartPod("api", true, 5*time.Second) },
		managed.Waiting:      func(c *situation.Cluster) { c.StartPod("api", false, 5*time.Second) },
		managed.BrokenBefore: func(c *situation.Cluster) { c.StartPod("api", false, time.Hour) },
	} {
		c := situation.Managed(t)
		c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
		bend(c)
		c.Want.MinPodUptime, c.Want.Timeout, c.App("api").RolledOut = 30*time.Second, time.Minute, false
		out := c.Judge()
		statuses := out.Managed.Statuses(&out.Outcome)
		if got := statuses[slices.IndexFunc(statuses, func(s managed.ObjectStatus) bool { return s.Name == "api" })].State; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
