package upgrade

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Kubernetes requires that Flux, and each add-on that has a profile, can run on the next Kubernetes.
var Kubernetes = verdict.Rule[*managed.Set]{
	ID: "upgrade-kubernetes", Check: cause.Version,
	Reads: append([]access.Rule{access.ListStatefulSets, access.ListDaemonSets}, access.ListPodsAndOwners...),
	Judge: check(checker.checkKubernetes),
}

func (e checker) checkKubernetes() {
	name := e.Want.Upgrade.Kubernetes
	f := e.About(model.Ref{Kind: "Kubernetes", Name: name})
	if e.kubernetes == nil || e.Unreadable(f, e.Kubernetes.Err) {
		return
	}
	if newest := profile.NewestKubernetes(); profile.MinorOf(e.kubernetes).GreaterThan(newest) {
		e.Add(f.WithCode(cause.ExpectationUnverifiable, "what Kubernetes removes after %s is not known", profile.Minor(newest)).WithAdvice("Update this plugin."))
	}
	if e.target == nil {
		e.Add(f.WithCode(cause.NotChecked, "the version of Flux is not known, so nor is which Kubernetes it supports"))
	} else {
		e.Add(e.judgeSupport(e.About(release(e.target)), name))
	}
	e.Unreadable(f, e.Addons.Err)
	for _, c := range e.Controllers {
		if c.Profile.Role != profile.RoleFlux {
			e.Add(e.judgeAddon(c, name))
		}
	}
}

func (e checker) judgeAddon(c *install.Controller, kubernetes string) verdict.Finding {
	f, traits, tag := e.About(c.Ref()), c.Traits(), profile.ParseImage(c.Spec.Image).Tag
	f.Group = verdict.Topic("the next Kubernetes for " + c.Ref().String())
	floor := profile.ParseKubernetes(traits.KubernetesMin)
	switch {
	case c.Version == nil:
		return f.WithCode(cause.NotChecked, "%s runs %s, whose version is not known", c.Name, c.Spec.Image)
	case traits.BrokenBy(e.kubernetes):
		f = f.WithCode(cause.KubernetesIncompatible, "%s %s needs an API that Kubernetes %s removes", c.Name, tag, traits.KubernetesBelow)
		f.Title = "it would not start on Kubernetes " + kubernetes
		if cure := c.Profile.FirstToRunOn(e.kubernetes); cure != nil {
			f.Advice = "Upgrade it to " + profile.Tag(cure) + " or later first."
		}
		return f
	case floor != nil && e.kubernetes.LessThan(profile.MinorOf(floor)):
		return f.WithCode(cause.KubernetesUnsupported, "%s %s asks for Kubernetes %s or later", c.Name, tag, traits.KubernetesMin)
	default:
		return f.Pass("%s is not known to need an API that Kubernetes %s lacks", tag, kubernetes)
	}
}
