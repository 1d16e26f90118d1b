package cause

import "github.com/fluxverify/kubectl-fluxverify/internal/verdict"

// The ids of the checks.
const (
	Access     verdict.Check = "access"
	Components verdict.Check = "components"
	Readiness  verdict.Check = "readiness"
	Lease      verdict.Check = "lease"
	Probes     verdict.Check = "probes"
	Version    verdict.Check = "version"
	CRDs       verdict.Check = "crds"
	Services   verdict.Check = "services"
	Sync       verdict.Check = "sync"
	Managed    verdict.Check = "managed"
	Workloads  verdict.Check = "workloads"
	Objects    verdict.Check = "objects"
	Change     verdict.Check = "change"
)

// Check is one question that a reading answers.
type Check struct {
	ID        verdict.Check
	HoldsWhen string
}

// Checks returns the checks in the order of a report.
func Checks() []Check {
	return []Check{
		{Access, "The API server answers and lets the caller read."},
		{Components, "Every expected controller exists and is meant to run."},
		{Readiness, "Each controller's rollout is done, allowing for standbys, on live nodes, with no recent crash."},
		{Lease, "Exactly one process acts for each controller: a running container of the current ReplicaSet that keeps renewing its Lease."},
		{Probes, "The pod spec's probes are ones that this version serves, and they answer."},
		{Version, "The running images form one release, the expected one, on a Kubernetes that suits it."},
		{CRDs, "The APIs that this version needs are served."},
		{Services, "Each Service and webhook leads to the pods that can serve it, and only those."},
		{Sync, "The root source and Kustomization are Ready, at one revision, and were reconciled by the controllers that run now."},
		{Managed, "With --managed, each of Flux's objects is watched, has been reconciled by the controller that leads now, is Ready, and has taken the change."},
		{Workloads, "With --managed, each workload, Service, claim, route and custom resource that Flux applied exists and works."},
		{Objects, "Every object that wait was given exists, and its status says that it works."},
		{Change, "With a clone, what the commits change is known. In a preflight, Flux will be able to build, apply and run it, and will lose no data."},
	}
}

// FluxChecks are those that every verification of Flux has, unless it skips them.
func FluxChecks() []verdict.Check {
	return []verdict.Check{Components, Readiness, Lease, Probes, Version, CRDs, Services, Sync}
}

// CheckIDs returns the ids of Checks.
func CheckIDs() []verdict.Check {
	var ids []verdict.Check
	for _, check := range Checks() {
		ids = append(ids, check.ID)
	}
	return ids
}

// CheckNames returns CheckIDs as users type them.
func CheckNames() []string {
	var names []string
	for _, id := range CheckIDs() {
		names = append(names, string(id))
	}
	return names
}
