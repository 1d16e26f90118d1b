package managed_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

var certificate = model.Ref{Group: "cert-manager.io", Kind: "Certificate", Namespace: "apps", Name: "web"}

var settings = model.Ref{Kind: "ConfigMap", Namespace: "apps", Name: "settings"}

func schedule(c *situation.Cluster, template string) *model.Workload {
	cronJob := c.Apply(model.KindCronJob.Ref("apps", "backup"))
	cronJob.Template = "present"
	job := c.AddWorkload(model.KindJob, "backup-1", cronJob.Ref)
	job.Template, job.GaveUp = template, "Job has reached the specified backoff limit"
	return job
}

func refusePods(c *situation.Cluster, w *model.Workload) {
	const message = `Error creating: pods "backup-1-" is forbidden: error looking up service account apps/nobody: serviceaccount "nobody" not found`
	w.Current = false
	c.CreateFailures = map[string]model.Read[[]model.CreateFailure]{w.Namespace: model.ReadOf([]model.CreateFailure{{OwnerUID: w.UID, Message: message, At: c.ServerTime}}, nil)}
}

func keepTo(c *situation.Cluster, namespace string) {
	c.Want.Managed.Only = []string{namespace}
	c.Objects.Flux = slices.DeleteFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Namespace != namespace })
}

func becomeTenant(c *situation.Cluster) {
	keepTo(c, "team-a")
	situation.Spoil(&c.Flux.Owners, model.Forbidden)
	situation.Spoil(&c.Flux.Pods, model.Forbidden)
	situation.Spoil(&c.Flux.Leases, model.Forbidden)
	situation.Spoil(&c.Root, model.Forbidden)
	situation.Spoil(&c.Source, model.Forbidden)
}

func TestAppliedSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a custom resource is not Ready", "fail ObjectNotReady", func(c *situation.Cluster) { c.Apply(certificate).Progress = model.InProgress }),
		situation.OfManaged("its status is older than its spec", "unknown StatusPending", func(c *situation.Cluster) { c.Apply(certificate).Changed = c.ServerTime }),
		situation.OfManaged("nothing ever writes its status", "pass", func(c *situation.Cluster) { c.Apply(certificate).Progress = model.Unreported }),
		situation.OfManaged("its operator's pods do not start", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.Apply(certificate).Progress = model.InProgress
			c.AddWorkload(model.KindStatefulSet, "solver", certificate)
			c.BreakApp("solver")
		}),
		situation.OfManaged("a Job of its operator has failed", "pass", func(c *situation.Cluster) {
			c.Apply(certificate)
			c.AddWorkload(model.KindJob, "try", certificate).GaveUp = "it failed"
		}),
		situation.OfManaged("the caller may not list its kind", "pass", func(c *situation.Cluster) {
			c.List("apps", certificate)
			c.Objects.Listings = append(c.Objects.Listings, model.Listing{Of: model.Ref{Group: certificate.Group, Kind: certificate.Kind}, Err: situation.Failure(model.Forbidden)})
		}),
		situation.OfManaged("that list fails", "unknown ReadFailed", func(c *situation.Cluster) {
			c.Objects.Listings = append(c.Objects.Listings, model.Listing{Of: model.Ref{Group: certificate.Group, Kind: certificate.Kind}, Err: situation.Failure(model.Failed)})
		}),
		situation.OfManaged("a Service selects nothing", "fail ServiceWithoutEndpoints @30s", func(c *situation.Cluster) {
			c.Apply(model.KindService.Ref("apps", "web")).Selects = model.ReadOf(false, nil)
		}),
		situation.OfManaged("a headless one never has", "pass ~ServiceWithoutEndpoints", func(c *situation.Cluster) {
			service := c.Apply(model.KindService.Ref("kube-system", "etcd"))
			service.Selects, service.Headless = model.ReadOf(false, nil), true
		}),
		situation.OfManaged("a claim awaits its first consumer", "pass", func(c *situation.Cluster) {
			claim := c.Apply(model.KindClaim.Ref("apps", "scratch"))
			claim.Progress, claim.AwaitsConsumer = model.InProgress, model.ReadOf(true, nil)
		}),
		situation.OfManaged("a claim is not bound", "fail ObjectNotReady", func(c *situation.Cluster) { c.Apply(model.KindClaim.Ref("apps", "ledger")).Progress = model.InProgress }),
		situation.OfManaged("a CronJob's last Job has failed", "fail JobFailed @2s", func(c *situation.Cluster) { schedule(c, "present") }),
		situation.OfManaged("it ran before the commits", "pass ~JobFailed", func(c *situation.Cluster) {
			schedule(c, "present").RolledAt = c.ServerTime.Add(-time.Hour)
			c.Merge(model.ObjectChange{Action: model.Update, Subject: model.KindCronJob.Ref("apps", "backup")})
		}),
		situation.OfManaged("the commits edit what an old, failed Job reads", "pass ~JobFailed", func(c *situation.Cluster) { reachFailedJob(c, -time.Hour) }),
		situation.OfManaged("it has run since", "fail JobFailed @2s", func(c *situation.Cluster) { reachFailedJob(c, time.Second) }),
		situation.OfManaged("the commits' Job has failed, and deleted itself", "fail JobFailed @2s", func(c *situation.Cluster) {
			cleanUpJob(c, model.JobEnd{Job: "seed", At: c.ServerTime.Add(-time.Hour)}, model.JobEnd{Job: "seed", Failure: "BackoffLimitExceeded", At: c.ServerTime})
		}),
		situation.OfManaged("only an earlier one had failed", "pass", func(c *situation.Cluster) {
			cleanUpJob(c, model.JobEnd{Job: "seed", Failure: "BackoffLimitExceeded", At: c.ServerTime.Add(-time.Hour)})
		}),
		situation.OfManaged("that was of an earlier template", "pass", func(c *situation.Cluster) { schedule(c, "earlier") }),
		situation.OfManaged("its Job cannot start", "fail ImagePullFailed", func(c *situation.Cluster) {
			job := schedule(c, "present")
			c.BreakApp(job.Name)
			job.GaveUp = ""
		}),
		situation.OfManaged("its Job may not create a pod", "fail PodCreationRefused @30s", func(c *situation.Cluster) {
			job := schedule(c, "present")
			job.GaveUp = ""
			refusePods(c, job)
		}),
		situation.OfManaged("a StatefulSet may not create a pod", "fail PodCreationRefused @30s", func(c *situation.Cluster) {
			refusePods(c, c.AddWorkload(model.KindStatefulSet, "cache", c.Object("apps").Ref))
		}),
		situation.OfManaged("it has created one since", "fail ImagePullFailed", func(c *situation.Cluster) {
			w := c.AddWorkload(model.KindStatefulSet, "cache", c.Object("apps").Ref)
			refusePods(c, w)
			w.Replicas = 2
			c.BreakApp(w.Name)
			c.AppPod(w.Name).Created = c.ServerTime.Add(time.Second)
		}),
		situation.OfManaged("a release's hook has failed", "fail JobFailed @2s", func(c *situation.Cluster) {
			hook := c.AddWorkload(model.KindJob, "shop-schema", model.Ref{})
			hook.Hook, hook.GaveUp = true, "Job has reached the specified backoff limit"
			c.Fail("shop", "UpgradeFailed", "Helm upgrade failed for release apps/shop with chart app@1.0.0: pre-upgrade hooks failed: failed early due to stalled resources: [Job/apps/shop-schema status: 'Failed']")
		}),

		situation.OfManaged("a tenant may not read Flux's namespace", "pass", becomeTenant),
		situation.OfManaged("the tenant's app is broken", "fail ImagePullFailed", func(c *situation.Cluster) {
			becomeTenant(c)
			c.BreakApp("api")
		}),
		situation.OfManaged("the tenant's commit has not arrived", "fail RevisionMismatch", func(c *situation.Cluster) {
			becomeTenant(c)
			c.Want.Revision = situation.PushedRevision
		}),
		situation.OfManaged("the tenant asks for a version of Flux", "unknown AccessDenied", func(c *situation.Cluster) {
			becomeTenant(c)
			c.Want.Version, c.Want.NoFailFast = "v2.8.8", true
		}),
		situation.OfManaged("within --only, a Kustomization is behind the root's source", "unknown ReconcilePending", func(c *situation.Cluster) {
			c.Push(situation.PushedRevision, "team-a")
			keepTo(c, "team-a")
		}),
		situation.OfManaged("the baseline of a fleet lacks this cluster", "unknown ExpectationUnverifiable @2s", func(c *situation.Cluster) {
			c.TakeBaseline()
			c.Objects.Before = nil
		}),

		situation.OfManaged("two Kustomizations apply one object", "fail ObjectContested @2s", func(c *situation.Cluster) {
			c.List("apps", settings)
			c.List("infra", settings)
		}),
		situation.OfManaged("they did so before", "pass ~ObjectContested", func(c *situation.Cluster) {
			c.List("apps", settings)
			c.List("infra", settings)
			c.TakeBaseline()
		}),
		situation.OfManaged("they share a Namespace", "pass ~ObjectContested", func(c *situation.Cluster) {
			c.List("apps", model.Ref{Kind: "Namespace", Name: "apps"})
			c.List("infra", model.Ref{Kind: "Namespace", Name: "apps"})
		}),
		situation.OfManaged("the object is moving from one to the other", "unknown ReconcilePending", func(c *situation.Cluster) {
			c.List("apps", settings)
			c.List("infra", settings)
			fallBehind(c, c.Object("apps"))
		}),

		situation.OfManaged("an app scales up", "pass", func(c *situation.Cluster) { c.StartPod("web", false, time.Second) }),
		situation.OfManaged("a pod that was Ready no longer is", "fail RolloutIncomplete", func(c *situation.Cluster) { c.StartPod("web", false, time.Minute).WasReady = true }),
		situation.OfManaged("a DaemonSet has a pod on a dead node", "pass ~NodeNotReady", func(c *situation.Cluster) {
			c.StartPod("agent", false, time.Hour).NodeLost = true
			c.App("agent").Replicas, c.App("agent").Updated = 2, 2
		}),
		situation.OfManaged("the registry says that the image is not there", "fail ImagePullFailed @30s", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.AppPod("web").Containers[0].WaitingMessage = `rpc error: code = NotFound desc = failed to pull and unpack image "ghcr.io/a/web:2": ghcr.io/a/web:2: not found`
		}),
		situation.OfManaged("a new pod crashes while Helm still waits", "fail CrashLooping @2s", func(c *situation.Cluster) {
			c.CrashApp("shop")
			c.Object("shop").Ready = model.Condition{Status: "Unknown", Message: "Running 'upgrade' action with timeout of 5m0s", Current: true, Since: c.ServerTime}
			c.AppPod("shop").Created = c.ServerTime
		}),
		situation.OfManaged("a workload that Flux lists has never existed", "pass ~ObjectMissing", func(c *situation.Cluster) {
			removeApp(c, "web")
			c.Object("apps").Written, c.Stops = c.ServerTime, map[string]model.Read[[]model.Stop]{"apps": {OK: true}}
		}),
		situation.OfManaged("its pods were ended after the last apply", "fail ObjectMissing", func(c *situation.Cluster) {
			removeApp(c, "web")
			c.Object("apps").Written = c.ServerTime
			c.Stops = map[string]model.Read[[]model.Stop]{"apps": model.ReadOf([]model.Stop{{Pod: "web-5d8f7c9b6-abcde", At: c.ServerTime}}, nil)}
		}),
	})
}

// reachFailedJob has a merge edit a ConfigMap of a Job that started some time from now.
func reachFailedJob(c *situation.Cluster, started time.Duration) {
	job := c.AddWorkload(model.KindJob, "seed", situation.AppsLayer)
	job.GaveUp, job.RolledAt = "Job has reached the specified backoff limit", c.ServerTime.Add(started)
	c.Merge(model.ObjectChange{Action: model.Update, Subject: settings})
	c.Change.Affected = []model.Ref{job.Ref()}
}

// cleanUpJob has a merge bring a Job of which only some events are left.
func cleanUpJob(c *situation.Cluster, events ...model.JobEnd) {
	job, apps := model.KindJob.Ref("apps", "seed"), c.Object("apps")
	entries := append(apps.Entries(), model.Entry{Ref: job})
	apps.Inventory, c.JobEnds = &entries, map[string]model.Read[[]model.JobEnd]{"apps": model.ReadOf(events, nil)}
	c.Merge(model.ObjectChange{Action: model.Update, Subject: job})
}
