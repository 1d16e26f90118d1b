package watch

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// These go from a reading through the real rules to the verdicts on a commit of the root's source, and on any other revision.
func TestWhoseAFaultIs(t *testing.T) {
	claim, other := model.KindClaim.Ref("apps", "ledger"), model.Revision{Of: sourceNamed("other"), Name: "y", Commit: "y"}
	edit := func(c *situation.Cluster, edited model.Ref) {
		c.Merge(model.ObjectChange{Action: model.Update, Subject: edited})
		c.Change.Built = []model.Ref{situation.AppsLayer}
	}
	editSettings := func(c *situation.Cluster) { edit(c, model.Ref{Kind: "ConfigMap", Namespace: "apps", Name: "unused"}) }
	for name, test := range map[string]struct {
		bend   func(*situation.Cluster)
		beside []model.Revision
		want   string
	}{
		"the change breaks what it edits": {want: "fail: fail", bend: func(c *situation.Cluster) {
			edit(c, situation.WebApp)
			c.CrashApp("web")
		}},
		"another repository changes too": {beside: []model.Revision{other}, want: "fail: fail inconclusive", bend: func(c *situation.Cluster) {
			edit(c, situation.WebApp)
			c.CrashApp("web")
		}},
		"something breaks that it does not reach": {want: "inconclusive: inconclusive", bend: func(c *situation.Cluster) {
			editSettings(c)
			c.CrashApp("web")
		}},
		"that happens as Flux is upgraded": {
			beside: []model.Revision{{Of: model.KindDeployment.Ref("flux-system", "helm-controller"), Name: "v2"}}, want: "fail: fail inconclusive",
			bend: func(c *situation.Cluster) {
				editSettings(c)
				c.CrashApp("web")
			},
		},
		"the files are not at hand": {want: "fail: fail", bend: func(c *situation.Cluster) {
			c.Push(situation.PushedRevision)
			c.CrashApp("web")
		}},
		"a claim goes with a release that it edits": {want: "fail: fail", bend: func(c *situation.Cluster) {
			edit(c, situation.CartRelease)
			c.Objects.Before.Objects = append(c.Objects.Before.Objects, model.BaselineObject{Ref: claim, Parent: situation.CartRelease, State: model.WasWorking})
		}},
		"it allows that": {want: "pass: pass", bend: func(c *situation.Cluster) {
			edit(c, situation.CartRelease)
			c.Change.Trailers = []string{"PersistentVolumeClaim/apps/*"}
			c.Objects.Before.Objects = append(c.Objects.Before.Objects, model.BaselineObject{Ref: claim, Parent: situation.CartRelease, State: model.WasWorking})
		}},
		"a claim goes, and the files are not at hand": {want: "inconclusive: inconclusive", bend: func(c *situation.Cluster) {
			c.Push(situation.PushedRevision)
			c.Objects.Before.Objects = append(c.Objects.Before.Objects, model.BaselineObject{Ref: claim, Parent: situation.AppsLayer, State: model.WasWorking})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := situation.Managed(t)
			c.TakeBaseline()
			test.bend(c)
			judged := c.Judge()
			j := NewJudgement(Run{}, &judged, true, func(verdict.Cause) (string, string) { return "", "" })

			commit := model.Revision{Of: c.Source.Value.Ref, Name: situation.PushedRevision, Commit: situation.PushedRevision}
			d := NewLedger(nil).decide(j, slices.Concat([]model.Revision{commit}, test.beside), nil)
			got := []string{d.Verdict + ":"}
			for _, r := range d.Revisions {
				got = append(got, r.Verdict)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %v, want %s; the faults are %+v", got, test.want, j.Faults)
			}
		})
	}
}
