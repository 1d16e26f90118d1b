package flux

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Requests asks the source and then the root to reconcile, and requires both answers.
var Requests = verdict.Rule[*Install]{
	ID: "requests", Check: cause.Sync,
	Reads: slices.Concat(syncReads, fluxapi.SyncWrites()),
	Judge: examine(exam.checkRequests),
}

type answers struct {
	sourceAnswered, rootAnswered bool
	// askedOf identifies the processes that the requests are for, and spent holds
	// the requests that went to earlier ones.
	askedOf string
	spent   snapshot.Requests
}

func (e exam) checkRequests() {
	memory := verdict.Memory[answers](e.Run)
	root, source := e.readableSync()
	// A suspended object acknowledges a request without acting on it.
	if root == nil || root.Suspended || source.Suspended {
		return
	}
	// An upgrade replaces the controllers that answered, and it is the new ones that must work.
	if leaders := e.ReconcilerOf(source, profile.SourceController).ID() + " " + e.ReconcilerOf(root, profile.KustomizeController).ID(); leaders != memory.askedOf {
		memory.askedOf, memory.spent, memory.sourceAnswered, memory.rootAnswered = leaders, e.Requests, false, false
	}
	if source.Kind != fluxapi.ExternalArtifact && !memory.sourceAnswered {
		if memory.sourceAnswered = e.answered(source, unspent(e.Requests.Source, memory.spent.Source), profile.SourceController); !memory.sourceAnswered {
			return
		}
	}
	memory.rootAnswered = memory.rootAnswered || e.answered(root, unspent(e.Requests.Root, memory.spent.Root), profile.KustomizeController)
}

func unspent(request, spent evidence.Read[string]) evidence.Read[string] {
	if request.OK && request.Value == spent.Value {
		return evidence.Read[string]{}
	}
	return request
}

func (e exam) answered(object *snapshot.SyncObject, request evidence.Read[string], controller string) bool {
	// A request that replaced ours is later than ours, so its answer is as good.
	if request.OK && object.Handled != "" && (object.Handled == request.Value || object.Handled == object.Requested) {
		return true
	}
	f, r := e.aboutSync(object.Ref), e.ReconcilerOf(object, controller)
	if r.Leader != nil && !request.OK && !request.Err.Has(evidence.Forbidden, evidence.Refused) {
		e.Nudge(object.Ref)
	}
	if e.Unreadable(f, request.Err) {
		return false
	}
	// The answer may bring a fix.
	e.AwaitChange()
	f = pending(f, r, "%s has not yet answered the request to reconcile %s", controller, object.Ref)
	if r.Leader != nil {
		f = f.WithEvidence("the workers of " + r.Leader.Pod.Name + " may be busy").Run(workload.LogsCommand(r.Leader.Pod, r.Leader.Container, false)...)
	}
	f.Advice = "Wait longer, or raise the controller's --concurrent."
	e.Add(f)
	return false
}
