package objects_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

// waitingFor turns the cluster into the reading of a wait for one workload, whose
// pod is helm-controller's.
func waitingFor(c *situation.Cluster, kind string) (*model.Workload, *model.Pod) {
	w := *c.Deployment(situation.Helm)
	if w.Kind = kind; kind != "" {
		w.Revision, c.Pod(situation.Helm).OwnerUID = "", w.UID
	}
	lists := c.Flux
	lists.Owners = model.ReadOf([]model.Workload{w}, nil)
	answerQuery(c, model.Query{Kind: "thing", Name: w.Name}, model.Match{Subject: w.Ref(), Count: model.ReadOf(1, nil)})
	c.Objects.Workloads = []model.Workloads{lists}
	return &lists.Owners.Value[0], c.Pod(situation.Helm)
}

func answerQuery(c *situation.Cluster, query model.Query, match model.Match) {
	c.Want.Wait, c.Objects.Matches = append(c.Want.Wait, query), append(c.Objects.Matches, match)
}

func waitingForWidget(c *situation.Cluster, progress model.Progress, age time.Duration) {
	ref := model.Ref{Kind: "Widget", Name: "a"}
	answerQuery(c, model.Query{Kind: "widget", Name: "a"}, model.Match{Subject: ref, Count: model.ReadOf(1, nil)})
	c.Objects.Others = []model.GenericObject{{Ref: ref, Progress: progress, Created: c.ServerTime.Add(-age)}}
}

func TestWaitSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("wait: a Deployment works", "pass", func(c *situation.Cluster) { waitingFor(c, "") }),
		situation.OfFlux("wait: it does not exist yet", "fail ObjectMissing", func(c *situation.Cluster) {
			answerQuery(c, model.Query{Kind: "deploy", Name: "a"}, model.Match{Count: model.ReadOf(0, nil)})
		}),
		situation.OfFlux("wait: one selector of two matches nothing", "fail ObjectMissing", func(c *situation.Cluster) {
			waitingFor(c, "")
			answerQuery(c, model.Query{Kind: "job", Selector: "a=b"}, model.Match{Count: model.ReadOf(0, nil)})
		}),
		situation.OfFlux("wait: the kind is mistyped", "fail APINotServed @2s", func(c *situation.Cluster) {
			answerQuery(c, model.Query{Kind: "deploymnt"}, model.Match{Unserved: true})
		}),
		situation.OfFlux("wait: the CRD is yet to come", "fail APINotServed", func(c *situation.Cluster) {
			answerQuery(c, model.Query{Kind: "Widget.example.com"}, model.Match{Unserved: true})
		}),
		situation.OfFlux("wait: the list is denied", "unknown AccessDenied @2s", func(c *situation.Cluster) {
			answerQuery(c, model.Query{Kind: "deploy"}, model.Match{Count: model.Read[int]{Err: situation.Failure(model.Forbidden)}})
		}),
		situation.OfFlux("wait: only a Secret", "unknown ExpectationUnverifiable @2s", func(c *situation.Cluster) {
			answerQuery(c, model.Query{Kind: "secret", Name: "a"}, model.Match{Withheld: true})
		}),
		situation.OfFlux("wait: the image cannot be pulled", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.Stop(situation.Helm, "ImagePullBackOff")
			waitingFor(c, model.KindStatefulSet.Name)
		}),
		situation.OfFlux("wait: a key of a Secret is missing", "fail PodConfigMissing", func(c *situation.Cluster) {
			c.Stop(situation.Helm, "CreateContainerConfigError")
			c.Manager(situation.Helm).WaitingMessage = "couldn't find key a in Secret default/b"
			waitingFor(c, "")
		}),
		situation.OfFlux("wait: a silent crash is no sign of a lost API server", "fail CrashLooping @30s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 2, 30*time.Second)
			waitingFor(c, "")
		}),
		situation.OfFlux("wait: Ready, a moment after a start with no probe", "fail RolloutIncomplete", func(c *situation.Cluster) {
			c.Manager(situation.Helm).Unprobed, c.Manager(situation.Helm).RunningSince = true, c.ServerTime.Add(-time.Second)
			waitingFor(c, "")
		}),
		situation.OfFlux("wait: past its progress deadline", "fail RolloutIncomplete @2s", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			w, _ := waitingFor(c, "")
			w.GaveUp = "timed out progressing"
		}),
		situation.OfFlux("wait: a Job runs, and has retried", "unknown JobRunning", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 0)
			waitingFor(c, model.KindJob.Name)
		}),
		situation.OfFlux("wait: a Job has failed", "fail JobFailed @2s", func(c *situation.Cluster) {
			w, pod := waitingFor(c, model.KindJob.Name)
			w.GaveUp, pod.Finished = "BackoffLimitExceeded", true
		}),
		situation.OfFlux("wait: a pod has failed", "fail PodFailed @2s", func(c *situation.Cluster) {
			w, _ := waitingFor(c, model.KindPod.Name)
			w.GaveUp = "Evicted"
		}),
		situation.OfFlux("wait: a custom resource is not Ready", "fail ObjectNotReady", func(c *situation.Cluster) { waitingForWidget(c, model.InProgress, 0) }),
		situation.OfFlux("wait: of two kinds named Service, one is ready", "fail ObjectNotReady", func(c *situation.Cluster) {
			for group, progress := range map[string]model.Progress{"": model.Current, "serving.knative.dev": model.InProgress} {
				ref := model.Ref{Group: group, Kind: "Service", Namespace: "a", Name: "web"}
				answerQuery(c, model.Query{Kind: "Service." + group, Name: "web"}, model.Match{Subject: ref, Count: model.ReadOf(1, nil)})
				c.Objects.Others = append(c.Objects.Others, model.GenericObject{Ref: ref, Progress: progress})
			}
		}),
		situation.OfFlux("wait: a Kustomization has the cause that --managed gives it", "fail BuildFailed @2s", func(c *situation.Cluster) {
			infra := *situation.Managed(c.T).Fail("infra", "BuildFailed", `post build failed for 'settings': envsubst error: variable not set (strict mode): "REGION"`)
			answerQuery(c, model.Query{Kind: "ks", Name: infra.Name}, model.Match{Subject: infra.Ref, Count: model.ReadOf(1, nil)})
			c.Objects.Flux = []model.FluxObject{infra}
		}),
		situation.OfFlux("wait: it has stalled", "fail ObjectFailed @2s", func(c *situation.Cluster) { waitingForWidget(c, model.Stalled, 0) }),
		situation.OfFlux("wait: it is new, and has no status", "unknown StatusPending", func(c *situation.Cluster) { waitingForWidget(c, model.Unreported, 0) }),
		situation.OfFlux("wait: it never gets one", "pass ~NoStatus", func(c *situation.Cluster) { waitingForWidget(c, model.Unreported, time.Minute) }),
	})
}
