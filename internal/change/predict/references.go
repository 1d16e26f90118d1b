package predict

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkReferences finds what an object needs in order to work, and nothing provides. Unless all is set, it keeps to what the change alters.
func (c *checker) checkReferences(ctx context.Context, o *state.Object, all bool) {
	var seen []state.Reference
	for _, r := range c.To.References(ctx, o) {
		repeated := slices.ContainsFunc(seen, func(other state.Reference) bool {
			return other.Ref == r.Ref && other.Key == r.Key && other.Port == r.Port && other.SubPath == r.SubPath
		})
		switch {
		case r.Use == state.Selects:
			c.checkSelector(ctx, o, r)
		// Flux's own references are checked by its builds and its graph.
		case r.Optional || repeated || model.KindOf(r.Ref).IsFlux() || !slices.Contains([]state.Use{state.Needs, state.ReadsAtStart, state.SendsTo, state.Awaits, state.Scales}, r.Use):
		case all || c.Alters(r.Ref):
			seen = append(seen, r)
		}
	}
	state.Each(seen, func(r state.Reference) { c.checkReference(ctx, o, r) })
}

func (c *checker) checkReference(ctx context.Context, o *state.Object, r state.Reference) {
	found, err := c.To.Find(ctx, r.Ref)
	late := c.comesAfterHook(o, r.Ref)
	if late {
		found, err = c.From.Find(ctx, r.Ref)
		// Helm would not take over an object that is not the release's own.
		if before := c.From.Appliers[o.By]; err == state.ErrNotAsked && c.From.Objects[r.Ref] == nil && (before == nil || before.Builds()) {
			err = nil
		}
	}
	if err == state.ErrNotAsked && r.Is(state.KindSecret) && c.To.Objects[r.Ref] == nil && c.isNew(ctx, o, r) {
		c.skip("whether the Secrets exist that are referred to and not in Git")
	}
	if !c.optional("whether each "+r.Kind+" that is referred to exists", err) {
		return
	}
	code, title := cause.PodConfigMissing, "it needs something that would not be there"
	switch {
	case r.Is(state.KindAccount):
		code = cause.PodCreationRefused
	case r.Use == state.SendsTo:
		code, title = cause.ObjectMissing, "its traffic would lead nowhere"
	case r.Use == state.Awaits:
		code, title = cause.ObjectMissing, "its health check would never pass"
	case r.Use == state.Scales:
		code, title = cause.ObjectMissing, "it would scale nothing"
	}
	var f model.Prediction
	switch {
	case found == nil && (r.SubPath || (r.Is(model.KindClaim) && c.isOfTemplate(ctx, r.Ref))):
		return
	case found == nil:
		f = c.fault(code, o.Ref, "%s needs %s, which would not exist", o.Ref, r.Ref)
	case r.Key != "" && lacksKey(found, r.Key):
		f = c.fault(code, o.Ref, "%s needs the key %s, which %s would not have", o.Ref, r.Key, r.Ref)
	case r.Is(model.KindService) && lacksPort(found, r.Port):
		f = c.fault(code, o.Ref, "%s needs the port %s, which %s would not have", o.Ref, r.Port.String(), r.Ref)
	default:
		return
	}
	f.Title, f.Advice, f.Harmless = title, "Add it, or correct its name.", state.IsIdle(o.Object) || (r.Use == state.Scales && c.isRetired(r.Ref))
	if r.SubPath {
		// Some charts mount files that they render only for a feature.
		f.Evidence, f.Harmless = []string{"the kubelet would mount an empty folder in place of that file"}, f.Harmless || !c.hadFile(ctx, o, r.Key)
	}
	// The pods of a workload that is left alone run on, until the first of them restarts.
	// A CronJob's next pod may be hours away.
	f.Silent = r.Use == state.Scales || o.Is(model.KindCronJob) ||
		(code != cause.ObjectMissing && c.Change(o.Ref) == nil && c.Alters(r.Ref) && !o.Is(model.KindJob) && !o.Hook)
	if late {
		f.Evidence, f.Advice = []string{"Helm runs this hook before it applies " + r.Ref.String()}, "Make that a hook with a lower weight, or run this one after the release."
	} else if found == nil || !r.Is(model.KindService) {
		f = c.unlessProvided(f, r.Ref, model.Ref{})
	}
	c.predict(f)
}

// hadFile reports whether a workload mounted a key by subPath before the change, and that was there.
func (c *checker) hadFile(ctx context.Context, o *state.Object, key string) bool {
	before := c.From.Objects[o.Ref]
	return before != nil && slices.ContainsFunc(c.From.References(ctx, before), func(was state.Reference) bool {
		if !was.SubPath || was.Key != key {
			return false
		}
		found, _ := c.From.Find(ctx, was.Ref)
		return found != nil && slices.Contains(state.Keys(found.Manifest), key)
	})
}

// isRetired reports whether a workload goes, and its applier brings none in its place.
func (c *checker) isRetired(workload model.Ref) bool {
	r := c.Removed[workload]
	return r != nil && !slices.ContainsFunc(c.Changes, func(change *state.Change) bool {
		_, runsPods := state.TemplatePath(change.Ref)
		return runsPods && change.By == r.By && change.Before == nil && !change.Hook
	})
}

// comesAfterHook reports whether Helm waits for a hook's pods before it applies what they refer to.
func (c *checker) comesAfterHook(hook *state.Object, ref model.Ref) bool {
	a, needed := c.To.Appliers[hook.By], c.To.Objects[ref]
	return needed != nil && needed.By == hook.By && (hook.Is(model.KindJob) || hook.Is(model.KindPod)) && a.RunsFirst(hook) &&
		!slices.ContainsFunc(a.Objects, func(o *state.Object) bool { return o.Ref == ref && o.Hook })
}

// isNew reports whether the change brings a reference.
func (c *checker) isNew(ctx context.Context, o *state.Object, r state.Reference) bool {
	before := c.From.Objects[o.Ref]
	return before == nil || !slices.ContainsFunc(c.From.References(ctx, before), func(was state.Reference) bool { return was.Ref == r.Ref })
}

// lacksKey is false where the keys themselves are hidden, as in an encrypted env file.
func lacksKey(o *build.Object, key string) bool {
	hidden := slices.ContainsFunc(state.Guessed(o), func(path field.Path) bool {
		return len(path) == 1 || (len(path) == 2 && state.Placeholder.MatchString(path[1].Key))
	})
	// A Secret with no keys, or one that asks for a generator, a replicator or a token, is there for a controller to fill.
	keys := state.Keys(o.Manifest)
	filledLater := o.Ref.Is(state.KindSecret) && (len(keys) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(o.Manifest.GetAnnotations())), func(name string) bool {
		return strings.Contains(name, "generat") || strings.Contains(name, "replicat") || strings.Contains(name, "reflect") || name == corev1.ServiceAccountNameKey
	}))
	return !hidden && !filledLater && !slices.Contains(keys, key)
}

func lacksPort(service *build.Object, port intstr.IntOrString) bool {
	spec := state.Known[corev1.ServiceSpec](service, "spec")
	if spec == nil || port == (intstr.IntOrString{}) || spec.Type == corev1.ServiceTypeExternalName || !service.Knows(field.NewPath("spec", "ports")) {
		return false
	}
	return !slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return isPort(port, p) })
}
