package predict

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// subject is an object under check.
type subject struct {
	*state.Object
	applier *state.Applier
	// before is nil for an object that is new, or is installed afresh.
	before *state.Object
	// live is nil if there is none, or if liveKnown says that it was not read.
	live      *unstructured.Unstructured
	liveKnown bool
}

// checkObjects looks in full at what is applied anew, and at the rest for what the change takes away from it.
func (c *checker) checkObjects(ctx context.Context) {
	applied, others := c.pickObjects()
	c.run([]func(){
		func() { state.Each(applied, func(o *state.Object) { c.checkApplied(ctx, o) }) },
		func() {
			for _, r := range c.referrers(ctx) {
				if o := c.To.Objects[r.Ref]; o != nil {
					others[o.Ref] = o
				}
			}
			for _, o := range applied {
				delete(others, o.Ref)
			}
			state.Each(state.Sorted(others), func(o *state.Object) { c.checkUnchanged(ctx, o) })
		},
	})
}

func (c *checker) pickObjects() (applied []*state.Object, others map[model.Ref]*state.Object) {
	others = map[model.Ref]*state.Object{}
	for _, a := range state.Sorted(c.To.Appliers) {
		// An upgrade sends all of a release, and the cluster may have drifted from what it sent last.
		upgrades := a.Release != nil && a.Builds() && c.Rebuilds(a)
		for _, o := range a.Objects {
			change := c.Change(o.Ref)
			switch {
			case a.Remote && c.Rebuilds(a):
				c.skip("what %s applies, as that goes to another cluster", a.Ref)
			case a.Remote || !c.looksAt(o.Ref):
			case o.Manifest != nil && (upgrades || (change != nil && change.By == a.Ref) || (c.subjects != nil && a.Release == nil)):
				applied = append(applied, o)
			case c.subjects != nil || (o.Manifest != nil && c.Alters(state.KindNamespace.Ref("", o.Namespace))):
				others[o.Ref] = o
			}
		}
	}
	return applied, others
}

// referrers returns what refers to an object that the change alters in more than its metadata, and what selects the pods of a new one.
func (c *checker) referrers(ctx context.Context) (all []state.Referrer) {
	if c.subjects != nil {
		return nil
	}
	state.Each(c.Altered(), func(ref model.Ref) {
		if change := c.Change(ref); change != nil && !ref.Is(state.KindCRD) && ((change.Before == nil && state.Template(change.Object.Object) == nil) || change.IsOfMetadata()) {
			return
		}
		found, unread := c.Referrers(ctx, ref)
		for _, err := range unread {
			c.optional("what refers to the objects that change", err)
		}
		c.note(func(*Outcome) { all = append(all, found...) })
	})
	return all
}

func (c *checker) checkApplied(ctx context.Context, o *state.Object) {
	s := &subject{Object: o, applier: c.To.Appliers[o.By], before: c.From.Objects[o.Ref]}
	if c.Change(o.Ref) != nil {
		c.noteUnknown(o)
	}
	if state.HasUnknownName(o.Ref) {
		return
	}
	if c.isDeletedFirst(ctx, o.Ref) {
		s.before, s.liveKnown = nil, true
		c.setAction(o.Ref, model.Replace)
	} else if c.readLive(ctx, s); s.liveKnown && !o.Hook {
		c.setAction(o.Ref, actionOn(s))
	}
	if mark := s.applier.Skips(o, s.live); mark != "" {
		c.setAction(o.Ref, "")
		c.skip("%s, which Flux leaves alone because of %s", o.Ref, mark)
		return
	}
	checks := []func(){func() { c.checkReferences(ctx, o, true) }, func() { c.checkClasses(ctx, s) }, func() { c.checkProbes(o) }}
	if c.checkAPI(ctx, o) && c.checkNamespace(ctx, o) {
		checks = append(checks, func() { c.checkApply(ctx, s) }, func() { c.checkPods(ctx, o) })
	}
	c.run(checks)
}

func (c *checker) readLive(ctx context.Context, s *subject) {
	if s.Is(state.KindSecret) {
		return
	}
	if o := c.To.Flux[s.Ref]; o != nil && o.Live != nil {
		s.live, s.liveKnown = o.Live.Built.Manifest, true
		return
	}
	live, err := c.Cluster.Get(ctx, s.Ref)
	s.live, s.liveKnown = live, c.optional("what changes against the live objects", err)
}

