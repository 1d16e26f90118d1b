package model

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Owner is a workload, seen through its main container.
type Owner struct {
	// Name tells apart the owners that share a workload.
	Name      string
	Workloads *Workloads
	Workload  *Workload
	// Spec is the main container in the template, or nil.
	Spec *Container
	// Siblings are the containers that are owners in their own right.
	Siblings []string
	Election Election
	// ProbesAll is set to call the probes of the other containers too.
	ProbesAll bool

	// ReplicaSet is a Deployment's current one, or nil.
	ReplicaSet *ReplicaSet
	// Processes has an entry for each pod that has not finished.
	Processes []Process
	// Finished are the pods that will not run again.
	Finished []*Pod
}

// Process is a container in one pod.
type Process struct {
	Pod       *Pod
	Container *PodContainer
	// Current is set for a pod of the present template that is not being deleted.
	Current bool
}

// PodIndex finds the pods of many workloads in one pass over the lists.
type PodIndex struct {
	workloads   *Workloads
	replicaSets map[string][]*ReplicaSet
	pods        map[string][]*Pod
	byUID       map[string]*Pod
}

// NewPodIndex indexes the lists by owner.
func NewPodIndex(w *Workloads) PodIndex {
	index := PodIndex{w, map[string][]*ReplicaSet{}, map[string][]*Pod{}, map[string]*Pod{}}
	for i := range w.ReplicaSets.Value {
		rs := &w.ReplicaSets.Value[i]
		index.replicaSets[rs.OwnerUID] = append(index.replicaSets[rs.OwnerUID], rs)
	}
	for i := range w.Pods.Value {
		pod := &w.Pods.Value[i]
		index.pods[pod.OwnerUID] = append(index.pods[pod.OwnerUID], pod)
		index.byUID[pod.UID] = pod
	}
	return index
}

// Owner returns a workload with its pods. If main is nil, it is each pod's first container.
func (index PodIndex) Owner(workload *Workload, main *Container) Owner {
	o := Owner{Name: workload.Name, Workloads: index.workloads, Workload: workload, Spec: main}
	for _, rs := range index.replicaSets[workload.UID] {
		current := rs.Revision == workload.Revision
		if current {
			o.ReplicaSet = rs
		}
		for _, pod := range index.pods[rs.UID] {
			o.adopt(pod, current)
		}
	}
	for _, pod := range index.pods[workload.UID] {
		o.adopt(pod, workload.Revision == "" || pod.Revision == workload.Revision)
	}
	if pod := index.byUID[workload.UID]; pod != nil && workload.Is(KindPod) {
		o.adopt(pod, true)
	}
	slices.SortFunc(o.Processes, func(a, b Process) int { return cmp.Compare(a.Pod.Name, b.Pod.Name) })
	return o
}

func (o *Owner) adopt(pod *Pod, current bool) {
	at := slices.IndexFunc(pod.Containers, func(c PodContainer) bool { return o.Spec == nil || c.Name == o.Spec.Name })
	if pod.Finished {
		o.Finished = append(o.Finished, pod)
	} else if at >= 0 {
		o.Processes = append(o.Processes, Process{Pod: pod, Container: &pod.Containers[at], Current: current && !pod.Deleting})
	}
}

// Ref names the workload.
func (o *Owner) Ref() Ref { return o.Workload.Ref() }

// Resource names the workload for kubectl.
func (o *Owner) Resource() string { return strings.ToLower(o.Ref().Kind) + "/" + o.Workload.Name }

// MeantToRun reports whether the workload asks for pods.
func (o *Owner) MeantToRun() bool { return o.Workload.Replicas > 0 && !o.Workload.Deleting }

// PodErrors are the errors of the reads that find the pods.
func (o *Owner) PodErrors() []*Error {
	return []*Error{o.Workloads.ReplicaSets.Err, o.Workloads.Pods.Err}
}

// Current returns the processes that the workload wants to keep.
func (o *Owner) Current() []Process {
	return slices.DeleteFunc(slices.Clone(o.Processes), func(p Process) bool { return !p.Current })
}

// maxSampled bounds the pods of one workload whose probes and nodes are read.
const maxSampled = 8

// Sampled returns the current processes whose probes and nodes are read: of a large workload, the unready ones first.
func (o *Owner) Sampled() []Process {
	sample := o.Current()
	if len(sample) > maxSampled {
		unready := slices.DeleteFunc(slices.Clone(sample), func(p Process) bool { return p.Pod.Ready })
		sample = append(unready, slices.DeleteFunc(sample, func(p Process) bool { return !p.Pod.Ready })...)[:maxSampled]
	}
	for _, p := range sample {
		for i := range p.Pod.Containers {
			if other := &p.Pod.Containers[i]; o.ProbesAll && other != p.Container && !other.Init {
				sample = append(sample, Process{Pod: p.Pod, Container: other, Current: true})
			}
		}
	}
	return sample
}

// Running returns the processes that run, old ones included.
func (o *Owner) Running() []Process {
	return slices.DeleteFunc(slices.Clone(o.Processes), func(p Process) bool { return !p.Container.Running() })
}

// SelectedBy reports whether a Service's selector matches the workload's pods.
func (o *Owner) SelectedBy(service Service) bool {
	return len(service.Selector) > 0 && labels.SelectorFromSet(service.Selector).Matches(labels.Set(o.Workload.PodLabels))
}

// MeantFor reports whether a Service selects the workload's pods, or has its name and so most likely should.
func (o *Owner) MeantFor(service Service) bool {
	return o.SelectedBy(service) || (service.Name == o.Workload.Name && len(service.Selector) > 0)
}
