package check

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

func (j *judge) checkRevision(root *snapshot.SyncObject) {
	wanted, err := profile.ParseRevision(j.want.Revision)
	if err != nil {
		return
	}
	applied := []string{root.Revision}
	if root.CheckingHealth || root.Ready.Reason == reasonHealthCheckFailed {
		applied = append(applied, root.Attempted)
	}
	if source := j.s.Source.Value; source != nil && slices.Contains(applied, source.Revision) {
		applied = append(applied, source.OriginRevision)
	}
	applied = append(applied, root.OriginRevision)
	// A later commit may have overtaken it.
	for _, entry := range root.History {
		if entry.Status == reasonSucceeded || entry.Status == reasonHealthCheckFailed {
			applied = append(applied, entry.Revision, entry.OriginRevision)
		}
	}
	if j.state.sync.revisionSeen = j.state.sync.revisionSeen || slices.ContainsFunc(applied, wanted.Matches); j.state.sync.revisionSeen {
		return
	}
	f := Finding{Check: cause.Sync, Subject: root.String(), domain: "revision", explainedBy: append([]string{cause.Sync}, j.stoppedSyncControllers()...)}
	j.add(f.has(cause.RevisionMismatch, "%s has applied %s, not %s", root.Ref, cmp.Or(root.Revision, "nothing"), j.want.Revision).
		run(reconcileCommand(root)...))
}

// checkRequests asks the source and then the root to reconcile, and requires both answers.
func (j *judge) checkRequests(root, source *snapshot.SyncObject) {
	// A suspended object acknowledges a request without acting on it.
	if !j.want.Reconcile || root.Suspended || source.Suspended {
		return
	}
	memory := &j.state.sync
	// An upgrade replaces the controllers that answered, and it is the new ones that must work.
	if leaders := j.reconcilerOf(source, profile.SourceController).id() + " " + j.reconcilerOf(root, profile.KustomizeController).id(); leaders != memory.askedOf {
		memory.askedOf, memory.spent, memory.sourceAnswered, memory.rootAnswered = leaders, j.s.Requests, false, false
	}
	if access.SyncKinds[source.Kind].Patch.Verb != "" && !memory.sourceAnswered {
		if memory.sourceAnswered = j.answered(source, unspent(j.s.Requests.Source, memory.spent.Source), profile.SourceController); !memory.sourceAnswered {
			return
		}
	}
	memory.rootAnswered = memory.rootAnswered || j.answered(root, unspent(j.s.Requests.Root, memory.spent.Root), profile.KustomizeController)
}

func unspent(request, spent evidence.Read[string]) evidence.Read[string] {
	if request.OK && request.Value == spent.Value {
		return evidence.Read[string]{}
	}
	return request
}

func (j *judge) answered(object *snapshot.SyncObject, request evidence.Read[string], controller string) bool {
	// A request that replaced ours is later than ours, so its answer is as good.
	if request.OK && object.Handled != "" && (object.Handled == request.Value || object.Handled == object.Requested) {
		return true
	}
	f, r := Finding{Check: cause.Sync, Subject: object.String(), domain: cause.Sync}, j.reconcilerOf(object, controller)
	if r.leader != nil && !request.OK && !request.Err.Is(evidence.Forbidden) {
		j.out.Reconcile = &object.Ref
	}
	if j.unreadable(f, request.Err) {
		return false
	}
	f = pending(f, r, "%s has not yet answered the request to reconcile %s", controller, object.Ref)
	if r.leader != nil {
		f = f.withEvidence("the workers of " + r.leader.Pod.Name + " may be busy").run(logsCommand(r.leader.Pod, r.leader.Container, false)...)
	}
	f.Advice = "Wait longer, or raise the controller's --concurrent."
	j.add(f)
	return false
}
