package convert

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

// Pod converts a pod.
func Pod(p *corev1.Pod) model.Pod {
	out := model.Pod{
		Namespace:      p.Namespace,
		Name:           p.Name,
		UID:            string(p.UID),
		OwnerUID:       ownerUID(p),
		Labels:         p.Labels,
		Revision:       cmp.Or(p.Labels["pod-template-generation"], p.Labels[appsv1.ControllerRevisionHashLabelKey]),
		Node:           p.Spec.NodeName,
		Hostname:       p.Spec.Hostname,
		HostNetwork:    p.Spec.HostNetwork,
		ServiceAccount: p.Spec.ServiceAccountName,
		Created:        p.CreationTimestamp.UTC(),
		Deleting:       p.DeletionTimestamp != nil,
		Finished:       p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded,
	}
	if p.Status.StartTime != nil {
		out.StartedAt = p.Status.StartTime.UTC()
	}
	var readyChanged time.Time
	for _, c := range p.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			out.Ready, readyChanged = c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		case c.Type == corev1.ContainersReady:
			// The node controller changes only the pod's own condition.
			out.NodeLost = c.Status == corev1.ConditionTrue && len(p.Spec.ReadinessGates) == 0
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			out.Unschedulable = cmp.Or(c.Message, c.Reason)
		}
	}
	out.NodeLost, out.WasReady = out.NodeLost && !out.Ready, !out.Ready && !out.StartedAt.IsZero() && readyChanged.Sub(out.StartedAt) > timing.Slack
	statuses := slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses)
	for i, spec := range containers(p.Namespace, &p.Spec) {
		container := model.PodContainer{Container: spec}
		if !spec.Init {
			container.Unprobed = p.Spec.Containers[i].ReadinessProbe == nil && p.Spec.Containers[i].StartupProbe == nil
		}
		// Statuses are not in the spec's order.
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			addStatus(&container, &statuses[i])
		}
		out.Containers = append(out.Containers, container)
	}
	return out
}

func addStatus(c *model.PodContainer, status *corev1.ContainerStatus) {
	c.Ready, c.Restarts = status.Ready, status.RestartCount
	if running := status.State.Running; running != nil {
		c.RunningSince = running.StartedAt.UTC()
	}
	if waiting := status.State.Waiting; waiting != nil {
		c.WaitingReason, c.WaitingMessage = waiting.Reason, waiting.Message
	}
	// Until the first restart, an exit shows only in the present state.
	if exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); exit != nil {
		c.LastExit = &model.Exit{Code: exit.ExitCode, Reason: exit.Reason, Message: text.MaskRandom(text.MaskLog(exit.Message)), At: exit.FinishedAt.UTC()}
		// A container that never started is dated 1970.
		if exit.StartedAt.Unix() > 0 {
			c.LastExit.Lived = max(exit.FinishedAt.Sub(exit.StartedAt.Time), 0)
		}
	}
}

func containers(namespace string, pod *corev1.PodSpec) []model.Container {
	var all []model.Container
	for i, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		out := model.Container{
			Name:  c.Name,
			Image: c.Image,
			Flags: install.ParseFlags(slices.Concat(c.Command, c.Args), environment(namespace, c.Env)),
			Init:  i >= len(pod.Containers),
			Probes: slices.Concat(
				probe(model.Liveness, c.LivenessProbe, c.Ports),
				probe(model.Readiness, c.ReadinessProbe, c.Ports),
				probe(model.Startup, c.StartupProbe, c.Ports),
			),
		}
		if limit, ok := c.Resources.Limits[corev1.ResourceMemory]; ok {
			out.MemoryLimit = limit.String()
		}
		out.ScratchStorage = isEmptyDir(out.Flags[install.FlagStoragePath], c.VolumeMounts, pod.Volumes)
		all = append(all, out)
	}
	return all
}

// environment holds the variables whose values the spec alone gives.
func environment(namespace string, variables []corev1.EnvVar) map[string]string {
	env := map[string]string{}
	for _, v := range variables {
		switch {
		case v.ValueFrom == nil:
			env[v.Name] = install.Expand(v.Value, env)
		case v.ValueFrom.FieldRef != nil && v.ValueFrom.FieldRef.FieldPath == "metadata.namespace":
			env[v.Name] = namespace
		}
	}
	return env
}

func probe(kind model.ProbeKind, p *corev1.Probe, ports []corev1.ContainerPort) []model.Probe {
	if p == nil || p.HTTPGet == nil {
		return nil
	}
	out := model.Probe{
		Kind:  kind,
		Path:  "/" + strings.TrimPrefix(p.HTTPGet.Path, "/"),
		Port:  int32(p.HTTPGet.Port.IntValue()),
		HTTPS: p.HTTPGet.Scheme == corev1.URISchemeHTTPS,
		Delay: time.Duration(p.InitialDelaySeconds+p.PeriodSeconds) * time.Second,
	}
	if len(p.HTTPGet.HTTPHeaders) > 0 {
		out.Headers = http.Header{}
	}
	for _, header := range p.HTTPGet.HTTPHeaders {
		out.Headers.Add(header.Name, header.Value)
	}
	for _, port := range ports {
		if p.HTTPGet.Port.Type == intstr.String && port.Name == p.HTTPGet.Port.StrVal {
			out.Port = port.ContainerPort
		}
	}
	return []model.Probe{out}
}

func isEmptyDir(folder string, mounts []corev1.VolumeMount, volumes []corev1.Volume) bool {
	i := slices.IndexFunc(mounts, func(m corev1.VolumeMount) bool { return m.MountPath == folder })
	return i >= 0 && slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == mounts[i].Name && v.EmptyDir != nil })
}

// FirstReady is when a pod that is meant to stay became Ready. It is zero if it is not, or has restarted.
func FirstReady(p *corev1.Pod) time.Time {
	if p.Spec.RestartPolicy != corev1.RestartPolicyAlways || slices.ContainsFunc(p.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		return time.Time{}
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.UTC()
		}
	}
	return time.Time{}
}
