package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var imagePullReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed",
}

var (
	// No registry can mend these.
	hopelessPulls = []string{"ErrImageNeverPull", "InvalidImageName"}
	// The registry says that the image is not there, or DNS that the registry is not. A pipeline may be about to push it.
	imageAbsent   = regexp.MustCompile(`(?i)code = NotFound|: not found|manifest unknown|name unknown|manifest for \S+ not found|: no such host`)
	configMissing = regexp.MustCompile(`(?i)(?:secret|configmap|persistentvolumeclaim) "[^"]+" not found|couldn't find key|references non-existent`)
	secretAbsent  = regexp.MustCompile(`(?i)secret "[^"]+" not found`)
	rootRefused   = regexp.MustCompile(`container has runAsNonRoot|runAsUser breaks non-root policy`)
	forbiddenPod  = regexp.MustCompile(`is forbidden|is invalid|denied the request|denied request`)
)

// PodFaults names what keeps the present template's pods from running.
func (a *Assessor) PodFaults(t *Target) []verdict.Finding {
	f, w := t.About(a.Run), t.Workload
	switch {
	case !w.Observed:
		return nil // The pods may be those that the new spec replaces.
	case w.Paused && w.Updated < w.Replicas:
		f = f.WithCode(cause.RolloutPaused, "%s is paused, with %d of %d pods on its present template", w.Name, w.Updated, w.Replicas)
		return []verdict.Finding{f.WithKubectl(w.Namespace, "rollout", "resume", t.Resource())}
	}
	var faults []verdict.Finding
	if refusal := a.refusal(t); refusal != "" {
		if f = f.WithKubectl(w.Namespace, "describe", t.Resource()); w.Is(model.KindDeployment) {
			f = f.WithKubectl(w.Namespace, "describe", "replicasets", "-l", w.Selector)
		}
		// A quota frees up as old pods go, and a ServiceAccount can be a moment late.
		faults = append(faults, f.WithCode(cause.PodCreationRefused, "%s", refusal).PersistentIf(forbiddenPod.MatchString(refusal)))
	}
	for _, p := range t.Current() {
		faults = append(faults, a.faultsOf(t, p)...)
	}
	if pod := stuckPod(t.Owner); pod != nil && len(faults) == 0 {
		for _, fault := range a.faultsOf(t, *pod) {
			// The pod's image is no longer wanted, so nobody is about to push it.
			faults = append(faults, withStuckPod(fault, pod).PersistentIf(fault.Code == cause.ImagePullFailed))
		}
	}
	return faults
}

// stuckPod returns a StatefulSet's pod of an earlier template that is not Ready, or nil.
// The controller waits for such a pod instead of replacing it, even after a revert.
func stuckPod(o *model.Owner) *model.Process {
	i := slices.IndexFunc(o.Processes, func(p model.Process) bool { return !p.Current && !p.Pod.Ready && !p.Pod.Deleting })
	// While a new pod starts, the old ones are only awaiting their turn.
	if i < 0 || !o.Workload.Is(model.KindStatefulSet) || slices.ContainsFunc(o.Current(), func(p model.Process) bool { return !p.Pod.Ready }) {
		return nil
	}
	return &o.Processes[i]
}

func withStuckPod(f verdict.Finding, p *model.Process) verdict.Finding {
	return f.WithEvidence(fmt.Sprintf("%s is of an earlier template, with the image %s, and a StatefulSet does not replace a pod that is not Ready", p.Pod.Name, p.Container.Image)).
		WithTitle("an old pod holds up the rollout").WithAdvice("Delete the pod, so that it is made again from the present template.").
		WithKubectl(p.Pod.Namespace, "delete", "pod", p.Pod.Name)
}

// refusal is why a workload cannot create a pod that it lacks. Only Deployments and ReplicaSets say so in their status.
func (a *Assessor) refusal(t *Target) string {
	w := t.Workload
	switch {
	case len(t.Current()) >= int(w.Replicas):
		return ""
	case t.ReplicaSet != nil:
		return cmp.Or(t.ReplicaSet.CreateFailure, w.CreateFailure)
	case w.Current || w.Is(model.KindDeployment) || w.Is(model.KindReplicaSet):
		return w.CreateFailure
	}
	// An event outlives its cause, so it counts only until a pod is created.
	var latest model.CreateFailure
	pods := slices.Clone(t.Finished)
	for _, p := range t.Processes {
		pods = append(pods, p.Pod)
	}
	for _, r := range wanted(a.Run, a.CreateFailures[w.Namespace], model.Need{Topic: model.CreateFailuresIn, Object: model.Ref{Namespace: w.Namespace}}) {
		if r.OwnerUID == w.UID && r.At.After(latest.At) {
			latest = r
		}
	}
	if slices.ContainsFunc(pods, func(pod *model.Pod) bool { return !pod.Created.Before(latest.At) }) {
		return ""
	}
	return latest.Message
}

