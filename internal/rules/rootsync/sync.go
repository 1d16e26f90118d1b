package rootsync

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Sync requires that the controllers which run now have fetched the root source and applied it.
var Sync = verdict.Rule[*flux.Install]{
	ID: "sync", Check: cause.Sync, Stage: verdict.Explain,
	Reads: syncReads,
	Judge: check(checker.checkRootSync),
}

func (e checker) checkRootSync() {
	ref, implied := install.Root(e.Want, e.Core, e.Instance.Value)
	whole := e.aboutSync(ref)
	w := &e.Flux
	if e.Unreadable(whole, w.Owners.Err, e.Root.Err) {
		return
	}
	root := e.Root.Value
	if len(e.Core) == 0 {
		whole.Status, whole.Message = verdict.Skipped, "there is no Flux to sync"
		e.Add(whole)
		return
	}
	if root == nil {
		e.Add(e.noRoot(whole, ref, implied))
		return
	}

	// A suspended object answers no request, whatever change is on its way.
	if source := e.Source.Value; e.Want.Reconcile && (root.Suspended || (source != nil && source.Suspended)) {
		e.BlocksDelivery(flux.SyncGroup)
	}
	if e.Unreadable(whole, e.Source.Err, w.ReplicaSets.Err, w.Pods.Err) {
		if root.Suspended {
			e.Add(suspended(whole, root))
		}
		return
	}
	if !e.Want.Skips(cause.Lease) && e.Unreadable(whole, w.Leases.Err) {
		return
	}

	source := e.Source.Value
	if source == nil {
		missing := e.aboutSync(root.Source).DependingOn(e.LackingAPIs(profile.SourceController)...)
		e.Add(missing.WithCode(cause.SyncMissing, "%s, the source of %s, does not exist", root.Source, root.Name).
			WithKubectl(root.Source.Namespace, "get", strings.ToLower(root.Source.Kind)))
		return
	}
	a := health.NewAssessor(e.Cluster, e.Run)
	a.Store = model.NewStore(nil, &model.Objects{Flux: []model.FluxObject{*root, *source}}, model.NoNamespace)
	a.UpToDate = func(model.Ref) bool { return !e.AwaitsChange() }
	for _, o := range a.Store.All {
		f := e.Link(a.Assess(o)[0], a.Store)
		f.Group = flux.SyncGroup
		if o.Ref == root.Ref {
			f = e.asRoot(f, root, source)
		}
		e.Add(asSync(f, o.Flux))
	}
}

func (e checker) noRoot(f verdict.Finding, ref model.Ref, implied bool) verdict.Finding {
	f = f.WithCommand("kubectl", "get", "kustomizations.kustomize.toolkit.fluxcd.io", "--all-namespaces")
	if !implied {
		return f.WithCode(cause.NoSync, "%s does not exist, and nothing names another root", ref)
	}
	f.DependsOn = e.LackingAPIs(profile.KustomizeController)
	if instance := e.Instance.Value; instance != nil {
		f.DependsOn = append(f.DependsOn, verdict.Group(instance.Ref))
	}
	return f.WithCode(cause.SyncMissing, "%s does not exist", ref)
}

// syncCodes are those that the sync check has for some of the codes of any object.
var syncCodes = map[*verdict.Code]*verdict.Code{
	cause.ReconcilePending: cause.SyncPending, cause.NotWatched: cause.SyncUnwatched,
	cause.BuildFailed: cause.SyncFailed, cause.ApplyFailed: cause.SyncFailed, cause.APINotServed: cause.SyncFailed, cause.ReferenceDenied: cause.SyncFailed,
}

func asSync(f verdict.Finding, o *model.FluxObject) verdict.Finding {
	if o.Suspended && !o.Deleting {
		return suspended(f, o)
	}
	f.Code = cmp.Or(syncCodes[f.Code], f.Code)
	return f
}

func suspended(f verdict.Finding, o *model.FluxObject) verdict.Finding {
	return f.WithCode(cause.SyncSuspended, "%s has spec.suspend set", o.Ref).
		WithKubectl(o.Namespace, "patch", strings.ToLower(o.Kind)+"/"+o.Name, "--type=merge", "-p", `{"spec":{"suspend":false}}`)
}

var storedVersion = regexp.MustCompile(`CustomResourceDefinition\S*?([a-z]+\.[a-z.]+\.fluxcd\.io)\b.*storedVersions\[\d+\]: Invalid value: \\?"(\w+)`)

// asRoot adds what follows from the root's being the one that applies Flux itself.
func (e checker) asRoot(f verdict.Finding, root, source *model.FluxObject) verdict.Finding {
	stored, unknown := storedVersion.FindStringSubmatch(f.Message), health.UnknownKind.FindStringSubmatch(f.Message)
	switch {
	// The health of apps is not Flux's. It is for the rules on what Flux manages, if they run.
	case f.Code == cause.WorkloadUnhealthy || (f.Code == cause.ReconcilePending && e.checksHealthSlowly(root, source)):
		if e.Want.Managed != nil {
			return e.aboutSync(root.Ref).Pass("applied %s", root.Attempted)
		}
		return f.WithCode(cause.WorkloadUnhealthy, "%s: %s", root.Ref, e.RootReady.Message)
	case f.Code == cause.ReconcilePending:
		return f.WithCommand(flux.ReconcileCommand(root)...)
	// Git's CRD lacks a stored version. If that is the newest, Git is the older of the two.
	case stored != nil && slices.Index(e.APIs.Value[stored[1]], stored[2]) != 0:
		return f.WithCode(cause.StoredVersionRemoved, "%s", f.Message).WithCommand("flux", "migrate").Tentative()
	case stored != nil, unknown != nil && e.removed(unknown[2]):
		f.Code, f.Title, f.Advice = cause.GitBehindCluster, "", ""
	}
	return f
}

// checksHealthSlowly reports whether the present leader has applied the source, and has long been waiting for the apps.
func (e checker) checksHealthSlowly(root, source *model.FluxObject) bool {
	r := e.Cluster.Reconcilers.Of(root)
	return root.CheckingHealth && root.Ready.Current && root.Attempted == source.Revision && r.Leader != nil &&
		!root.LastReconciled().Before(r.Since) && e.Cluster.NodeNow(r.Leader.Pod).Sub(root.Ready.Since) > timing.Retry
}

// removed reports whether a group version is one that the running Flux has dropped.
func (e checker) removed(groupVersion string) bool {
	return e.Minor != nil && slices.ContainsFunc(e.Registry.FluxAPIs(), func(api profile.API) bool {
		return slices.ContainsFunc(api.Versions, func(v profile.APIVersion) bool {
			return api.Group()+"/"+v.Name == groupVersion && v.RemovedIn != nil && !e.Minor.LessThan(v.RemovedIn)
		})
	})
}
