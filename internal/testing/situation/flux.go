package situation

import (
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The names of the controllers.
const (
	Helm         = "helm-controller"
	Kustomize    = "kustomize-controller"
	Notification = "notification-controller"
	Source       = "source-controller"
	Balancer     = "aws-load-balancer-controller"
)

// Reconciling has the root begin a reconcile some time ago.
func (c *Cluster) Reconciling(since time.Duration) {
	c.Root.Value.Ready = model.Condition{Status: "Unknown", Current: true, Since: c.ServerTime.Add(-since)}
}

// ExpectManifests asks for manifests that hold helm-controller alone.
func (c *Cluster) ExpectManifests(helmImage string) {
	c.Want.Manifests = &expect.Manifests{Controllers: []expect.ManifestController{{Profile: Helm, Deployment: Helm, Image: helmImage}}}
}

// Store sets the versions in which one of Flux's CRDs is stored. The last is the present one.
func (c *Cluster) Store(crd string, versions ...string) {
	c.StoredVersions.Value[crd+".toolkit.fluxcd.io"] = model.Storage{Current: versions[len(versions)-1], Stored: versions}
}

// Pass moves the clocks on, and renews the Leases.
func (c *Cluster) Pass(d time.Duration) {
	c.Elapsed, c.ServerTime = c.Elapsed+d, c.ServerTime.Add(d)
	for _, lease := range c.Leases() {
		lease.ReadAt = lease.ReadAt.Add(d)
		if !slices.Contains(c.Silent, lease.Name) {
			lease.Renewed, lease.Stamped = lease.Renewed.Add(d), lease.Stamped.Add(d)
		}
	}
}

// Workloads returns the lists of Flux and of its add-ons.
func (c *Cluster) Workloads() []*model.Workloads {
	all := []*model.Workloads{&c.Flux}
	for i := range c.Addons.Value {
		all = append(all, &c.Addons.Value[i])
	}
	return all
}

func collect[T any](c *Cluster, list func(*model.Workloads) []T) (all []*T) {
	for _, w := range c.Workloads() {
		for i := range list(w) {
			all = append(all, &list(w)[i])
		}
	}
	return all
}

// Leases returns those of the controllers and the nodes.
func (c *Cluster) Leases() []*model.Lease {
	all := collect(c, func(w *model.Workloads) []model.Lease { return w.Leases.Value })
	for _, node := range c.Nodes {
		if node.Value.Lease != nil {
			all = append(all, node.Value.Lease)
		}
	}
	return all
}

// Pods returns those of the controllers.
func (c *Cluster) Pods() []*model.Pod {
	return collect(c, func(w *model.Workloads) []model.Pod { return w.Pods.Value })
}

// Deployments returns those of the controllers.
func (c *Cluster) Deployments() []*model.Workload {
	return collect(c, func(w *model.Workloads) []model.Workload { return w.Owners.Value })
}

func named[T any](items []*T, prefix string, name func(*T) string) *T {
	return items[slices.IndexFunc(items, func(item *T) bool { return strings.HasPrefix(name(item), prefix) })]
}

// Deployment finds one by the start of its name, as Pod and Lease do.
func (c *Cluster) Deployment(name string) *model.Workload {
	return named(c.Deployments(), name, func(d *model.Workload) string { return d.Name })
}

// Pod returns a controller's first pod.
func (c *Cluster) Pod(name string) *model.Pod {
	return named(c.Pods(), name, func(p *model.Pod) string { return p.Name })
}

// Lease returns a controller's Lease.
func (c *Cluster) Lease(name string) *model.Lease {
	return named(c.Leases(), name, func(l *model.Lease) string { return l.Name })
}

// Manager returns the main container of a controller's pod.
func (c *Cluster) Manager(name string) *model.PodContainer { return &c.Pod(name).Containers[0] }

// Spec changes a controller's container in both its template and its pod.
func (c *Cluster) Spec(name string, change func(*model.Container)) {
	change(&c.Deployment(name).Containers[0])
	change(&c.Manager(name).Container)
}

// Flag gives a controller an argument.
func (c *Cluster) Flag(name, flag, value string) {
	c.Spec(name, func(s *model.Container) { s.Flags[flag] = value })
}

// Tag gives a controller another tag or digest, with its separator.
func (c *Cluster) Tag(name, tag string) {
	c.Spec(name, func(s *model.Container) { s.Image = "ghcr.io/fluxcd/" + name + tag })
}

// Label labels every controller.
func (c *Cluster) Label(key, value string) {
	for _, d := range c.Deployments() {
		d.Labels[key] = value
	}
}

// Release takes the tags of the source, kustomize, helm and notification controllers.
func (c *Cluster) Release(label string, tags ...string) {
	c.Label("app.kubernetes.io/version", label)
	for i, name := range []string{Source, Kustomize, Helm, Notification} {
		c.Tag(name, ":"+tags[i])
	}
}

// Remove deletes a controller.
func (c *Cluster) Remove(name string) {
	w := &c.Flux
	w.Owners.Value = slices.DeleteFunc(w.Owners.Value, func(d model.Workload) bool { return strings.HasPrefix(d.Name, name) })
	c.RemovePod(name)
}

// RemovePod deletes a controller's pods.
func (c *Cluster) RemovePod(name string) {
	c.Flux.Pods.Value = slices.DeleteFunc(c.Flux.Pods.Value, func(p model.Pod) bool { return strings.HasPrefix(p.Name, name) })
	c.RemoveEndpoints(name)
}

// RemoveEndpoints takes a controller out of its Services.
func (c *Cluster) RemoveEndpoints(name string) {
	c.Flux.Endpoints.Value = slices.DeleteFunc(c.Flux.Endpoints.Value, func(e model.Endpoint) bool { return strings.HasPrefix(e.Pod, name) })
}

// Unready makes a controller's pod not Ready.
func (c *Cluster) Unready(name string) {
	c.Pod(name).Ready, c.Manager(name).Ready, c.Deployment(name).Current = false, false, false
	c.RemoveEndpoints(name)
}

// Stop leaves a controller with no process.
func (c *Cluster) Stop(name, waitingReason string) {
	c.Unready(name)
	c.Manager(name).RunningSince, c.Manager(name).WaitingReason = time.Time{}, waitingReason
	for _, probe := range c.Manager(name).Probes {
		delete(c.Answers, c.ProbeKey(name, probe.Kind))
	}
}

// Crash leaves a controller in back-off after a run that logged these lines.
func (c *Cluster) Crash(name string, code int32, lived time.Duration, lines ...string) {
	c.Stop(name, "CrashLoopBackOff")
	c.Manager(name).Restarts, c.Manager(name).LastExit = 3, &model.Exit{Code: code, Reason: "Error", Lived: lived}
	c.Log(name, lines...)
}

// Restart gives a controller a new process, which leads and has reconciled.
func (c *Cluster) Restart(name string, ago, lived time.Duration) {
	m := c.Manager(name)
	m.Restarts, m.RunningSince, m.LastExit = m.Restarts+1, c.ServerTime.Add(-ago), &model.Exit{Code: 1, Lived: lived}
	c.Lease(name).Acquired, c.Root.Value.Ready.Since = m.RunningSince, c.ServerTime
}

// Log sets what a controller has just logged.
func (c *Cluster) Log(name string, lines ...string) {
	log := &model.Log{Empty: len(lines) == 0}
	for _, line := range lines {
		log.Lines = append(log.Lines, model.LogLine{At: c.ServerTime, Text: line})
	}
	c.Logs[model.ContainerKey(c.Pod(name), c.Manager(name).Name)] = model.ReadOf(model.Logs{Current: log}, nil)
}

// ProbeEvent adds the kubelet's report of a failed probe.
func (c *Cluster) ProbeEvent(name, message string, count int32) {
	pod := c.Pod(name)
	event := model.Event{PodUID: pod.UID, Reason: "Unhealthy", Message: message, Count: count, Last: c.ServerTime}
	c.Events[pod.Namespace] = model.ReadOf(append(c.Events[pod.Namespace].Value, event), nil)
}

// ProbeKey identifies one of a controller's probes.
func (c *Cluster) ProbeKey(name string, kind model.ProbeKind) string {
	return model.ProbeKey(c.Pod(name), c.Manager(name).Name, kind)
}

// Answer sets what all of a controller's probes answer.
func (c *Cluster) Answer(name string, read model.Read[model.Answer]) {
	for _, probe := range c.Manager(name).Probes {
		c.Answers[c.ProbeKey(name, probe.Kind)] = read
	}
}

// Answered is the answer of a probe that could be called.
func Answered(code int, problem string) model.Read[model.Answer] {
	return model.ReadOf(model.Answer{Code: code, Problem: problem}, nil)
}

// AddPod adds a replica that does not lead, and returns its name.
func (c *Cluster) AddPod(name string) string {
	pod := *c.Pod(name)
	pod.Name, pod.UID, pod.Containers = name+"-5d8f7c9b6-extra", "extra", slices.Clone(pod.Containers)
	c.Flux.Pods.Value = append(c.Flux.Pods.Value, pod)
	c.Answer(pod.Name, Answered(200, ""))
	return pod.Name
}

// Outdate moves a controller's pod to an earlier ReplicaSet, beside a new pod whose name it returns.
func (c *Cluster) Outdate(name string) string {
	added := c.AddPod(name)
	c.Flux.ReplicaSets.Value = append(c.Flux.ReplicaSets.Value, model.ReplicaSet{UID: "old", OwnerUID: c.Deployment(name).UID, Revision: "0"})
	c.Pod(name).OwnerUID = "old"
	return added
}

// FailSync makes an object not Ready.
func (c *Cluster) FailSync(object *model.FluxObject, reason, message string) {
	object.Ready = model.Condition{Status: "False", Reason: reason, Message: message, Since: c.ServerTime, Current: true}
}

// CopyOf returns the workloads of a healthy controller, made from helm-controller's.
func (c *Cluster) CopyOf(name, namespace, image, lock string) model.Workloads {
	sample := Healthy(c.T)
	sample.Spec(Helm, func(s *model.Container) { s.Image, s.Flags = image, map[string]string{} })
	d, pod, lease := *sample.Deployment(Helm), *sample.Pod(Helm), *sample.Lease(Helm)
	d.Namespace, d.Name, d.UID, d.Labels = namespace, name, name, nil
	pod.Namespace, pod.Name, pod.UID, pod.OwnerUID = namespace, name+"-5d8f7c9b6-abcde", name, name+"-rs"
	lease.Namespace, lease.Name, lease.Holder, lease.Stamped = namespace, lock, pod.Name+"_1", lease.ReadAt
	for _, probe := range pod.Containers[0].Probes {
		c.Answers[model.ProbeKey(&pod, "manager", probe.Kind)] = Answered(200, "")
	}
	return model.Workloads{
		Namespace:   namespace,
		Owners:      model.ReadOf([]model.Workload{d}, nil),
		ReplicaSets: model.ReadOf([]model.ReplicaSet{{UID: pod.OwnerUID, OwnerUID: d.UID, Revision: d.Revision}}, nil),
		Pods:        model.ReadOf([]model.Pod{pod}, nil),
		Leases:      model.ReadOf([]model.Lease{lease}, nil),
		Services:    model.ReadOf([]model.Service{{Name: "hooks", Selector: d.PodLabels}}, nil),
	}
}

// AddBalancer adds the AWS load balancer controller and its webhook.
func (c *Cluster) AddBalancer(tag string, reachable bool) {
	c.Addons.Value = append(c.Addons.Value, c.CopyOf(Balancer, "kube-system", "eks/"+Balancer+":"+tag, Balancer+"-leader"))
	c.APIs.Value["targetgroupbindings.elbv2.k8s.aws"] = []string{"v1beta1"}
	c.Webhooks.Value = append(c.Webhooks.Value, model.Webhook{
		Name: "mservice.elbv2.k8s.aws", Configuration: model.ClusterRef{Kind: "MutatingWebhookConfiguration", Name: "aws"}, CoversFlux: true,
		Service: model.Ref{Kind: "Service", Namespace: "kube-system", Name: "hooks"}, Reachable: model.ReadOf(reachable, nil),
	})
}

// AddOperator adds the Flux Operator and its instance.
func (c *Cluster) AddOperator() *model.Instance {
	c.Addons.Value = append(c.Addons.Value, c.CopyOf("flux-operator", "operators", "flux-operator:v0.58.1", "flux-operator"))
	c.APIs.Value["fluxinstances.fluxcd.controlplane.io"] = []string{"v1"}
	c.Instance.Value = &model.Instance{
		Ref:   model.Ref{Kind: "FluxInstance", Namespace: "flux-system", Name: "flux"},
		Ready: model.Condition{Status: "True", Current: true}, Applied: "v2.8.8", Components: []string{Source, Kustomize, Helm, Notification},
	}
	return c.Instance.Value
}

// Failure is the error of a read.
func Failure(reason model.Reason) *model.Error {
	return &model.Error{Reason: reason, Request: access.ListPods.In("flux-system"), Message: "no"}
}

// Spoil turns a read into an error.
func Spoil[T any](read *model.Read[T], reason model.Reason) {
	*read = model.Read[T]{Err: Failure(reason)}
}
