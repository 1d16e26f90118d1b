package situation

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// PushedRevision is a commit after the recorded one.
const PushedRevision = "main@sha1:1111111111111111111111111111111111111111"

// Some of the objects of Managed.
var (
	WebApp      = model.KindDeployment.Ref("apps", "web")
	AppsLayer   = model.KindKustomization.Ref("flux-system", "apps")
	CartRelease = model.KindHelmRelease.Ref("apps", "cart")
)

// List puts an object in an inventory.
func (c *Cluster) List(parent string, ref model.Ref) {
	inventory := c.Object(parent).Inventory
	*inventory = append(*inventory, model.Entry{Ref: ref, Version: "v1"})
}

// Apply adds a working object to the apps.
func (c *Cluster) Apply(ref model.Ref) *model.GenericObject {
	c.List("apps", ref)
	c.Objects.Others = append(c.Objects.Others, model.GenericObject{Ref: ref, Progress: model.Current})
	return &c.Objects.Others[len(c.Objects.Others)-1]
}

// AddWorkload adds a working one that is in no inventory.
func (c *Cluster) AddWorkload(kind *model.Kind, name string, owner model.Ref) *model.Workload {
	owners := &c.Objects.Workloads[0].Owners.Value
	*owners = append(*owners, model.Workload{Kind: kind.Name, Namespace: "apps", Name: name, UID: name, Owner: owner, Observed: true, Current: true, Replicas: 1})
	return c.App(name)
}

// StartPod gives a workload a pod that has run for some time.
func (c *Cluster) StartPod(name string, ready bool, ago time.Duration) *model.Pod {
	c.BreakApp(name)
	pod, w := c.AppPod(name), c.App(name)
	pod.Ready, pod.Created, pod.Containers[0] = ready, c.ServerTime.Add(-ago), model.PodContainer{Ready: ready, RunningSince: c.ServerTime.Add(-ago)}
	w.Current, w.RolledOut, w.Available, w.StatusMessage = ready, true, 1, "Available: 1/2"
	return pod
}

// CrashApp gives a workload a pod that has just crashed for the fifth time.
func (c *Cluster) CrashApp(name string) *model.Exit {
	c.BreakApp(name)
	pods, exit := c.Objects.Workloads[0].Pods.Value, &model.Exit{Code: 1, At: c.ServerTime}
	pods[len(pods)-1].Containers[0] = model.PodContainer{WaitingReason: "CrashLoopBackOff", Restarts: 4, LastExit: exit}
	return exit
}

// AppPod returns the pod that BreakApp or StartPod gave a workload.
func (c *Cluster) AppPod(name string) *model.Pod {
	pods := c.Objects.Workloads[0].Pods.Value
	return &pods[slices.IndexFunc(pods, func(p model.Pod) bool { return p.Name == name+"-1" })]
}

// Push has the root's source, and all that follows it but the named objects, take a commit.
func (c *Cluster) Push(revision string, except ...string) {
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
	c.Want.Revision = cmp.Or(c.Want.Revision, revision)
}

// Object returns one of Flux's objects.
func (c *Cluster) Object(name string) *model.FluxObject {
	return &c.Objects.Flux[slices.IndexFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Name == name })]
}

// Fail makes one of Flux's objects not Ready.
func (c *Cluster) Fail(name, reason, message string) *model.FluxObject {
	o := c.Object(name)
	c.FailSync(o, reason, message)
	return o
}

// App returns a workload of the apps.
func (c *Cluster) App(name string) *model.Workload {
	owners := c.Objects.Workloads[0].Owners.Value
	return &owners[slices.IndexFunc(owners, func(w model.Workload) bool { return w.Name == name })]
}

// BreakApp gives a workload a pod that cannot pull its image.
func (c *Cluster) BreakApp(name string) {
	w, lists := c.App(name), &c.Objects.Workloads[0]
	w.Current, w.Revision = false, ""
	lists.Pods.Value = append(lists.Pods.Value, model.Pod{
		Namespace: w.Namespace, Name: name + "-1", OwnerUID: w.UID, Containers: []model.PodContainer{{WaitingReason: "ErrImagePull"}},
	})
}

// TakeBaseline judges the present state as the baseline command does, and has later readings compared with it.
func (c *Cluster) TakeBaseline() {
	c.Objects.Identity, c.Want.Saving = model.ReadOf(model.ClusterID{Server: "a"}, nil), new(time.Duration)
	taken := c.Judge()
	c.Objects.Before, c.Want.Saving, c.Want.HasBaseline = new(taken.Managed.Baseline(&taken.Outcome)), nil, true
}

// DenyListing fails the list of a kind. It changes no list in place.
func (c *Cluster) DenyListing(kind *model.Kind, reason model.Reason) {
	o := &c.Objects
	o.Flux = slices.DeleteFunc(slices.Clone(o.Flux), func(o model.FluxObject) bool { return o.Is(kind) })
	o.Others = slices.DeleteFunc(slices.Clone(o.Others), func(o model.GenericObject) bool { return o.Is(kind) })
	o.Workloads, o.Listings = slices.Clone(o.Workloads), slices.Clone(o.Listings)
	for i, lists := range o.Workloads {
		o.Workloads[i].Owners.Value = slices.DeleteFunc(slices.Clone(lists.Owners.Value), func(w model.Workload) bool { return w.Is(kind) })
	}
	for i, listing := range o.Listings {
		if listing.Of.Is(kind) {
			o.Listings[i].Err = Failure(reason)
		}
	}
}

// Merge has a commit arrive that does something to objects, which the Kustomization apps applies unless they say otherwise.
func (c *Cluster) Merge(changes ...model.ObjectChange) {
	c.Push(PushedRevision)
	for i := range changes {
		changes[i].By = cmp.Or(changes[i].By, AppsLayer)
	}
	c.Change = &model.Change{Objects: changes, Touched: []model.Ref{AppsLayer}}
	if c.Want.Change = (&expect.Change{}); !c.Want.HasBaseline {
		c.Want.Change.Since = "0000000"
	}
}
