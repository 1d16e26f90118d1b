package managed_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

const laterRevision = "main@sha1:2222222222222222222222222222222222222222"

// giveOwnSource has the tenant follow a GitRepository of its own.
func giveOwnSource(c *situation.Cluster, repository, revision string) {
	own := *c.Source.Value
	own.Namespace, own.Name, own.Repositories, own.Revision, own.Written = "team-a", "own", []string{repository}, revision, c.ServerTime
	tenant := c.Object("team-a")
	tenant.Source, tenant.Revision, tenant.Attempted = own.Ref, revision, revision
	c.Objects.Flux = append(c.Objects.Flux, own)
}

func changeValues(c *situation.Cluster, release string) {
	values := model.Ref{Kind: "ConfigMap", Namespace: "apps", Name: "values"}
	c.Object(release).Values, c.Objects.Values = []model.Ref{values}, []model.ValuesWritten{{Of: values, At: model.ReadOf(c.ServerTime, nil)}}
}

// suspendTenant has a commit edit the tenant's spec, which keeps it from taking that commit.
func suspendTenant(c *situation.Cluster, fields ...string) {
	tenant := c.Object("team-a")
	tenant.Suspended = true
	c.Push(situation.PushedRevision, "team-a")
	c.Change = &model.Change{Touched: []model.Ref{tenant.Ref}, Objects: []model.ObjectChange{{Action: model.Update, Subject: tenant.Ref, Fields: fields}}}
}

// heldBack is a row of the table of delivery: what holds the tenant back, by what a clone shows.
func heldBack(name string, hold func(*situation.Cluster), noClone, touched, untouched string) []situation.Situation {
	with := func(change func(tenant []model.Ref) *model.Change) func(*situation.Cluster) {
		return func(c *situation.Cluster) {
			hold(c)
			c.Change = change([]model.Ref{c.Object("team-a").Ref})
		}
	}
	return []situation.Situation{
		situation.OfManaged(name+", with no clone", noClone, with(func([]model.Ref) *model.Change { return nil })),
		situation.OfManaged(name+", and is touched", touched, with(func(tenant []model.Ref) *model.Change { return &model.Change{Touched: tenant} })),
		situation.OfManaged(name+", and is not touched", untouched, with(func(tenant []model.Ref) *model.Change { return &model.Change{Untouched: tenant} })),
	}
}

