package rootsync

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// OtherRoots warns of a failing Kustomization that could be the root as well as the one that was judged.
var OtherRoots = verdict.Rule[*flux.Install]{
	ID: "other-roots", Check: cause.Sync,
	Reads: []access.Rule{access.ListRoots},
	Judge: check(func(e checker) {
		if e.OtherRoots.Err.Transient() {
			e.Unreadable(e.aboutSync(e.RunSubject), e.OtherRoots.Err)
		} else {
			e.Omit(e.OtherRoots.Err)
		}
		for _, other := range e.OtherRoots.Value {
			if other.Ready.Status != model.False || other.Suspended || e.Root.Value == nil {
				continue
			}
			f := e.About(other.Ref).WithCode(cause.SyncFailed, "%s: %s", other.Ref, other.Ready.Message).WithStatus(verdict.Warn)
			f.Title = "it fails, and nothing says whether it or " + e.Root.Value.Name + " is the root"
			e.Add(f.WithAdvice("Name the root with --sync, or judge them all with --managed."))
		}
	}),
}
