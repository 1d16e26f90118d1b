package flux

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Instance requires that the Flux Operator has applied its FluxInstance.
var Instance = verdict.Rule[*Install]{
	ID: "instance", Check: cause.Components,
	Reads: []access.Rule{fluxapi.GetInstance},
	Judge: examine(exam.checkInstance),
}

func (e exam) checkInstance() {
	f := e.About(evidence.Ref{Kind: "FluxInstance", Namespace: e.Want.Namespace, Name: "flux"})
	if !e.Flux.Owners.OK {
		return
	}
	if e.Method != install.Operator {
		// The labels would have shown an operator's install, so a denial hides nothing.
		if e.Instance.Err.Transient() {
			e.Unreadable(f, e.Instance.Err)
		}
		return
	}
	if e.Unreadable(f, e.Instance.Err) {
		return
	}
	for _, operator := range install.Named(e.Controllers, profile.Operator) {
		f.DependsOn = append(f.DependsOn, group(operator))
	}
	f = f.Kubectl(e.Want.Namespace, "describe", "fluxinstance", "flux")
	switch instance := e.Instance.Value; {
	case instance == nil:
		e.Add(f.Has(cause.InstanceNotReady, "the operator installed the controllers, but the FluxInstance is gone"))
	case instance.Disabled:
		e.Add(f.Has(cause.SyncSuspended, "the operator is told not to reconcile %s, so it applies no upgrade and repairs nothing", instance.Ref).
			Kubectl(instance.Namespace, "annotate", "fluxinstance/"+instance.Name, "fluxcd.controlplane.io/reconcile=enabled", "--overwrite"))
	case !instance.Ready.Current:
		e.Add(f.Has(cause.InstanceNotReady, "the operator has not reconciled the present spec"))
	case instance.Ready.Status == snapshot.False:
		e.Add(f.Has(cause.InstanceNotReady, "%s: %s", instance.Ready.Reason, instance.Ready.Message).SettlingIf(instance.Stalled, verdict.Quickly))
	case instance.Ready.Status != snapshot.True:
		e.Add(f.Has(cause.SyncPending, "the operator is reconciling: %s", instance.Ready.Message))
	default:
		e.Add(f.Holds("Ready at %s", instance.Applied))
	}
}

// InstanceVersion holds the controllers to the release that the operator says it applied.
var InstanceVersion = verdict.Rule[*Install]{
	ID: "instance-version", Check: cause.Version,
	Reads: append([]access.Rule{fluxapi.GetInstance}, workload.PodReads...),
	Judge: examine(exam.checkInstanceVersion),
}

func (e exam) checkInstanceVersion() {
	instance := e.Instance.Value
	if instance == nil {
		return
	}
	applied := profile.ParseVersion(instance.Applied)
	for _, c := range e.Core {
		tag := instance.Tags[c.Profile.Name]
		test := func(image string) match {
			if tag != "" && !instance.PatchesImages {
				return matchImage(profile.Image{Tag: tag}, profile.ParseImage(image))
			}
			if minors := e.minorsOf(c, image); applied != nil && len(minors) > 0 && !slices.ContainsFunc(minors, profile.MinorOf(applied).Equal) {
				return differs
			}
			return matches
		}
		if image, result := firstOff(c, test); result == differs {
			f := e.aboutRelease(c).Has(cause.VersionMismatch, "%s runs %s, but the FluxInstance says that it applied %s", c.Name, tagOf(image), instance.Applied)
			f.DependsOn, f.Advice = []verdict.Group{verdict.Group(instance.Ref), group(c)}, "Find what changed the image after the operator applied it."
			e.Add(f)
		}
	}
}