func (a *Assessor) faultsOf(t *Target, p model.Process) (faults []verdict.Finding) {
	pod := p.Pod
	f := t.About(a.Run).WithKubectl(pod.Namespace, "describe", "pod", pod.Name)
	if missing, fresh := a.missingConfig(pod); missing != "" {
		// An operator that has no status to wait for may still make a Secret.
		certain := a.SeesProviders && fresh && !secretAbsent.MatchString(missing)
		return []verdict.Finding{f.WithCode(cause.PodConfigMissing, "%s: %s", pod.Name, missing).PersistentIf(certain)}
	}
	if pod.Unschedulable != "" {
		faults = append(faults, f.WithCode(cause.Unschedulable, "%s: %s", pod.Name, pod.Unschedulable))
	}
	for i := range pod.Containers {
		switch container := &pod.Containers[i]; {
		case slices.Contains(t.Siblings, container.Name):
		case slices.Contains(imagePullReasons, container.WaitingReason):
			faults = append(faults, f.WithCode(cause.ImagePullFailed, "%s cannot pull %s", pod.Name, container.Image).
				WithEvidence(cmp.Or(container.WaitingMessage, container.WaitingReason)).
				PersistentIf(imageAbsent.MatchString(container.WaitingMessage)).FinalIf(slices.Contains(hopelessPulls, container.WaitingReason)))
		// A Job has its own limit on retries.
		case t.Workload.RunsToCompletion() || (t.isApp() && a.hasRecovered(pod, container)):
		case a.Crashing(pod, container):
			faults = append(faults, a.diagnoseCrash(t, pod, container))
		}
	}
	return faults
}

// missingConfig quotes the scheduler or the kubelet on something that a pod names and that is not there.
// It is not fresh if the object may have come since: the kubelet tries a mount again only after up to two minutes.
func (a *Assessor) missingConfig(pod *model.Pod) (message string, fresh bool) {
	messages, mounting := []string{pod.Unschedulable}, true
	for _, c := range pod.Containers {
		if c.WaitingReason == "CreateContainerConfigError" {
			messages = append(messages, c.WaitingMessage)
		}
		mounting = mounting && (c.WaitingReason == "ContainerCreating" || c.WaitingReason == "PodInitializing")
	}
	if i := slices.IndexFunc(messages, configMissing.MatchString); i >= 0 {
		return messages[i], true
	}
	if mounting {
		for _, event := range slices.Backward(a.EventsOf(pod)) {
			if event.Reason == "FailedMount" && configMissing.MatchString(event.Message) {
				return event.Message, a.NodeNow(pod).Sub(event.Last) < timing.Startup
			}
		}
	}
	return "", false
}

// RolloutIncomplete is the finding on a workload with no exact fault, with what its pods wait for.
func (a *Assessor) RolloutIncomplete(t *Target, why string) verdict.Finding {
	w := t.Workload
	f := t.About(a.Run).WithCode(cause.RolloutIncomplete, "%s: %s", w.Name, why).WithKubectl(w.Namespace, "describe", "pods", "-l", w.Selector)
	if w.Selector == "" {
		f = f.WithKubectl(w.Namespace, "describe", t.Resource())
	}
	// A Deployment with standbys passes its deadline by design.
	if w.GaveUp != "" && !t.HasStandbys() {
		f = f.WithEvidence(w.GaveUp).Final()
	}
	if pod := stuckPod(t.Owner); pod != nil {
		return withStuckPod(f, pod)
	}
	for _, p := range t.Current() {
		// A controller that runs has its probes called instead.
		if p.Pod.Ready || (p.Container.Running() && !t.isApp()) {
			continue
		}
		for _, container := range p.Pod.Containers {
			if container.WaitingMessage != "" {
				f = f.WithEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, container.WaitingReason, container.WaitingMessage))
			}
			// The kubelet refuses this user of this image each time that it tries.
			if rootRefused.MatchString(container.WaitingMessage) {
				f = f.WithTitle("the kubelet refuses to run its image as root").WithAdvice("Set a runAsUser that is not 0, or use an image with such a user, by number.").Final()
			}
		}
		if events := a.EventsOf(p.Pod); len(events) > 0 {
			last := events[len(events)-1]
			f = f.WithEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, last.Reason, last.Message))
			if outOfMemory.MatchString(last.Message) {
				return a.outOfMemory(t, p.Pod, p.Container)
			}
		}
	}
	return f
}
