package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// waitingFor turns the cluster into the reading of a wait for one workload, whose
// pod is helm-controller's.
func (c *cluster) waitingFor(kind string) (*evidence.Workload, *evidence.Pod) {
	w := *c.deployment(helm)
	if w.Kind = kind; kind != "" {
		w.Revision, c.pod(helm).OwnerUID = "", w.UID
	}
	lists := c.Flux
	lists.Owners = evidence.ReadOf([]evidence.Workload{w}, nil)
	c.answerQuery(evidence.Query{Kind: "thing", Name: w.Name}, evidence.Match{Subject: w.Ref(), Count: evidence.ReadOf(1, nil)})
	c.Objects.Workloads = []evidence.Workloads{lists}
	return &lists.Owners.Value[0], c.pod(helm)
}

func (c *cluster) answerQuery(query evidence.Query, match evidence.Match) {
	c.want.Wait, c.Objects.Matches = append(c.want.Wait, query), append(c.Objects.Matches, match)
}

func (c *cluster) waitingForWidget(progress evidence.Progress, age time.Duration) {
	ref := evidence.Ref{Kind: "Widget", Name: "a"}
	c.answerQuery(evidence.Query{Kind: "widget", Name: "a"}, evidence.Match{Subject: ref, Count: evidence.ReadOf(1, nil)})
	c.Objects.Others = []evidence.Object{{Ref: ref, Progress: progress, Created: c.ServerTime.Add(-age)}}
}

var waitSituations = []situation{
	{"wait: a Deployment works", "pass", func(_ *testing.T, c *cluster) { c.waitingFor("") }},
	{"wait: it does not exist yet", "fail ObjectMissing", func(_ *testing.T, c *cluster) {
		c.answerQuery(evidence.Query{Kind: "deploy", Name: "a"}, evidence.Match{Count: evidence.ReadOf(0, nil)})
	}},
	{"wait: one selector of two matches nothing", "fail ObjectMissing", func(_ *testing.T, c *cluster) {
		c.waitingFor("")
		c.answerQuery(evidence.Query{Kind: "job", Selector: "a=b"}, evidence.Match{Count: evidence.ReadOf(0, nil)})
	}},
	{"wait: the kind is mistyped", "fail APINotServed @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(evidence.Query{Kind: "deploymnt"}, evidence.Match{Unserved: true})
	}},
	{"wait: the CRD is yet to come", "fail APINotServed", func(_ *testing.T, c *cluster) {
		c.answerQuery(evidence.Query{Kind: "Widget.example.com"}, evidence.Match{Unserved: true})
	}},
	{"wait: the list is denied", "unknown AccessDenied @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(evidence.Query{Kind: "deploy"}, evidence.Match{Count: evidence.Read[int]{Err: failure(evidence.Forbidden)}})
	}},
	{"wait: only a Secret", "unknown ExpectationUnverifiable @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(evidence.Query{Kind: "secret", Name: "a"}, evidence.Match{Withheld: true})
	}},
	{"wait: the image cannot be pulled", "fail ImagePullFailed", func(_ *testing.T, c *cluster) {
		c.stop(helm, "ImagePullBackOff")
		c.waitingFor(evidence.KindStatefulSet)
	}},
	{"wait: a key of a Secret is missing", "fail PodConfigMissing", func(_ *testing.T, c *cluster) {
		c.stop(helm, "CreateContainerConfigError")
		c.manager(helm).WaitingMessage = "couldn't find key a in Secret default/b"
		c.waitingFor("")
	}},
	{"wait: a silent crash is no sign of a lost API server", "fail CrashLooping @30s", func(_ *testing.T, c *cluster) {
		c.crash(helm, 2, 30*time.Second)
		c.waitingFor("")
	}},
	{"wait: Ready, a moment after a start with no probe", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) {
		c.manager(helm).Unprobed, c.manager(helm).RunningSince = true, c.ServerTime.Add(-time.Second)
		c.waitingFor("")
	}},
	{"wait: past its progress deadline", "fail RolloutIncomplete @2s", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		w, _ := c.waitingFor("")
		w.GaveUp = "timed out progressing"
	}},
	{"wait: a Job runs, and has retried", "unknown JobRunning", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 0)
		c.waitingFor(evidence.KindJob)
	}},
	{"wait: a Job has failed", "fail JobFailed @2s", func(_ *testing.T, c *cluster) {
		w, pod := c.waitingFor(evidence.KindJob)
		w.GaveUp, pod.Finished = "BackoffLimitExceeded", true
	}},
	{"wait: a pod has failed", "fail PodFailed @2s", func(_ *testing.T, c *cluster) {
		w, _ := c.waitingFor(evidence.KindPod)
		w.GaveUp = "Evicted"
	}},
	{"wait: a custom resource is not Ready", "fail ObjectNotReady", func(_ *testing.T, c *cluster) { c.waitingForWidget(evidence.InProgress, 0) }},
	{"wait: it has stalled", "fail ObjectFailed @2s", func(_ *testing.T, c *cluster) { c.waitingForWidget(evidence.Stalled, 0) }},
	{"wait: it is new, and has no status", "unknown StatusPending", func(_ *testing.T, c *cluster) { c.waitingForWidget(evidence.Unreported, 0) }},
	{"wait: it never gets one", "pass ~NoStatus", func(_ *testing.T, c *cluster) { c.waitingForWidget(evidence.Unreported, time.Minute) }},
}
