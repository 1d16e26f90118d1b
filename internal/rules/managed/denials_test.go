package managed_test

import (
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var (
	webAccount = model.Ref{Kind: "ServiceAccount", Namespace: "apps", Name: "web"}
	webRole    = model.Ref{Group: rbacv1.GroupName, Kind: "Role", Namespace: "apps", Name: "web"}
	listSlices = access.ListEndpointSlices.In("apps")
)

// logDenials gives web one pod, which has been refused a list so many times over its life.
func logDenials(c *situation.Cluster, age time.Duration, count int) *model.DenialLog {
	log := model.DenialLog{Pod: "web-1", Container: "app", Account: webAccount, Created: c.ServerTime.Add(-age)}
	if count > 0 {
		log.Denials = []model.Denial{{Request: listSlices, Count: count, First: log.Created, Last: c.ServerTime}}
	}
	c.App("web").OwnAccount, c.Want.Timeout = true, time.Minute
	c.Denials = map[string]model.Read[[]model.DenialLog]{situation.WebApp.String(): model.ReadOf([]model.DenialLog{log}, nil)}
	review(c, model.ReadOf(false, nil))
	return &c.Denials[situation.WebApp.String()].Value[0]
}

func review(c *situation.Cluster, answer model.Read[bool]) {
	c.Reviews = map[string]model.Read[bool]{model.ReviewKey(model.Need{Object: webAccount, Request: listSlices}): answer}
}

// rollSinceBaseline gives web a new pod that is refused, after an old one that was so many times.
func rollSinceBaseline(c *situation.Cluster, before int) *model.DenialLog {
	logDenials(c, time.Hour, before)
	c.TakeBaseline()
	c.App("web").Revision = "new"
	c.Pass(time.Minute)
	return logDenials(c, 30*time.Second, 6)
}

// mergeAndDeny has a merge reach web, whose pod of some age is then refused.
func mergeAndDeny(c *situation.Cluster, change model.ObjectChange, age time.Duration) *model.DenialLog {
	c.Merge(change)
	c.Change.Affected = []model.Ref{situation.WebApp}
	c.Pass(time.Minute)
	log := logDenials(c, age, 6)
	log.Denials[0].First = c.ServerTime.Add(-30 * time.Second)
	return log
}

func TestDenialSituations(t *testing.T) {
	const denied = "fail ControllerForbidden @2s"
	narrowed := model.ObjectChange{Action: model.Update, Subject: webRole, Diff: []model.FieldChange{{Path: "rules", From: "[endpoints endpointslices]", To: "[endpoints]"}}}
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a new pod is refused what the old one never asked for", denied, func(c *situation.Cluster) { rollSinceBaseline(c, 0) }),
		situation.OfManaged("the old pod was refused that too", "pass ~ControllerForbidden", func(c *situation.Cluster) { rollSinceBaseline(c, 9) }),
		situation.OfManaged("the baseline could not read the old pod's log", "pass ~ControllerForbidden", func(c *situation.Cluster) {
			c.TakeBaseline()
			c.App("web").Revision = "new"
			c.Pass(time.Minute)
			logDenials(c, 30*time.Second, 6)
		}),
		situation.OfManaged("it asked twice", "pass", func(c *situation.Cluster) { rollSinceBaseline(c, 0).Denials[0].Count = 2 }),
		situation.OfManaged("it asked only as it started", "pass", func(c *situation.Cluster) {
			d := &rollSinceBaseline(c, 0).Denials[0]
			d.Last = d.First.Add(time.Second)
		}),
		situation.OfManaged("it may have given up", "fail ControllerForbidden", func(c *situation.Cluster) {
			d := &rollSinceBaseline(c, 0).Denials[0]
			d.Last = d.First.Add(15 * time.Second)
		}),
		situation.OfManaged("the role came after the pod", "pass", func(c *situation.Cluster) {
			rollSinceBaseline(c, 0)
			review(c, model.ReadOf(true, nil))
		}),
		situation.OfManaged("the caller may not ask for a review", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			rollSinceBaseline(c, 0).Denials[0].Last = c.ServerTime.Add(verdict.Slowly)
			review(c, model.Read[bool]{Err: situation.Failure(model.Forbidden)})
		}),
		situation.OfManaged("the caller may not read the log", "pass", func(c *situation.Cluster) {
			rollSinceBaseline(c, 0)
			c.Denials[situation.WebApp.String()] = model.Read[[]model.DenialLog]{Err: situation.Failure(model.Forbidden)}
		}),
		situation.OfManaged("the change leaves the workload alone", "pass", func(c *situation.Cluster) {
			c.TakeBaseline()
			logDenials(c, time.Hour, 6)
		}),

		situation.OfManaged("the commits add a workload that is refused", denied, func(c *situation.Cluster) {
			mergeAndDeny(c, model.ObjectChange{Action: model.Create, Subject: situation.WebApp}, 30*time.Second)
		}),
		situation.OfManaged("they replace pods that were not seen", "pass ~ControllerForbidden", func(c *situation.Cluster) {
			mergeAndDeny(c, model.ObjectChange{Action: model.Update, Subject: situation.WebApp}, 30*time.Second)
		}),
		situation.OfManaged("they also take the resource out of a role", denied, func(c *situation.Cluster) { mergeAndDeny(c, narrowed, 30*time.Second) }),
		situation.OfManaged("an old pod is refused only since they arrived", denied, func(c *situation.Cluster) {
			mergeAndDeny(c, model.ObjectChange{Action: model.Update, Subject: webRole}, time.Hour)
		}),
		situation.OfManaged("it was refused long before", "pass ~ControllerForbidden", func(c *situation.Cluster) {
			log := mergeAndDeny(c, narrowed, time.Hour)
			log.Denials[0].First = log.Created
		}),
		situation.OfManaged("the tail of its log does not reach back to then", "pass ~ControllerForbidden", func(c *situation.Cluster) {
			log := mergeAndDeny(c, model.ObjectChange{Action: model.Update, Subject: webRole}, time.Hour)
			log.From = log.Denials[0].First
		}),
	})
}

func TestTheLogOfAReplacedPodIsRemembered(t *testing.T) {
	c := situation.Managed(t)
	c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
	c.App("web").Observed, c.App("web").Current, c.App("web").StatusMessage = false, false, "its spec is new"
	logDenials(c, time.Hour, 0)
	c.After(0, "fail RolloutIncomplete")
	c.App("web").Observed, c.App("web").Current, c.App("web").Revision = true, true, "new"
	c.Pass(time.Minute)
	logDenials(c, 30*time.Second, 6)
	c.After(0, "fail ControllerForbidden")
}

func TestALogThatCannotBeRead(t *testing.T) {
	unreadable := model.Read[[]model.DenialLog]{Err: situation.Failure(model.Unreachable)}
	t.Run("is named, after some tries", func(t *testing.T) {
		c := situation.Managed(t)
		rollSinceBaseline(c, 0)
		c.Elapsed, c.Denials[situation.WebApp.String()] = 0, unreadable
		c.After(0, "unknown ReadFailed")
		out := c.After(timing.Startup, "pass")
		if named := strings.Join(out.Managed.NotJudged(&out.Outcome), "; "); !strings.Contains(named, "logs could not be read") {
			t.Errorf("not judged: %q", named)
		}
	})
	t.Run("clears no fault", func(t *testing.T) {
		c := situation.Managed(t)
		rollSinceBaseline(c, 0)
		c.After(0, "fail ControllerForbidden")
		c.Denials[situation.WebApp.String()] = unreadable
		c.After(time.Minute, "fail ControllerForbidden ReadFailed")
	})
}
