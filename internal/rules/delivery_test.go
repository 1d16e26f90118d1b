package rules

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	pushedRevision = "main@sha1:1111111111111111111111111111111111111111"
	laterRevision  = "main@sha1:2222222222222222222222222222222222222222"
)

// push has the root's source, and all that follows it but the named objects, take a commit.
func (c *cluster) push(revision string, except ...string) {
	objects := c.FluxObjects()
	for _, o := range objects {
		switch {
		case slices.Contains(except, o.Name):
		case o.Ref == c.Source.Value.Ref:
			o.Revision, o.Repositories, o.ArtifactBuilt = revision, []string{"git.example/fleet#main"}, c.ServerTime
		case o.Source != c.Source.Value.Ref:
		case o.Is(model.KindKustomization):
			o.Revision, o.Attempted = revision, revision
		default:
			o.Consumed = revision
		}
	}
	c.want.Revision = cmp.Or(c.want.Revision, revision)
}

// giveOwnSource has the tenant follow a GitRepository of its own.
func (c *cluster) giveOwnSource(repository, revision string) {
	own := *c.Source.Value
	own.Namespace, own.Name, own.Repositories, own.Revision, own.Written = "team-a", "own", []string{repository}, revision, c.ServerTime
	tenant := c.object("team-a")
	tenant.Source, tenant.Revision, tenant.Attempted = own.Ref, revision, revision
	c.Objects.Flux = append(c.Objects.Flux, own)
}

func (c *cluster) changeValues(release string) {
	values := model.Ref{Kind: "ConfigMap", Namespace: "apps", Name: "values"}
	c.object(release).Values, c.Objects.Values = []model.Ref{values}, []model.ValuesWritten{{Of: values, At: model.ReadOf(c.ServerTime, nil)}}
}

// heldBack is a row of the table of delivery: what holds the tenant back, by what a clone shows.
func heldBack(name string, hold func(*cluster), noClone, touched, untouched string) []situation {
	with := func(change func(tenant []model.Ref) *model.Change) func(*cluster) {
		return func(c *cluster) {
			hold(c)
			c.Change = change([]model.Ref{c.object("team-a").Ref})
		}
	}
	return []situation{
		managedSituation(name+", with no clone", noClone, with(func([]model.Ref) *model.Change { return nil })),
		managedSituation(name+", and is touched", touched, with(func(tenant []model.Ref) *model.Change { return &model.Change{Touched: tenant} })),
		managedSituation(name+", and is not touched", untouched, with(func(tenant []model.Ref) *model.Change { return &model.Change{Untouched: tenant} })),
	}
}