// actionOn goes by the live object, as Git may not have been its only writer.
func actionOn(s *subject) model.Action {
	switch {
	case s.live == nil:
		return model.Create
	case s.before != nil && s.before.Manifest == nil && covers(s.live.Object, state.WithoutGuesses(s.Object.Object).Object):
		// There is no earlier build to compare with, and the cluster has all that this one asks for.
		return ""
	default:
		return model.Update
	}
}

func (c *checker) setAction(ref model.Ref, action model.Action) {
	c.note(func(o *Outcome) { o.Actions[ref] = action })
}

// noteUnknown names the fields of a changed object that hold a stand-in.
func (c *checker) noteUnknown(o *state.Object) {
	var paths []string
	for _, path := range o.Unknown {
		paths = append(paths, path.String())
	}
	switch {
	case o.Is(state.KindSecret):
		c.skip("what the API server makes of Secrets, which are never read or sent")
	case o.Is(model.KindResourceSet):
		c.skip("what %s applies", o.Ref)
	case len(paths) > 0:
		c.skip("%s of %s, which only a Secret or a key would show", few(paths), o.Ref)
	}
}

func (c *checker) checkUnchanged(ctx context.Context, o *state.Object) {
	if o.Manifest == nil {
		// Only an inventory names it, so the cluster has to show what it refers to.
		if live, err := c.To.Find(ctx, o.Ref); c.optional("what refers to the objects that change", err) && live != nil {
			c.checkReferences(ctx, &state.Object{Ref: o.Ref, Object: live, By: o.By}, c.subjects != nil)
		}
		return
	}
	if o.Hook || c.To.Appliers[o.By].Skips(o, o.Manifest) != "" {
		return
	}
	if c.checkAPI(ctx, o) && c.checkNamespace(ctx, o) {
		s := &subject{Object: o, applier: c.To.Appliers[o.By], before: c.From.Objects[o.Ref]}
		if c.subjects != nil {
			// A release is sent only when it is upgraded, but what its schema says of it is so already.
			c.readLive(ctx, s)
			c.checkProbes(o)
			conformance := c.conform(ctx, s)
			c.warnOfDropped(s, conformance)
			c.refuseBySchema(s, conformance)
		} else if c.changedCRD(o) != nil {
			c.checkSchema(ctx, s)
		}
		if c.subjects != nil || c.Alters(state.KindNamespace.Ref("", o.Namespace)) {
			c.checkPods(ctx, o)
		}
	}
	c.checkReferences(ctx, o, c.subjects != nil)
}

// refused starts the fault of an object that stops its applier.
func (c *checker) refused(o *state.Object, format string, args ...any) model.Prediction {
	f := c.fault(cause.ApplyFailed, o.Ref, "%s: "+format, append([]any{o.Ref}, args...)...)
	f.Origin, f.Title = o.File, "the API server would refuse it"
	return c.stopping(f, o.By)
}

// checkNamespace reports whether the object has a namespace to go to.
func (c *checker) checkNamespace(ctx context.Context, o *state.Object) bool {
	ref := state.KindNamespace.Ref("", o.Namespace)
	if o.Namespace == "" || c.To.Appliers[o.By].CreatesNamespace(o.Namespace) {
		return true
	}
	namespace, err := c.To.Find(ctx, ref)
	if !c.optional("whether each Namespace exists", err) {
		return true
	}
	f := c.refused(o, "the namespace %s would not exist", o.Namespace)
	f.Advice = "Add the Namespace, or correct its name."
	for _, a := range c.To.Appliers {
		if namespace == nil && c.Removed[ref] == nil && a.CreatesNamespace(o.Namespace) && !c.WaitsFor(a.Ref, o.By) {
			return true
		}
	}
	if namespace != nil {
		late := c.Change(ref)
		if late == nil || late.Before != nil || c.ArrivesBefore(late.Object, o) {
			return true
		}
		if live, err := c.Cluster.Get(ctx, ref); live != nil || err != nil {
			return true
		}
		f = tooLate(f, late, o)
	}
	c.predict(c.unlessProvided(f, ref, o.By))
	return false
}

// tooLate adds to a fault that what would mend it cannot arrive first.
func tooLate(f model.Prediction, late *state.Change, o *state.Object) model.Prediction {
	if late.By == o.By {
		f.Evidence = append(f.Evidence, late.Ref.String()+" changes too, but "+o.By.String()+" tries this object before that is in force")
	} else {
		f.Evidence = append(f.Evidence, late.Ref.String()+" comes with "+late.By.String()+", which waits for "+o.By.String())
	}
	f.Advice = "Merge that first, or move this object to a Kustomization with a dependsOn on the one that brings it."
	return f
}