func TestDeliverySituations(t *testing.T) {
	situation.Run(t, slices.Concat(
		heldBack("an old fault holds the tenant back", func(c *situation.Cluster) {
			c.Fail("team-a", "BuildFailed", "no")
			c.TakeBaseline()
			c.Push(situation.PushedRevision, "team-a")
		}, "unknown NotDelivered ~BuildFailed @30s", "fail NotDelivered ~BuildFailed @30s", "pass ~BuildFailed"),
		heldBack("the tenant was suspended before", func(c *situation.Cluster) {
			c.Object("team-a").Suspended = true
			c.TakeBaseline()
			c.Push(situation.PushedRevision, "team-a")
		}, "pass", "fail NotDelivered @2s", "pass"),
		heldBack("the tenant has been suspended since", func(c *situation.Cluster) {
			c.TakeBaseline()
			c.Object("team-a").Suspended = true
			c.Push(situation.PushedRevision, "team-a")
		}, "fail NotDelivered @2s", "fail NotDelivered @2s", "pass ~NotDelivered"),
		heldBack("the tenant's source of the same repository has yet to look", func(c *situation.Cluster) {
			giveOwnSource(c, "git.example/fleet#main", olderRevision)
			c.Push(situation.PushedRevision)
		}, "fail NotDelivered", "fail NotDelivered", "pass"),
		[]situation.Situation{
			situation.OfManaged("the commit has arrived everywhere", "pass", func(c *situation.Cluster) { c.Push(situation.PushedRevision) }),
			situation.OfManaged("the commit only suspends the tenant", "pass", func(c *situation.Cluster) { suspendTenant(c, "spec.suspend") }),
			situation.OfManaged("it changes its path too", "fail NotDelivered @2s", func(c *situation.Cluster) { suspendTenant(c, "spec.path", "spec.suspend") }),
			situation.OfManaged("a suspended dependency holds the change back", "fail NotDelivered ReconcilePending @2s", func(c *situation.Cluster) {
				c.Push(situation.PushedRevision, "infra", "apps")
				c.Object("infra").Suspended = true
				c.Change = &model.Change{Touched: []model.Ref{awaitDependency(c, "apps").Ref}}
			}),
			situation.OfManaged("a source of another branch need not have it", "pass", func(c *situation.Cluster) {
				giveOwnSource(c, "git.example/fleet#next", olderRevision)
				c.Push(situation.PushedRevision)
			}),
			situation.OfManaged("the commit is in the tenant's own repository", "pass", func(c *situation.Cluster) {
				giveOwnSource(c, "git.example/team#main", situation.PushedRevision)
				c.Want.Revision = situation.PushedRevision
			}),
			situation.OfManaged("the revision is that of the tenant's bucket", "pass", func(c *situation.Cluster) {
				const digest = "sha256:3333333333333333333333333333333333333333333333333333333333333333"
				giveOwnSource(c, "", digest)
				own := c.Object("own")
				own.Kind, own.Repositories = model.KindBucket.Name, nil
				c.Object("team-a").Source, c.Want.Revision = own.Ref, digest
			}),
			situation.OfManaged("only image automation follows the repository that has it", "fail RevisionMismatch", func(c *situation.Cluster) {
				source := c.Object("team-a").Source
				giveOwnSource(c, "git.example/team#main", situation.PushedRevision)
				c.Object("team-a").Source, c.Object("team-a").Revision, c.Want.Revision = source, c.Source.Value.Revision, situation.PushedRevision
			}),
			situation.OfManaged("the source has moved on, and the tenant is at the expected commit", "pass", func(c *situation.Cluster) {
				c.Push(situation.PushedRevision)
				c.Push(laterRevision, "team-a")
				c.Contains = map[string]bool{laterRevision: true}
			}),
			situation.OfManaged("a release has not read its new values", "fail NotDelivered", func(c *situation.Cluster) {
				c.Push(situation.PushedRevision)
				changeValues(c, "shop")
			}),
			situation.OfManaged("it has read them", "pass", func(c *situation.Cluster) {
				c.Push(situation.PushedRevision)
				changeValues(c, "shop")
				c.Object("shop").Written = c.ServerTime
			}),
			situation.OfManaged("a suspended source has lost its artifact", "fail ArtifactUnreachable @2s", func(c *situation.Cluster) {
				giveOwnSource(c, "git.example/team#main", olderRevision)
				c.Object("own").Suspended, c.Object("own").ArtifactBuilt = true, c.Pod(situation.Source).StartedAt.Add(-time.Hour)
			}),
			situation.OfManaged("a chart is sought in an index that is yet to be fetched again", "fail SyncFailed", func(c *situation.Cluster) {
				seekChart(c, time.Hour)
			}),
			situation.OfManaged("the index has been fetched since", "fail SyncFailed @2s", func(c *situation.Cluster) {
				seekChart(c, time.Hour)
				c.Object("charts").Written = c.ServerTime.Add(time.Second)
			}),
			situation.OfManaged("a release has long been correcting drift", "pass ~ObjectNotReady", func(c *situation.Cluster) {
				c.Object("cart").Ready = model.Condition{Status: "Unknown", Message: "correcting cluster drift", Current: true, Since: c.ServerTime.Add(-time.Minute)}
			}),
			situation.OfManaged("a dependent waits only to repeat what it has applied", "pass", func(c *situation.Cluster) {
				apps := awaitDependency(c, "apps")
				apps.History = []model.Reconcile{{At: c.ServerTime, Status: model.ReasonSucceeded, Revision: apps.Revision}}
			}),
		},
	))
}

func seekChart(c *situation.Cluster, interval time.Duration) {
	repository := c.Object("charts")
	repository.Static, repository.Interval, repository.Ready = false, interval, model.Condition{Status: model.True, Current: true}
	chart := c.Fail("apps-cart", "InvalidChartReference", "invalid chart reference: failed to get chart version for remote reference: no 'app' chart with version matching '2.0.0' found")
	chart.Source, chart.Stalled = repository.Ref, true
}

func TestReconcileAllAsksWhatHasYetToTakeTheChange(t *testing.T) {
	c := situation.Managed(t)
	giveOwnSource(c, "git.example/fleet#main", olderRevision)
	c.Push(situation.PushedRevision)
	changeValues(c, "shop")
	c.Want.ReconcileAll = true
	if asked, want := c.Judge().RequestReconcile, []model.Ref{c.Object("own").Ref, c.Object("shop").Ref}; !slices.Equal(asked, want) {
		t.Errorf("asked %v, want %v", asked, want)
	}
}

func TestWhatWorkedBeforeTheChangeArrivedHasToWorkAgain(t *testing.T) {
	s := situation.Managed(t)
	s.Want.Revision = situation.PushedRevision
	s.After(0, "fail RevisionMismatch")
	s.Push(situation.PushedRevision, "team-a")
	s.After(time.Second, "unknown ReconcilePending")
}

func TestAFixBehindAnOldHealthCheckSaysSo(t *testing.T) {
	s := situation.Managed(t)
	s.Fail("team-a", model.ReasonHealthCheckFailed, "the old error")
	s.After(0, "fail WorkloadUnhealthy")
	s.Push(situation.PushedRevision, "team-a")
	s.Object("team-a").Ready.Status, s.Object("team-a").CheckingHealth = "Unknown", true
	if message := s.After(time.Second, "unknown ReconcilePending").Causes[0].Roots[0].Message; !strings.Contains(message, "only when the health checks of") {
		t.Errorf("it says %q", message)
	}
}
