package rules

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	helm         = "helm-controller"
	kustomize    = "kustomize-controller"
	notification = "notification-controller"
	source       = "source-controller"
	balancer     = "aws-load-balancer-controller"
)

// cluster is a reading of a real, healthy Flux v2.8.8, for a test to bend.
type cluster struct {
	*model.Snapshot
	want expect.Expectations
	// silent holds the names of the Leases that are not renewed as time passes.
	silent []string
}

// healthy has been up for an hour.
func healthy(t *testing.T) *cluster { return recorded(t, "healthy") }

// recorded starts from the last reading of a recording.
func recorded(t testing.TB, name string) *cluster {
	content, err := os.ReadFile("../../testdata/recordings/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var entry recording.Entry
	lines := bytes.SplitAfter(bytes.TrimSpace(content), []byte("\n"))
	reader, err := recording.NewReader(bytes.NewReader(slices.Concat(lines[0], lines[len(lines)-2])))
	if err == nil {
		_, entry, err = reader.Read()
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Snapshot: entry.Reading, want: expect.Expectations{Namespace: "flux-system"}}
	c.Logs, c.Events = map[string]model.Read[model.Logs]{}, map[string]model.Read[[]model.Event]{}
	c.pass(time.Hour)
	c.Elapsed = 0
	return c
}

func (c *cluster) pass(d time.Duration) {
	c.Elapsed, c.ServerTime = c.Elapsed+d, c.ServerTime.Add(d)
	for _, lease := range c.leases() {
		lease.ReadAt = lease.ReadAt.Add(d)
		if !slices.Contains(c.silent, lease.Name) {
			lease.Renewed, lease.Stamped = lease.Renewed.Add(d), lease.Stamped.Add(d)
		}
	}
}

func (c *cluster) workloads() []*model.Workloads {
	all := []*model.Workloads{&c.Flux}
	for i := range c.Addons.Value {
		all = append(all, &c.Addons.Value[i])
	}
	return all
}

func collect[T any](c *cluster, list func(*model.Workloads) []T) (all []*T) {
	for _, w := range c.workloads() {
		for i := range list(w) {
			all = append(all, &list(w)[i])
		}
	}
	return all
}

func (c *cluster) leases() []*model.Lease {
	all := collect(c, func(w *model.Workloads) []model.Lease { return w.Leases.Value })
	for _, node := range c.Nodes {
		if node.Value.Lease != nil {
			all = append(all, node.Value.Lease)
		}
	}
	return all
}

func (c *cluster) pods() []*model.Pod {
	return collect(c, func(w *model.Workloads) []model.Pod { return w.Pods.Value })
}

func (c *cluster) deployments() []*model.Workload {
	return collect(c, func(w *model.Workloads) []model.Workload { return w.Owners.Value })
}

func named[T any](items []*T, prefix string, name func(*T) string) *T {
	return items[slices.IndexFunc(items, func(item *T) bool { return strings.HasPrefix(name(item), prefix) })]
}

func (c *cluster) deployment(name string) *model.Workload {
	return named(c.deployments(), name, func(d *model.Workload) string { return d.Name })
}

func (c *cluster) pod(name string) *model.Pod {
	return named(c.pods(), name, func(p *model.Pod) string { return p.Name })
}

func (c *cluster) lease(name string) *model.Lease {
	return named(c.leases(), name, func(l *model.Lease) string { return l.Name })
}

func (c *cluster) manager(name string) *model.PodContainer { return &c.pod(name).Containers[0] }

// spec changes a controller's container in both its template and its pod.
func (c *cluster) spec(name string, change func(*model.Container)) {
	change(&c.deployment(name).Containers[0])
	change(&c.manager(name).Container)
}

func (c *cluster) flag(name, flag, value string) {
	c.spec(name, func(s *model.Container) { s.Flags[flag] = value })
}

func (c *cluster) tag(name, tag string) {
	c.spec(name, func(s *model.Container) { s.Image = "ghcr.io/fluxcd/" + name + tag })
}

func (c *cluster) label(key, value string) {
	for _, d := range c.deployments() {
		d.Labels[key] = value
	}
}

// release takes the tags of the source, kustomize, helm and notification controllers.
func (c *cluster) release(label string, tags ...string) {
	c.label("app.kubernetes.io/version", label)
	for i, name := range []string{source, kustomize, helm, notification} {
		c.tag(name, ":"+tags[i])
	}
}

func (c *cluster) remove(name string) {
	w := &c.Flux
	w.Owners.Value = slices.DeleteFunc(w.Owners.Value, func(d model.Workload) bool { return strings.HasPrefix(d.Name, name) })
	c.removePod(name)
}

func (c *cluster) removePod(name string) {
	c.Flux.Pods.Value = slices.DeleteFunc(c.Flux.Pods.Value, func(p model.Pod) bool { return strings.HasPrefix(p.Name, name) })
	c.removeEndpoints(name)
}

func (c *cluster) removeEndpoints(name string) {
	c.Flux.Endpoints.Value = slices.DeleteFunc(c.Flux.Endpoints.Value, func(e model.Endpoint) bool { return strings.HasPrefix(e.Pod, name) })
}

func (c *cluster) unready(name string) {
	c.pod(name).Ready, c.manager(name).Ready, c.deployment(name).Current = false, false, false
	c.removeEndpoints(name)
}

func (c *cluster) stop(name, waitingReason string) {
	c.unready(name)
	c.manager(name).RunningSince, c.manager(name).WaitingReason = time.Time{}, waitingReason
	for _, probe := range c.manager(name).Probes {
		delete(c.Answers, c.probeKey(name, probe.Kind))
	}
}

// crash leaves a controller in back-off after a run that logged these lines.
func (c *cluster) crash(name string, code int32, lived time.Duration, lines ...string) {
	c.stop(name, "CrashLoopBackOff")
	c.manager(name).Restarts, c.manager(name).LastExit = 3, &model.Exit{Code: code, Reason: "Error", Lived: lived}
	c.log(name, lines...)
}

// restart gives a controller a new process, which leads and has reconciled.
func (c *cluster) restart(name string, ago, lived time.Duration) {
	m := c.manager(name)
	m.Restarts, m.RunningSince, m.LastExit = m.Restarts+1, c.ServerTime.Add(-ago), &model.Exit{Code: 1, Lived: lived}
	c.lease(name).Acquired, c.Root.Value.Ready.Since = m.RunningSince, c.ServerTime
}

func (c *cluster) log(name string, lines ...string) {
	log := &model.Log{Empty: len(lines) == 0}
	for _, line := range lines {
		log.Lines = append(log.Lines, model.LogLine{At: c.ServerTime, Text: line})
	}
	c.Logs[model.ContainerKey(c.pod(name), c.manager(name).Name)] = model.ReadOf(model.Logs{Current: log}, nil)
}

func (c *cluster) probeEvent(name, message string, count int32) {
	pod := c.pod(name)
	event := model.Event{PodUID: pod.UID, Reason: "Unhealthy", Message: message, Count: count, Last: c.ServerTime}
	c.Events[pod.Namespace] = model.ReadOf(append(c.Events[pod.Namespace].Value, event), nil)
}

func (c *cluster) probeKey(name string, kind model.ProbeKind) string {
	return model.ProbeKey(c.pod(name), c.manager(name).Name, kind)
}

func (c *cluster) answer(name string, read model.Read[model.Answer]) {
	for _, probe := range c.manager(name).Probes {
		c.Answers[c.probeKey(name, probe.Kind)] = read
	}
}

func answered(code int, problem string) model.Read[model.Answer] {
	return model.ReadOf(model.Answer{Code: code, Problem: problem}, nil)
}

// addPod adds a replica that does not lead, and returns its name.
func (c *cluster) addPod(name string) string {
	pod := *c.pod(name)
	pod.Name, pod.UID, pod.Containers = name+"-5d8f7c9b6-extra", "extra", slices.Clone(pod.Containers)
	c.Flux.Pods.Value = append(c.Flux.Pods.Value, pod)
	c.answer(pod.Name, answered(200, ""))
	return pod.Name
}

// outdate moves a controller's pod to an earlier ReplicaSet, beside a new pod whose name it returns.
func (c *cluster) outdate(name string) string {
	added := c.addPod(name)
	c.Flux.ReplicaSets.Value = append(c.Flux.ReplicaSets.Value, model.ReplicaSet{UID: "old", OwnerUID: c.deployment(name).UID, Revision: "0"})
	c.pod(name).OwnerUID = "old"
	return added
}

func (c *cluster) failSync(object *model.FluxObject, reason, message string) {
	object.Ready = model.Condition{Status: "False", Reason: reason, Message: message, Since: c.ServerTime, Current: true}
}

// copyOf returns the workloads of a healthy controller, made from helm-controller's.
func (c *cluster) copyOf(t *testing.T, name, namespace, image, lock string) model.Workloads {
	sample := healthy(t)
	sample.spec(helm, func(s *model.Container) { s.Image, s.Flags = image, map[string]string{} })
	d, pod, lease := *sample.deployment(helm), *sample.pod(helm), *sample.lease(helm)
	d.Namespace, d.Name, d.UID, d.Labels = namespace, name, name, nil
	pod.Namespace, pod.Name, pod.UID, pod.OwnerUID = namespace, name+"-5d8f7c9b6-abcde", name, name+"-rs"
	lease.Namespace, lease.Name, lease.Holder, lease.Stamped = namespace, lock, pod.Name+"_1", lease.ReadAt
	for _, probe := range pod.Containers[0].Probes {
		c.Answers[model.ProbeKey(&pod, "manager", probe.Kind)] = answered(200, "")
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

func (c *cluster) addBalancer(t *testing.T, tag string, reachable bool) {
	c.Addons.Value = append(c.Addons.Value, c.copyOf(t, balancer, "kube-system", "eks/"+balancer+":"+tag, balancer+"-leader"))
	c.APIs.Value["targetgroupbindings.elbv2.k8s.aws"] = []string{"v1beta1"}
	c.Webhooks.Value = append(c.Webhooks.Value, model.Webhook{
		Name: "mservice.elbv2.k8s.aws", Configuration: model.ClusterRef{Kind: "MutatingWebhookConfiguration", Name: "aws"}, CoversFlux: true,
		Service: model.Ref{Kind: "Service", Namespace: "kube-system", Name: "hooks"}, Reachable: model.ReadOf(reachable, nil),
	})
}

func (c *cluster) addOperator(t *testing.T) *model.Instance {
	c.Addons.Value = append(c.Addons.Value, c.copyOf(t, "flux-operator", "operators", "flux-operator:v0.58.1", "flux-operator"))
	c.APIs.Value["fluxinstances.fluxcd.controlplane.io"] = []string{"v1"}
	c.Instance.Value = &model.Instance{
		Ref:   model.Ref{Kind: "FluxInstance", Namespace: "flux-system", Name: "flux"},
		Ready: model.Condition{Status: "True", Current: true}, Applied: "v2.8.8", Components: []string{source, kustomize, helm, notification},
	}
	return c.Instance.Value
}

func failure(reason model.Reason) *model.Error {
	return &model.Error{Reason: reason, Request: access.ListPods.In("flux-system"), Message: "no"}
}

func spoil[T any](read *model.Read[T], reason model.Reason) {
	*read = model.Read[T]{Err: failure(reason)}
}
