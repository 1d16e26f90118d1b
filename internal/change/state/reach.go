package state

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// touches reports whether an applier would do otherwise without the change, or may.
func (s *Step) touches(a *Applier) bool {
	base := s.Base.Appliers[a.Ref]
	switch {
	case base == nil || Differ(base.Built, a.Built) || s.SecretsDiffer(a):
		return true
	// The state that is applied holds nothing back, so it cannot show that a suspension is new.
	case s.Base != s.From && base.HeldBy != a.HeldBy:
		return true
	case a.Release != nil:
		return base.inputs != a.inputs || a.Release.Unpackaged != (base.Release != nil && base.Release.Unpackaged)
	case a.Result == nil || base.Result == nil:
		return a.Result != base.Result || base.inputs != a.inputs || len(s.FilesFor(a)) > 0
	case !slices.Equal(a.Result.Faults, base.Result.Faults):
		return true
	case !a.Builds():
		return len(s.FilesFor(a)) > 0 || (!a.Result.Complete && len(a.Result.Faults) == 0 && base.inputs != a.inputs)
	}
	return len(s.ChangedObjectFiles(a)) > 0
}

// ChangedObjectFiles returns the files of the objects that an applier builds otherwise than it would without the change.
func (s *Step) ChangedObjectFiles(a *Applier) []string {
	was := map[model.Ref]*build.Object{}
	if base := s.Base.Appliers[a.Ref]; a.Result == nil || (base != nil && base.Result == a.Result) {
		return nil
	} else if base != nil && base.Result != nil {
		for _, o := range base.Result.Objects {
			was[o.Ref] = o
		}
	}
	files := sets.New[string]()
	for _, o := range a.Result.Objects {
		if was[o.Ref] == nil || Differ(was[o.Ref], o) {
			files.Insert(o.File)
		}
		delete(was, o.Ref)
	}
	for _, o := range was {
		files.Insert(o.File)
	}
	return sets.List(files)
}

// ChangedFiles returns the names at which the change alters an applier's artifact.
func (s *Step) ChangedFiles(a *Applier) []string {
	base := s.Base.Appliers[a.Ref]
	if base == nil || base.Tree == nil || a.Tree == nil || base.Tree == a.Tree {
		return nil
	}
	changed, _ := s.changedFiles.Get([2]*source.Tree{base.Tree, a.Tree}, func() ([]string, error) { return source.Changed(base.Tree, a.Tree), nil })
	return changed
}

// FilesFor returns those of ChangedFiles that an applier which does not build may rest on.
func (s *Step) FilesFor(a *Applier) []string {
	from := s.From.Appliers[a.Ref]
	if !a.readKnown || (from != nil && errors.Is(from.Err, ErrDisagrees)) {
		return s.ChangedFiles(a)
	}
	return slices.DeleteFunc(slices.Clone(s.ChangedFiles(a)), func(name string) bool {
		e, err := a.Tree.Stat(name)
		return !slices.ContainsFunc(a.Paths, func(folder string) bool { return source.Within(folder, name) }) && (err != nil || !slices.Contains(a.Read, e.Origin))
	})
}

// mayCatchUp reports whether the change may free an applier that has yet to apply what is in Git.
func (s *Step) mayCatchUp(a *Applier) bool {
	from := s.From.Appliers[a.Ref]
	if a.Held() {
		return false
	}
	if parent := s.To.Parent(a.Ref); parent != nil && s.Reached.Has(parent.Ref) && (from == nil || Differ(from.Built, a.Built) || from.inputs != a.inputs) {
		return true
	}
	if a.Live == nil || a.Live.Ready.Status == model.True && from.Result == a.Result {
		return false
	}
	// Only of a dependency is it known what a Kustomization waits for. A release that has failed waits for a new spec.
	stuck := a.Live.Ready.Status != model.True && a.Live.Ready.Reason != model.ReasonDependencyNotReady && a.Release == nil && a.applied && from.Result != a.Result
	return stuck || slices.ContainsFunc(a.DependsOn, s.Reached.Has)
}

// Rebuilds reports whether an applier that is reached would build anything anew.
func (s *Step) Rebuilds(a *Applier) bool {
	from := s.From.Appliers[a.Ref]
	switch {
	case !s.Reached.Has(a.Ref) || a.Held():
		return false
	case from == nil || from.inputs != a.inputs:
		return true
	case a.Release != nil:
		return from.Release.behind
	}
	return a.Result != from.Result || len(s.FilesFor(a)) > 0
}

// Wanted returns the appliers that must be built to know the step, and are not.
func (s *Step) Wanted() sets.Set[model.Ref] {
	wanted := sets.New[model.Ref]()
	for ref, a := range s.To.Appliers {
		if from := s.From.Appliers[ref]; s.Rebuilds(a) && (a.AwaitsFetch() || (from != nil && from.AwaitsFetch())) {
			wanted.Insert(ref)
		}
	}
	for ref := range s.Removed {
		s.wantWhatGoesWith(ref, wanted, sets.New[model.Ref]())
	}
	for _, c := range s.Changes {
		if c.MovedFrom.Name != "" {
			s.wantWhatGoesWith(c.Ref, wanted, sets.New[model.Ref]())
		}
		// The other version of a CRD shows whether the two agree.
		for _, rival := range s.To.Owners[c.Ref] {
			if rival.Manifest == nil && rival.Is(KindCRD) {
				wanted.Insert(rival.By)
			}
		}
	}
	return wanted
}

// SecretsDiffer reports whether the change edits a Secret that an applier takes variables or values from.
func (s *Step) SecretsDiffer(a *Applier) bool {
	base := s.Base.Appliers[a.Ref]
	return base != nil && base.secrets != a.secrets
}

// AwaitsFetch reports whether an applier was not built only because it is not wanted.
func (a *Applier) AwaitsFetch() bool {
	return errors.Is(a.Err, ErrNotBuilt) || errors.Is(a.Err, source.ErrNoClone)
}

// wantWhatGoesWith is for an applier that may be deleted. What an uninstall keeps is in the release's manifest alone.
func (s *Step) wantWhatGoesWith(ref model.Ref, wanted, seen sets.Set[model.Ref]) {
	a := s.From.Appliers[ref]
	if a == nil || a.Suspended || seen.Has(ref) {
		return
	}
	if seen.Insert(ref); a.Release != nil || (a.AwaitsFetch() && a.Live == nil) {
		wanted.Insert(ref)
	}
	for _, o := range a.Objects {
		s.wantWhatGoesWith(o.Ref, wanted, seen)
	}
}