var deliverySituations = slices.Concat(
	heldBack("an old fault holds the tenant back", func(c *cluster) {
		c.fail("team-a", "BuildFailed", "no")
		c.takeBaseline()
		c.push(pushedRevision, "team-a")
	}, "unknown NotDelivered ~BuildFailed @30s", "fail NotDelivered ~BuildFailed @30s", "pass ~BuildFailed"),
	heldBack("the tenant was suspended before", func(c *cluster) {
		c.object("team-a").Suspended = true
		c.takeBaseline()
		c.push(pushedRevision, "team-a")
	}, "pass", "fail NotDelivered @2s", "pass"),
	heldBack("the tenant has been suspended since", func(c *cluster) {
		c.takeBaseline()
		c.object("team-a").Suspended = true
		c.push(pushedRevision, "team-a")
	}, "fail NotDelivered @2s", "fail NotDelivered @2s", "pass ~NotDelivered"),
	heldBack("the tenant's source of the same repository has yet to look", func(c *cluster) {
		c.giveOwnSource("git.example/fleet#main", olderRevision)
		c.push(pushedRevision)
	}, "fail NotDelivered", "fail NotDelivered", "pass"),
	[]situation{
		managedSituation("the commit has arrived everywhere", "pass", func(c *cluster) { c.push(pushedRevision) }),
		managedSituation("a source of another branch need not have it", "pass", func(c *cluster) {
			c.giveOwnSource("git.example/fleet#next", olderRevision)
			c.push(pushedRevision)
		}),
		managedSituation("the commit is in the tenant's own repository", "pass", func(c *cluster) {
			c.giveOwnSource("git.example/team#main", pushedRevision)
			c.want.Revision = pushedRevision
		}),
		managedSituation("the revision is that of the tenant's bucket", "pass", func(c *cluster) {
			const digest = "sha256:3333333333333333333333333333333333333333333333333333333333333333"
			c.giveOwnSource("", digest)
			own := c.object("own")
			own.Kind, own.Repositories = model.KindBucket.Name, nil
			c.object("team-a").Source, c.want.Revision = own.Ref, digest
		}),
		managedSituation("only image automation follows the repository that has it", "fail RevisionMismatch", func(c *cluster) {
			source := c.object("team-a").Source
			c.giveOwnSource("git.example/team#main", pushedRevision)
			c.object("team-a").Source, c.object("team-a").Revision, c.want.Revision = source, c.Source.Value.Revision, pushedRevision
		}),
		managedSituation("the source has moved on, and the tenant is at the expected commit", "pass", func(c *cluster) {
			c.push(pushedRevision)
			c.push(laterRevision, "team-a")
			c.Contains = map[string]bool{laterRevision: true}
		}),
		managedSituation("a release has not read its new values", "fail NotDelivered", func(c *cluster) {
			c.push(pushedRevision)
			c.changeValues("shop")
		}),
		managedSituation("it has read them", "pass", func(c *cluster) {
			c.push(pushedRevision)
			c.changeValues("shop")
			c.object("shop").Written = c.ServerTime
		}),
		managedSituation("a suspended source has lost its artifact", "fail ArtifactUnreachable @2s", func(c *cluster) {
			c.giveOwnSource("git.example/team#main", olderRevision)
			c.object("own").Suspended, c.object("own").ArtifactBuilt = true, c.pod(source).StartedAt.Add(-time.Hour)
		}),
		managedSituation("a chart is sought in an index that is yet to be fetched again", "fail SyncFailed", func(c *cluster) {
			c.seekChart(time.Hour)
		}),
		managedSituation("the index has been fetched since", "fail SyncFailed @2s", func(c *cluster) {
			c.seekChart(time.Hour)
			c.object("charts").Written = c.ServerTime.Add(time.Second)
		}),
		managedSituation("a release has long been correcting drift", "pass ~ObjectNotReady", func(c *cluster) {
			c.object("cart").Ready = model.Condition{Status: "Unknown", Message: "correcting cluster drift", Current: true, Since: c.ServerTime.Add(-time.Minute)}
		}),
		managedSituation("a dependent waits only to repeat what it has applied", "pass", func(c *cluster) {
			apps := c.awaitDependency("apps")
			apps.History = []model.Reconcile{{At: c.ServerTime, Status: model.ReasonSucceeded, Revision: apps.Revision}}
		}),
	},
)

func (c *cluster) seekChart(interval time.Duration) {
	repository := c.object("charts")
	repository.Static, repository.Interval, repository.Ready = false, interval, model.Condition{Status: model.True, Current: true}
	chart := c.fail("apps-cart", "InvalidChartReference", "invalid chart reference: failed to get chart version for remote reference: no 'app' chart with version matching '2.0.0' found")
	chart.Source, chart.Stalled = repository.Ref, true
}

func TestReconcileAllAsksWhatHasYetToTakeTheChange(t *testing.T) {
	c := managedCluster(t)
	c.giveOwnSource("git.example/fleet#main", olderRevision)
	c.push(pushedRevision)
	c.changeValues("shop")
	c.want.ReconcileAll = true
	if asked, want := c.judge().RequestReconcile, []model.Ref{c.object("own").Ref, c.object("shop").Ref}; !slices.Equal(asked, want) {
		t.Errorf("asked %v, want %v", asked, want)
	}
}

func TestWhatWorkedBeforeTheChangeArrivedHasToWorkAgain(t *testing.T) {
	s := managedStory(t)
	s.want.Revision = pushedRevision
	s.after(0, "fail RevisionMismatch")
	s.push(pushedRevision, "team-a")
	s.after(time.Second, "unknown ReconcilePending")
}

func TestAFixBehindAnOldHealthCheckSaysSo(t *testing.T) {
	s := managedStory(t)
	s.fail("team-a", model.ReasonHealthCheckFailed, "the old error")
	s.after(0, "fail WorkloadUnhealthy")
	s.push(pushedRevision, "team-a")
	s.object("team-a").Ready.Status, s.object("team-a").CheckingHealth = "Unknown", true
	if message := s.after(time.Second, "unknown ReconcilePending").Causes[0].Roots[0].Message; !strings.Contains(message, "only when the health checks of") {
		t.Errorf("it says %q", message)
	}
}
