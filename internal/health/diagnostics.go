package health

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The accessors here ask for their evidence if the reading lacks it. Call them only
// to explain a failure: healthy pods have warning events and error lines too.

// LogsOf returns the tail of a container's log.
func (s *Cluster) LogsOf(r *verdict.Run, pod *model.Pod, container string) model.Logs {
	need := model.Need{Topic: model.LogsOf, Object: model.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, Container: container}
	return wanted(r, s.Logs[model.ContainerKey(pod, container)], need)
}

// EventsOf returns a pod's warnings, oldest first.
func (a *Assessor) EventsOf(pod *model.Pod) []model.Event {
	wanted(a.Run, a.Events[pod.Namespace], inNamespaceOf(pod, model.EventsIn))
	return slices.Clone(a.eventsOf[pod.UID])
}

func eventsByPod(byNamespace map[string]model.Read[[]model.Event]) map[string][]model.Event {
	byPod := map[string][]model.Event{}
	for _, read := range byNamespace {
		for _, event := range read.Value {
			byPod[event.PodUID] = append(byPod[event.PodUID], event)
		}
	}
	for _, events := range byPod {
		slices.SortFunc(events, func(a, b model.Event) int {
			return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Message, b.Message))
		})
	}
	return byPod
}

// ProbeEvents returns the kubelet's reports of one container's failed probes, oldest first.
func (a *Assessor) ProbeEvents(pod *model.Pod, container string) []model.Event {
	return slices.DeleteFunc(a.EventsOf(pod), func(e model.Event) bool {
		return e.Reason != "Unhealthy" || (e.Container != "" && e.Container != container)
	})
}

// IsOfProbe reports whether an event is about a kind of probe.
func IsOfProbe(e model.Event, kind model.ProbeKind) bool {
	return strings.HasPrefix(e.Message, string(kind)+" probe")
}

// PoliciesOf returns the NetworkPolicies that select a pod, by name.
func (a *Assessor) PoliciesOf(pod *model.Pod) []model.Policy {
	policies := slices.DeleteFunc(slices.Clone(wanted(a.Run, a.Policies[pod.Namespace], inNamespaceOf(pod, model.PoliciesIn))), func(p model.Policy) bool {
		selector, err := labels.Parse(p.PodSelector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	slices.SortFunc(policies, func(a, b model.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies
}

func wanted[T any](r *verdict.Run, read model.Read[T], need model.Need) T {
	if !read.Tried() {
		r.Need(need)
	}
	r.Omit(read.Err)
	return read.Value
}

func inNamespaceOf(pod *model.Pod, topic model.Topic) model.Need {
	return model.Need{Topic: topic, Object: model.Ref{Namespace: pod.Namespace}}
}

// ContainerID identifies a container across readings.
func ContainerID(pod *model.Pod, container string) string { return pod.UID + "/" + container }
