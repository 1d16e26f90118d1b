package node

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// pod is a running pod. Nothing in it changes after startPod.
type pod struct {
	*corev1.Pod
	program    Program
	paths      map[int32][]string
	closePorts []func()
}

func (n *Node) startPod(owner *appsv1.ReplicaSet, program Program, leader bool, started time.Time) *pod {
	spec := *owner.Spec.Template.Spec.DeepCopy()
	spec.NodeName = n.name
	pods := n.client.CoreV1().Pods(owner.Namespace)
	created, err := pods.Create(n.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    owner.Name + "-",
			Labels:          owner.Spec.Template.Labels,
			Annotations:     owner.Spec.Template.Annotations,
			OwnerReferences: ownedBy(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")),
		},
		Spec: spec,
	}, metav1.CreateOptions{})
	n.check(err)

	ip := n.ip
	if !spec.HostNetwork {
		ip = n.network.allocateIP()
	}
	p := &pod{Pod: created, program: program, paths: program.paths(leader)}
	for port, paths := range p.paths {
		p.closePorts = append(p.closePorts, n.network.route(ip, port, httptest.NewServer(servePaths(paths))))
	}
	p.Status.HostIP, p.Status.PodIP = n.ip, ip
	p.setRunning(metav1.NewTime(started))

	n.mu.Lock()
	n.pods = append(n.pods, p)
	n.mu.Unlock()

	_, err = pods.UpdateStatus(n.t.Context(), p.Pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	n.check(err)
	n.reportFailedProbes(p)
	return p
}

func (n *Node) stopPod(p *pod) {
	n.delete(n.client.CoreV1().Pods(p.Namespace), p.Name)
	n.mu.Lock()
	n.pods = slices.DeleteFunc(n.pods, func(other *pod) bool { return other == p })
	n.mu.Unlock()
	for _, closePort := range p.closePorts {
		closePort()
	}
}

func (n *Node) runningPods() []*pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.pods)
}

func (p *pod) setRunning(started metav1.Time) {
	p.Status.Phase, p.Status.StartTime = corev1.PodRunning, &started
	for _, container := range p.Spec.Containers {
		p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, corev1.ContainerStatus{
			Name:    container.Name,
			Image:   container.Image,
			Started: ptr.To(true),
			Ready:   p.readinessFailure(container) == "",
			State:   corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
		})
	}
	if p.program.Crash != nil {
		setCrashLooping(&p.Status.ContainerStatuses[0], *p.program.Crash, started)
	}
	ready := conditionStatus(p.ready())
	p.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: started},
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: started},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: started},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: started},
	}
}

func setCrashLooping(status *corev1.ContainerStatus, crash Crash, at metav1.Time) {
	status.Started, status.Ready, status.RestartCount = ptr.To(false), false, 4
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
		Reason:  "CrashLoopBackOff",
		Message: "back-off 1m20s restarting failed container=" + status.Name,
	}}
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		ExitCode: crash.ExitCode, Reason: crash.Reason, StartedAt: at, FinishedAt: at,
	}
}

func (p *pod) ready() bool {
	return !slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !s.Ready })
}

// readinessFailure returns the kubelet's words for a failed probe, or "".
func (p *pod) readinessFailure(container corev1.Container) string {
	if container.ReadinessProbe == nil {
		return ""
	}
	get := container.ReadinessProbe.HTTPGet
	port := p.portNumber(get.Port)
	paths, open := p.paths[port]
	switch {
	case !open:
		address := fmt.Sprintf("%s:%d", p.Status.PodIP, port)
		return fmt.Sprintf(`Get "http://%s%s": dial tcp %[1]s: connect: connection refused`, address, get.Path)
	case !slices.Contains(paths, get.Path):
		return "HTTP probe failed with statuscode: 404"
	default:
		return ""
	}
}

func (p *pod) portNumber(port intstr.IntOrString) int32 {
	for _, container := range p.Spec.Containers {
		for _, declared := range container.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				return declared.ContainerPort
			}
		}
	}
	return port.IntVal
}

func (n *Node) reportFailedProbes(p *pod) {
	events := n.client.CoreV1().Events(p.Namespace)
	for _, container := range p.Spec.Containers {
		failure := p.readinessFailure(container)
		if failure == "" || p.program.Crash != nil {
			continue
		}
		event, err := events.Create(n.t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: p.Name + "."},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID,
				FieldPath: "spec.containers{" + container.Name + "}",
			},
			Type: corev1.EventTypeWarning, Reason: "Unhealthy", Message: "Readiness probe failed: " + failure,
			Source: corev1.EventSource{Component: "kubelet", Host: n.name},
			Count:  3, FirstTimestamp: *p.Status.StartTime, LastTimestamp: metav1.NewTime(n.Now()),
		}, metav1.CreateOptions{})
		n.check(err)
		n.deleteAtEnd(events, event.Name)
	}
}

// hostname is what the pod's program puts in a lock, before its own UUID.
func (p *pod) hostname() string {
	if p.Spec.HostNetwork {
		return p.Spec.NodeName
	}
	return p.Name
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
