package rootsync

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Requests asks the source and then the root to reconcile, and requires both answers.
var Requests = verdict.Rule[*flux.Install]{
	ID: "requests", Check: cause.Sync,
	Reads: slices.Concat(syncReads, access.PatchSync),
	Judge: check(checker.checkRequests),
}

type answers struct {
	sourceAnswered, rootAnswered bool
	// askedOf identifies the processes that the requests are for, and spent holds
	// the requests that went to earlier ones.
	askedOf string
	spent   model.Requests
}

func (e checker) checkRequests() {
	memory := verdict.Memory[answers](e.Run)
	root, source := e.readableSync()
	// A suspended object acknowledges a request without acting on it.
	if root == nil || root.Suspended || source.Suspended {
		return
	}
	// An upgrade replaces the controllers that answered, and it is the new ones that must work.
	if leaders := e.Cluster.Reconcilers.Of(source).ID() + " " + e.Cluster.Reconcilers.Of(root).ID(); leaders != memory.askedOf {
		memory.askedOf, memory.spent, memory.sourceAnswered, memory.rootAnswered = leaders, e.Requests, false, false
	}
	if !source.Is(model.KindExternalArtifact) && !memory.sourceAnswered {
		if memory.sourceAnswered = e.answered(source, unspent(e.Requests.Source, memory.spent.Source), profile.SourceController); !memory.sourceAnswered {
			return
		}
	}
	memory.rootAnswered = memory.rootAnswered || e.answered(root, unspent(e.Requests.Root, memory.spent.Root), profile.KustomizeController)
}

func unspent(request, spent model.Read[string]) model.Read[string] {
	if request.OK && request.Value == spent.Value {
		return model.Read[string]{}
	}
	return request
}

func (e checker) answered(object *model.FluxObject, request model.Read[string], controller string) bool {
	// A request that replaced ours is later than ours, so its answer is as good.
	if request.OK && object.Handled != "" && (object.Handled == request.Value || object.Handled == object.Requested) {
		return true
	}
	f, r := e.aboutSync(object.Ref), e.Cluster.Reconcilers.Of(object)
	if r.Leader != nil && !request.OK && !request.Err.Has(model.Forbidden, model.Refused) {
		e.RequestReconcile(object.Ref)
	}
	if e.Unreadable(f, request.Err) {
		return false
	}
	// The answer may bring a fix.
	e.AwaitChange()
	f = f.DependingOn(verdict.Group(r.Deployment)).WithCode(cause.SyncPending, "%s has not yet answered the request to reconcile %s", controller, object.Ref)
	if r.Leader != nil {
		f = f.WithEvidence("the workers of " + r.Leader.Pod.Name + " may be busy").WithCommand(health.LogsCommand(r.Leader.Pod, r.Leader.Container, false)...)
	}
	f.Advice = "Wait longer, or raise the controller's --concurrent."
	e.Add(f)
	return false
}
