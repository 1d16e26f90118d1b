package workload

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The accessors here ask for their evidence if the reading lacks it. Call them only
// to explain a failure: healthy pods have warning events and error lines too.

// LogsOf returns the tail of a container's log.
func (s *Scene) LogsOf(r *verdict.Run, pod *evidence.Pod, container string) evidence.Logs {
	need := evidence.Need{Topic: evidence.LogsOf, Object: evidence.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, Container: container}
	return wanted(r, s.Logs[evidence.ContainerKey(pod, container)], need)
}

// events returns a pod's warnings, oldest first.
func (e exam) events(pod *evidence.Pod) []evidence.Event {
	wanted(e.Run, e.Events[pod.Namespace], inNamespaceOf(pod, evidence.EventsIn))
	return slices.Clone(e.eventsOf[pod.UID])
}

func eventsByPod(byNamespace map[string]evidence.Read[[]evidence.Event]) map[string][]evidence.Event {
	byPod := map[string][]evidence.Event{}
	for _, read := range byNamespace {
		for _, event := range read.Value {
			byPod[event.PodUID] = append(byPod[event.PodUID], event)
		}
	}
	for _, events := range byPod {
		slices.SortFunc(events, func(a, b evidence.Event) int {
			return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Message, b.Message))
		})
	}
	return byPod
}

// probeEvents returns the kubelet's reports of one container's failed probes, oldest first.
func (e exam) probeEvents(pod *evidence.Pod, container string) []evidence.Event {
	return slices.DeleteFunc(e.events(pod), func(e evidence.Event) bool {
		return e.Reason != "Unhealthy" || (e.Container != "" && e.Container != container)
	})
}

func isOfProbe(e evidence.Event, kind evidence.ProbeKind) bool {
	return strings.HasPrefix(e.Message, string(kind)+" probe")
}

// policies returns the NetworkPolicies that select a pod, by name.
func (e exam) policies(pod *evidence.Pod) []evidence.Policy {
	policies := slices.DeleteFunc(slices.Clone(wanted(e.Run, e.Policies[pod.Namespace], inNamespaceOf(pod, evidence.PoliciesIn))), func(p evidence.Policy) bool {
		selector, err := labels.Parse(p.PodSelector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	slices.SortFunc(policies, func(a, b evidence.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies
}

func wanted[T any](r *verdict.Run, read evidence.Read[T], need evidence.Need) T {
	if !read.Tried() {
		r.Need(need)
	}
	r.Omit(read.Err)
	return read.Value
}

func inNamespaceOf(pod *evidence.Pod, topic evidence.Topic) evidence.Need {
	return evidence.Need{Topic: topic, Object: evidence.Ref{Namespace: pod.Namespace}}
}
