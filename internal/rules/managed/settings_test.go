package managed_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

var webSecret = model.KindSecret.Ref("apps", "web")

// edit has a commit change a ConfigMap or a Secret some time ago.
func edit(c *situation.Cluster, source model.Ref, ago time.Duration) {
	c.Merge(model.ObjectChange{Action: model.Update, Subject: source})
	c.Change.Affected = []model.Ref{situation.WebApp}
	c.Edits = map[string]model.Read[time.Time]{settings.String(): model.ReadOf(c.ServerTime, nil)}
	c.Pass(ago)
}

// editEnvironment is edit for what web reads as it starts. Its pod started some time after that.
func editEnvironment(c *situation.Cluster, source model.Ref, started time.Duration) *model.Setting {
	c.Starts = map[string]model.Read[[]model.PodStart]{situation.WebApp.String(): model.ReadOf([]model.PodStart{{Pod: "web-1", At: c.ServerTime.Add(started)}}, nil)}
	edit(c, source, time.Minute)
	c.Change.Settings = []model.Setting{{Source: source, Workload: situation.WebApp}}
	return &c.Change.Settings[0]
}

func TestSettingSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a pod is older than its ConfigMap", "fail NotDelivered @2s", func(c *situation.Cluster) { editEnvironment(c, settings, -time.Hour) }),
		situation.OfManaged("it has restarted since", "pass", func(c *situation.Cluster) { editEnvironment(c, settings, time.Second) }),
		situation.OfManaged("the commit takes back an edit that it never read", "pass", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Change.Undone = c.ServerTime.Add(-30 * time.Minute)
		}),
		situation.OfManaged("it has read that edit", "fail NotDelivered @2s", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Change.Undone = c.ServerTime.Add(-2 * time.Hour)
		}),
		situation.OfManaged("a pod is older than its Secret", "fail NotDelivered @2s", func(c *situation.Cluster) { editEnvironment(c, webSecret, -time.Hour) }),
		situation.OfManaged("it has restarted since the Secret's commit", "pass", func(c *situation.Cluster) { editEnvironment(c, webSecret, time.Second) }),
		situation.OfManaged("a later commit came after that restart", "pass", func(c *situation.Cluster) {
			c.Object("apps").History = []model.Reconcile{{First: c.ServerTime.Add(-time.Minute), Status: model.ReasonSucceeded, Revision: situation.PushedRevision}}
			editEnvironment(c, webSecret, -65*time.Second)
		}),
		situation.OfManaged("the ConfigMap may not be read", "fail NotDelivered @2s", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Edits[settings.String()] = model.Read[time.Time]{Err: situation.Failure(model.Forbidden)}
		}),
		situation.OfManaged("a reloader that needs no annotation is given time", "fail NotDelivered @30s", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Edits[settings.String()] = model.ReadOf(c.ServerTime, nil)
		}),
		situation.OfManaged("a reloader that was asked is waited for", "fail NotDelivered", func(c *situation.Cluster) { editEnvironment(c, settings, -time.Hour).Reloaded = true }),
		situation.OfManaged("the edit has yet to be applied", "unknown ReconcilePending", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("the edit cannot be applied", "fail BuildFailed @2s", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Fail("apps", "BuildFailed", "kustomize build failed").Revision = olderRevision
		}),
		situation.OfManaged("the pods are replaced by hand", "pass ~NotDelivered", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.App("web").Revision = ""
		}),
		situation.OfManaged("the workload is at zero", "pass", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.App("web").Replicas = 0
		}),
		situation.OfManaged("the workload is ignored", "pass", func(c *situation.Cluster) {
			editEnvironment(c, settings, -time.Hour)
			c.Want.Managed.Ignore = []string{situation.WebApp.String()}
		}),

		situation.OfManaged("an app crashes on a file that it mounts", "fail CrashLooping @2s", func(c *situation.Cluster) {
			edit(c, settings, time.Second)
			c.CrashApp("web")
		}),
		situation.OfManaged("a release has not read its edited Secret", "fail NotDelivered", func(c *situation.Cluster) {
			edit(c, webSecret, time.Second)
			c.Object("shop").Values = []model.Ref{webSecret}
		}),
		situation.OfManaged("its next turn comes after the deadline", "fail NotDelivered @30s", func(c *situation.Cluster) {
			edit(c, webSecret, time.Second)
			c.Object("shop").Values, c.Object("shop").Interval, c.Want.Timeout = []model.Ref{webSecret}, 2*time.Hour, 5*time.Minute
		}),
		situation.OfManaged("it has read that Secret", "pass", func(c *situation.Cluster) {
			edit(c, webSecret, time.Second)
			c.Object("shop").Values, c.Object("shop").Written = []model.Ref{webSecret}, c.ServerTime
		}),
	})
}
