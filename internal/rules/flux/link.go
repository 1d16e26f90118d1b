package flux

import (
	"fmt"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const shardLabel = "sharding.fluxcd.io/key"

// IsRoot reports whether an object is the root or its source, which have rules of their own.
func (in *Install) IsRoot(ref model.Ref) bool {
	root := in.Root.Value
	return root != nil && (ref == root.Ref || ref == root.Source)
}

// Link lets the faults of the install account for an assessment of an object in a store.
func (in *Install) Link(f verdict.Finding, store *model.Store) verdict.Finding {
	switch f.Code {
	case cause.NotWatched:
		controller := model.KindOf(f.Subject).Controller
		f = f.DependingOn(in.missingShards(controller)...)
		if key := store.Flux(f.Subject).Labels[shardLabel]; key != "" && len(install.Named(in.Core, controller)) > 0 {
			f = f.WithTitle("its shard does not run").WithAdvice(fmt.Sprintf("Run a %s for the shard %s, or take the label %s off the object.", controller, key, shardLabel))
		}
	case cause.ObjectMissing:
		f = f.DependingOn(in.LackingAPIs(profile.SourceController)...)
	}
	for _, blocker := range f.DependsOn {
		if o := store.Flux(model.Ref(blocker)); in.IsRoot(model.Ref(blocker)) && (o == nil || o.Ready.Status != model.True) {
			f = f.DependingOn(SyncGroup)
		}
		// A webhook's Service is most often named like its workload.
		for _, w := range in.Webhooks.Value {
			if blocker == health.WebhookGroup(w.Name) {
				f = f.DependingOn(verdict.Group(model.KindDeployment.Ref(w.Service.Namespace, w.Service.Name)))
			}
		}
	}
	return f
}

// IsGit reports whether a write came from Git.
func IsGit(w model.Writer) bool { return w.Manager == profile.KustomizeController }

// ReconcileCommand has Flux fetch and apply a Kustomization now.
func ReconcileCommand(k *model.FluxObject) []string {
	return []string{"flux", "-n", k.Namespace, "reconcile", "kustomization", k.Name, "--with-source"}
}
