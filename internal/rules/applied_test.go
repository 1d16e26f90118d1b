package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var (
	certificate = model.Ref{Group: "cert-manager.io", Kind: "Certificate", Namespace: "apps", Name: "web"}
	settings    = model.Ref{Kind: "ConfigMap", Namespace: "apps", Name: "settings"}
)

func (c *cluster) list(parent string, ref model.Ref) {
	inventory := c.object(parent).Inventory
	*inventory = append(*inventory, model.Entry{Ref: ref, Version: "v1"})
}

// apply adds a working object to the apps.
func (c *cluster) apply(ref model.Ref) *model.GenericObject {
	c.list("apps", ref)
	c.Objects.Others = append(c.Objects.Others, model.GenericObject{Ref: ref, Progress: model.Current})
	return &c.Objects.Others[len(c.Objects.Others)-1]
}

// addWorkload adds a working one that is in no inventory.
func (c *cluster) addWorkload(kind *model.Kind, name string, owner model.Ref) *model.Workload {
	owners := &c.Objects.Workloads[0].Owners.Value
	*owners = append(*owners, model.Workload{Kind: kind.Name, Namespace: "apps", Name: name, UID: name, Owner: owner, Observed: true, Current: true, Replicas: 1})
	return c.app(name)
}

// startPod gives a workload a pod that has run for some time.
func (c *cluster) startPod(name string, ready bool, ago time.Duration) *model.Pod {
	c.breakApp(name)
	pod, w := c.appPod(name), c.app(name)
	pod.Ready, pod.Created, pod.Containers[0] = ready, c.ServerTime.Add(-ago), model.PodContainer{Ready: ready, RunningSince: c.ServerTime.Add(-ago)}
	w.Current, w.RolledOut, w.Available, w.StatusMessage = ready, true, 1, "Available: 1/2"
	return pod
}

func (c *cluster) schedule(template string) *model.Workload {
	cronJob := c.apply(model.KindCronJob.Ref("apps", "backup"))
	cronJob.Template = "present"
	job := c.addWorkload(model.KindJob, "backup-1", cronJob.Ref)
	job.Template, job.GaveUp = template, "Job has reached the specified backoff limit"
	return job
}

func (c *cluster) refusePods(w *model.Workload) {
	const message = `Error creating: pods "backup-1-" is forbidden: error looking up service account apps/nobody: serviceaccount "nobody" not found`
	w.Current = false
	c.CreateFailures = map[string]model.Read[[]model.CreateFailure]{w.Namespace: model.ReadOf([]model.CreateFailure{{OwnerUID: w.UID, Message: message, At: c.ServerTime}}, nil)}
}

func (c *cluster) keepTo(namespace string) {
	c.want.Managed.Only = []string{namespace}
	c.Objects.Flux = slices.DeleteFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Namespace != namespace })
}

func (c *cluster) becomeTenant() {
	c.keepTo("team-a")
	for _, deny := range []func(){
		spoiler(&c.Flux.Owners, model.Forbidden), spoiler(&c.Flux.Pods, model.Forbidden), spoiler(&c.Flux.Leases, model.Forbidden),
		spoiler(&c.Root, model.Forbidden), spoiler(&c.Source, model.Forbidden),
	} {
		deny()
	}
}

