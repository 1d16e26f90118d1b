package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// waitingFor turns the cluster into the reading of a wait for one workload, whose
// pod is helm-controller's.
func (c *cluster) waitingFor(kind string) (*model.Workload, *model.Pod) {
	w := *c.deployment(helm)
	if w.Kind = kind; kind != "" {
		w.Revision, c.pod(helm).OwnerUID = "", w.UID
	}
	lists := c.Flux
	lists.Owners = model.ReadOf([]model.Workload{w}, nil)
	c.answerQuery(model.Query{Kind: "thing", Name: w.Name}, model.Match{Subject: w.Ref(), Count: model.ReadOf(1, nil)})
	c.Objects.Workloads = []model.Workloads{lists}
	return &lists.Owners.Value[0], c.pod(helm)
}

func (c *cluster) answerQuery(query model.Query, match model.Match) {
	c.want.Wait, c.Objects.Matches = append(c.want.Wait, query), append(c.Objects.Matches, match)
}

func (c *cluster) waitingForWidget(progress model.Progress, age time.Duration) {
	ref := model.Ref{Kind: "Widget", Name: "a"}
	c.answerQuery(model.Query{Kind: "widget", Name: "a"}, model.Match{Subject: ref, Count: model.ReadOf(1, nil)})
	c.Objects.Others = []model.GenericObject{{Ref: ref, Progress: progress, Created: c.ServerTime.Add(-age)}}
}

var waitSituations = []situation{
	{"wait: a Deployment works", "pass", func(_ *testing.T, c *cluster) { c.waitingFor("") }},
	{"wait: it does not exist yet", "fail ObjectMissing", func(_ *testing.T, c *cluster) {
		c.answerQuery(model.Query{Kind: "deploy", Name: "a"}, model.Match{Count: model.ReadOf(0, nil)})
	}},
	{"wait: one selector of two matches nothing", "fail ObjectMissing", func(_ *testing.T, c *cluster) {
		c.waitingFor("")
		c.answerQuery(model.Query{Kind: "job", Selector: "a=b"}, model.Match{Count: model.ReadOf(0, nil)})
	}},
	{"wait: the kind is mistyped", "fail APINotServed @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(model.Query{Kind: "deploymnt"}, model.Match{Unserved: true})
	}},
	{"wait: the CRD is yet to come", "fail APINotServed", func(_ *testing.T, c *cluster) {
		c.answerQuery(model.Query{Kind: "Widget.example.com"}, model.Match{Unserved: true})
	}},
	{"wait: the list is denied", "unknown AccessDenied @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(model.Query{Kind: "deploy"}, model.Match{Count: model.Read[int]{Err: failure(model.Forbidden)}})
	}},
	{"wait: only a Secret", "unknown ExpectationUnverifiable @2s", func(_ *testing.T, c *cluster) {
		c.answerQuery(model.Query{Kind: "secret", Name: "a"}, model.Match{Withheld: true})
	}},
	{"wait: the image cannot be pulled", "fail ImagePullFailed", func(_ *testing.T, c *cluster) {
		c.stop(helm, "ImagePullBackOff")
		c.waitingFor(model.KindStatefulSet.Name)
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
		c.waitingFor(model.KindJob.Name)
	}},
	{"wait: a Job has failed", "fail JobFailed @2s", func(_ *testing.T, c *cluster) {
		w, pod := c.waitingFor(model.KindJob.Name)
		w.GaveUp, pod.Finished = "BackoffLimitExceeded", true
	}},
	{"wait: a pod has failed", "fail PodFailed @2s", func(_ *testing.T, c *cluster) {
		w, _ := c.waitingFor(model.KindPod.Name)
		w.GaveUp = "Evicted"
	}},
	{"wait: a custom resource is not Ready", "fail ObjectNotReady", func(_ *testing.T, c *cluster) { c.waitingForWidget(model.InProgress, 0) }},
	{"wait: of two kinds named Service, one is ready", "fail ObjectNotReady", func(_ *testing.T, c *cluster) {
		for group, progress := range map[string]model.Progress{"": model.Current, "serving.knative.dev": model.InProgress} {
			ref := model.Ref{Group: group, Kind: "Service", Namespace: "a", Name: "web"}
			c.answerQuery(model.Query{Kind: "Service." + group, Name: "web"}, model.Match{Subject: ref, Count: model.ReadOf(1, nil)})
			c.Objects.Others = append(c.Objects.Others, model.GenericObject{Ref: ref, Progress: progress})
		}
	}},
	{"wait: a Kustomization has the cause that --managed gives it", "fail BuildFailed @2s", func(t *testing.T, c *cluster) {
		infra := *managedCluster(t).fail("infra", "BuildFailed", `post build failed for 'settings': envsubst error: variable not set (strict mode): "REGION"`)
		c.answerQuery(model.Query{Kind: "ks", Name: infra.Name}, model.Match{Subject: infra.Ref, Count: model.ReadOf(1, nil)})
		c.Objects.Flux = []model.FluxObject{infra}
	}},
	{"wait: it has stalled", "fail ObjectFailed @2s", func(_ *testing.T, c *cluster) { c.waitingForWidget(model.Stalled, 0) }},
	{"wait: it is new, and has no status", "unknown StatusPending", func(_ *testing.T, c *cluster) { c.waitingForWidget(model.Unreported, 0) }},
	{"wait: it never gets one", "pass ~NoStatus", func(_ *testing.T, c *cluster) { c.waitingForWidget(model.Unreported, time.Minute) }},
}
