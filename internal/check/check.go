// Package check judges snapshots. It does no I/O and reads no clock, so a live
// run and the replay of its recording reach the same verdict.
package check

import (
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// State is what needs more than one look. The zero value starts a run.
type State struct {
	// failures are the last look's, to stand in for a check that cannot be read.
	failures []Finding
	// firstSeen is when each root cause appeared, on the run's clock.
	firstSeen map[string]time.Duration
	renewals  map[string]renewal
	// answeredAt is when each probe first answered well, by its node's clock.
	answeredAt map[string]time.Time
	// diagnoses keeps a crash's cause for the moments when its log is gone.
	diagnoses map[string]Finding
	sync      syncMemory
	// versionSeen is set once the expected version has been in the Deployments.
	versionSeen bool
	window      window
}

// clone copies the maps that a Step writes into. It replaces the others whole.
func (s State) clone() State {
	s.renewals, s.answeredAt, s.diagnoses = cloneMap(s.renewals), cloneMap(s.answeredAt), cloneMap(s.diagnoses)
	return s
}

func cloneMap[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// judge is one Step at work.
type judge struct {
	s     *snapshot.Snapshot
	want  *snapshot.Expectations
	state State
	out   Outcome

	// controllers are all that are judged, and flux those of Flux itself.
	controllers, flux []*install.Controller
	method            install.Method
	// wantsFarOperator is set when the operator installed Flux and was not seen beside it.
	wantsFarOperator bool
	// minor is the Flux minor that most controllers run, or nil.
	minor *semver.Version
	// required names the profiles whose faults fail the run. Others only warn.
	required map[string]bool
	// missing is the required evidence that could not be read.
	missing []*evidence.Error
	// awaiting is set while an expected version or revision has yet to arrive.
	awaiting bool
}

// Step judges one snapshot. It changes neither the state nor the snapshot, so a
// caller can fetch what the outcome needs and judge the same look again.
func Step(state State, s *snapshot.Snapshot, want *snapshot.Expectations) (State, Outcome) {
	j := &judge{s: s, want: want, state: state.clone()}
	j.findControllers()

	checks := map[string]func(){
		cause.Components: j.checkComponents,
		cause.Readiness:  j.eachRunnable(cause.Readiness, j.checkReadiness),
		cause.Lease:      j.eachRunnable(cause.Lease, j.checkLease),
		cause.Probes:     j.eachRunnable(cause.Probes, j.checkProbes),
		cause.Version:    j.checkVersion,
		cause.CRDs:       j.checkCRDs,
		cause.Services:   j.checkServices,
		cause.Sync:       j.checkSync,
	}
	for _, id := range cause.CheckIDs() {
		if want.Skips(id) {
			j.add(Finding{Check: id, Subject: j.namespace(), Status: Skipped, Message: "left out on request"})
		} else if run := checks[id]; run != nil {
			run()
		}
	}
	j.checkFluxExists()
	j.diagnoseRunning()
	j.checkAccess()
	j.keepStandingFailures()
	j.checkStability()
	j.conclude()
	return j.state, j.out
}

func (j *judge) findControllers() {
	all := install.FindAll(j.s)
	j.flux = install.WithRole(all, profile.RoleFlux)
	j.method, j.minor = install.MethodOf(j.flux), j.commonMinor()
	if j.s.Instance.Value != nil {
		j.method = install.Operator
	}
	// An operator elsewhere is ours only if it installed Flux and none runs beside it.
	besideFlux := func(c *install.Controller) bool { return c.Workloads == &j.s.Flux }
	j.wantsFarOperator = j.method == install.Operator && !slices.ContainsFunc(install.Named(all, profile.Operator), besideFlux)
	j.controllers = slices.DeleteFunc(all, func(c *install.Controller) bool {
		return c.Profile.Role == profile.RoleOperator && !besideFlux(c) && !j.wantsFarOperator
	})
	j.required = j.requiredProfiles()
}

// eachRunnable applies a check to each controller that is meant to run.
func (j *judge) eachRunnable(check string, judgeOne func(*install.Controller)) func() {
	return func() {
		j.noteUnlisted(check)
		for _, c := range j.controllers {
			if meantToRun(c) {
				judgeOne(c)
			}
		}
	}
}

func meantToRun(c *install.Controller) bool {
	return c.Deployment.Replicas > 0 && !c.Deployment.Deleting
}

// namespace is the subject of findings about the install as a whole.
func (j *judge) namespace() string { return "Namespace/" + j.want.Namespace }