var appliedSituations = []situation{
	managedSituation("a custom resource is not Ready", "fail ObjectNotReady", func(c *cluster) { c.apply(certificate).Progress = model.InProgress }),
	managedSituation("its status is older than its spec", "unknown StatusPending", func(c *cluster) { c.apply(certificate).Changed = c.ServerTime }),
	managedSituation("nothing ever writes its status", "pass", func(c *cluster) { c.apply(certificate).Progress = model.Unreported }),
	managedSituation("its operator's pods do not start", "fail ImagePullFailed", func(c *cluster) {
		c.apply(certificate).Progress = model.InProgress
		c.addWorkload(model.KindStatefulSet, "solver", certificate)
		c.breakApp("solver")
	}),
	managedSituation("a Job of its operator has failed", "pass", func(c *cluster) {
		c.apply(certificate)
		c.addWorkload(model.KindJob, "try", certificate).GaveUp = "it failed"
	}),
	managedSituation("the caller may not list its kind", "pass", func(c *cluster) {
		c.list("apps", certificate)
		c.Objects.Listings = append(c.Objects.Listings, model.Listing{Of: model.Ref{Group: certificate.Group, Kind: certificate.Kind}, Err: failure(model.Forbidden)})
	}),
	managedSituation("that list fails", "unknown ReadFailed", func(c *cluster) {
		c.Objects.Listings = append(c.Objects.Listings, model.Listing{Of: model.Ref{Group: certificate.Group, Kind: certificate.Kind}, Err: failure(model.Failed)})
	}),
	managedSituation("a Service selects nothing", "fail ServiceWithoutEndpoints @30s", func(c *cluster) {
		c.apply(model.KindService.Ref("apps", "web")).Selects = model.ReadOf(false, nil)
	}),
	managedSituation("a headless one never has", "pass ~ServiceWithoutEndpoints", func(c *cluster) {
		service := c.apply(model.KindService.Ref("kube-system", "etcd"))
		service.Selects, service.Headless = model.ReadOf(false, nil), true
	}),
	managedSituation("a claim awaits its first consumer", "pass", func(c *cluster) {
		claim := c.apply(model.KindClaim.Ref("apps", "scratch"))
		claim.Progress, claim.AwaitsConsumer = model.InProgress, model.ReadOf(true, nil)
	}),
	managedSituation("a claim is not bound", "fail ObjectNotReady", func(c *cluster) { c.apply(model.KindClaim.Ref("apps", "ledger")).Progress = model.InProgress }),
	managedSituation("a CronJob's last Job has failed", "fail JobFailed @2s", func(c *cluster) { c.schedule("present") }),
	managedSituation("that was of an earlier template", "pass", func(c *cluster) { c.schedule("earlier") }),
	managedSituation("its Job cannot start", "fail ImagePullFailed", func(c *cluster) {
		job := c.schedule("present")
		c.breakApp(job.Name)
		job.GaveUp = ""
	}),
	managedSituation("its Job may not create a pod", "fail PodCreationRefused @30s", func(c *cluster) {
		job := c.schedule("present")
		job.GaveUp = ""
		c.refusePods(job)
	}),
	managedSituation("a StatefulSet may not create a pod", "fail PodCreationRefused @30s", func(c *cluster) {
		c.refusePods(c.addWorkload(model.KindStatefulSet, "cache", c.object("apps").Ref))
	}),
	managedSituation("it has created one since", "fail ImagePullFailed", func(c *cluster) {
		w := c.addWorkload(model.KindStatefulSet, "cache", c.object("apps").Ref)
		c.refusePods(w)
		w.Replicas = 2
		c.breakApp(w.Name)
		c.appPod(w.Name).Created = c.ServerTime.Add(time.Second)
	}),
	managedSituation("a release's hook has failed", "fail JobFailed @2s", func(c *cluster) {
		hook := c.addWorkload(model.KindJob, "shop-schema", model.Ref{})
		hook.Hook, hook.GaveUp = true, "Job has reached the specified backoff limit"
		c.fail("shop", "UpgradeFailed", "Helm upgrade failed for release apps/shop with chart app@1.0.0: pre-upgrade hooks failed: failed early due to stalled resources: [Job/apps/shop-schema status: 'Failed']")
	}),

	managedSituation("a tenant may not read Flux's namespace", "pass", (*cluster).becomeTenant),
	managedSituation("the tenant's app is broken", "fail ImagePullFailed", func(c *cluster) {
		c.becomeTenant()
		c.breakApp("api")
	}),
	managedSituation("the tenant's commit has not arrived", "fail RevisionMismatch", func(c *cluster) {
		c.becomeTenant()
		c.want.Revision = pushedRevision
	}),
	managedSituation("the tenant asks for a version of Flux", "unknown AccessDenied", func(c *cluster) {
		c.becomeTenant()
		c.want.Version, c.want.NoFailFast = "v2.8.8", true
	}),
	managedSituation("within --only, a Kustomization is behind the root's source", "unknown ReconcilePending", func(c *cluster) {
		c.push(pushedRevision, "team-a")
		c.keepTo("team-a")
	}),
	managedSituation("the baseline of a fleet lacks this cluster", "unknown ExpectationUnverifiable @2s", func(c *cluster) {
		c.takeBaseline()
		c.Objects.Before = nil
	}),

	managedSituation("two Kustomizations apply one object", "fail ObjectContested @2s", func(c *cluster) {
		c.list("apps", settings)
		c.list("infra", settings)
	}),
	managedSituation("they did so before", "pass ~ObjectContested", func(c *cluster) {
		c.list("apps", settings)
		c.list("infra", settings)
		c.takeBaseline()
	}),
	managedSituation("they share a Namespace", "pass ~ObjectContested", func(c *cluster) {
		c.list("apps", model.Ref{Kind: "Namespace", Name: "apps"})
		c.list("infra", model.Ref{Kind: "Namespace", Name: "apps"})
	}),
	managedSituation("the object is moving from one to the other", "unknown ReconcilePending", func(c *cluster) {
		c.list("apps", settings)
		c.list("infra", settings)
		c.fallBehind(c.object("apps"))
	}),

	managedSituation("an app scales up", "pass", func(c *cluster) { c.startPod("web", false, time.Second) }),
	managedSituation("a pod that was Ready no longer is", "fail RolloutIncomplete", func(c *cluster) { c.startPod("web", false, time.Minute).WasReady = true }),
	managedSituation("a DaemonSet has a pod on a dead node", "pass ~NodeNotReady", func(c *cluster) {
		c.startPod("agent", false, time.Hour).NodeLost = true
		c.app("agent").Replicas, c.app("agent").Updated = 2, 2
	}),
	managedSituation("the registry says that the image is not there", "fail ImagePullFailed @30s", func(c *cluster) {
		c.breakApp("web")
		c.appPod("web").Containers[0].WaitingMessage = `rpc error: code = NotFound desc = failed to pull and unpack image "ghcr.io/a/web:2": ghcr.io/a/web:2: not found`
	}),
	managedSituation("a new pod crashes while Helm still waits", "fail CrashLooping @2s", func(c *cluster) {
		c.crashApp("shop")
		c.object("shop").Ready = model.Condition{Status: "Unknown", Message: "Running 'upgrade' action with timeout of 5m0s", Current: true, Since: c.ServerTime}
		c.appPod("shop").Created = c.ServerTime
	}),
	managedSituation("a workload that Flux lists has never existed", "pass ~ObjectMissing", func(c *cluster) {
		c.removeApp("web")
		c.object("apps").Written, c.Stops = c.ServerTime, map[string]model.Read[[]model.Stop]{"apps": {OK: true}}
	}),
	managedSituation("its pods were ended after the last apply", "fail ObjectMissing", func(c *cluster) {
		c.removeApp("web")
		c.object("apps").Written = c.ServerTime
		c.Stops = map[string]model.Read[[]model.Stop]{"apps": model.ReadOf([]model.Stop{{Pod: "web-5d8f7c9b6-abcde", At: c.ServerTime}}, nil)}
	}),
}

func TestNewPodsMustLast(t *testing.T) {
	rollOut := func(timeout time.Duration) *story {
		s := managedStory(t)
		s.takeBaseline()
		s.want.MinPodUptime, s.want.Timeout = 30*time.Second, timeout
		s.startPod("web", true, 5*time.Second)
		s.after(0, "unknown StabilityUnproven")
		return s
	}
	s := rollOut(time.Minute)
	s.after(24*time.Second, "unknown StabilityUnproven")
	s.after(time.Second, "pass")
	rollOut(10*time.Second).after(10*time.Second, "pass ~StabilityUnproven")
}
