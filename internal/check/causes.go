package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// Cause is one fault: the findings that share a root cause, and those that follow from it.
type Cause struct {
	Code    cause.Code
	Settled bool
	// StopsSync is set when nothing runs that could fetch a fix from Git.
	StopsSync    bool
	Roots        []Finding
	Consequences []Finding
}

// groupCauses sorts each finding that has a code into a root cause or under one.
func (j *judge) groupCauses() {
	type key struct {
		code    cause.Code
		warning bool
	}
	groups := map[key]*Cause{}
	for _, f := range j.out.Findings {
		if f.Code == "" {
			continue
		}
		root, isRoot := j.rootOf(f)
		status := j.finalStatus(root)
		if status == Skipped {
			continue
		}
		k := key{root.Code, status == Warn}
		if groups[k] == nil {
			groups[k] = &Cause{Code: root.Code}
		}
		if isRoot {
			groups[k].Roots = append(groups[k].Roots, f)
			groups[k].StopsSync = groups[k].StopsSync || (j.stopsSync(f) && j.s.Root.Value != nil)
		} else {
			groups[k].Consequences = append(groups[k].Consequences, f)
		}
	}
	for k, group := range groups {
		if k.warning {
			j.out.Warnings = append(j.out.Warnings, *group)
		} else {
			j.out.Causes = append(j.out.Causes, *group)
		}
	}
	// Under --strict a warning is a failure, and so comes before what is only inconclusive.
	inconclusive := func(c Cause) int { return boolToInt(c.Code.Row().Severity == cause.Inconclusive) }
	byRank := func(a, b Cause) int { return cmp.Or(inconclusive(a)-inconclusive(b), a.Code.Rank()-b.Code.Rank()) }
	slices.SortFunc(j.out.Causes, byRank)
	slices.SortFunc(j.out.Warnings, byRank)
}

// rootOf follows a finding to the failure that explains it. Domains explain one
// another in one direction only: controllers, webhooks, the sync, then versions.
func (j *judge) rootOf(f Finding) (root Finding, isRoot bool) {
	if first, ok := j.firstFailure(f.domain); ok && f.Status != Warn && (first.Code != f.Code || first.symptom != f.symptom) {
		root, _ = j.rootOf(first)
		return root, false
	}
	for _, domain := range f.explainedBy {
		// What only warns cannot stand in for a failure.
		if first, ok := j.firstFailure(domain); ok && (!first.advisory || f.advisory || f.Status == Warn) {
			root, _ = j.rootOf(first)
			return root, false
		}
	}
	return f, true
}

// firstFailure returns the failure of a domain that best explains the others.
func (j *judge) firstFailure(domain string) (Finding, bool) {
	failures := slices.DeleteFunc(slices.Clone(j.out.Findings), func(f Finding) bool { return f.domain != domain || f.Status != Fail })
	if len(failures) == 0 {
		return Finding{}, false
	}
	return slices.MinFunc(failures, func(a, b Finding) int {
		return cmp.Or(boolToInt(a.advisory)-boolToInt(b.advisory), boolToInt(a.symptom)-boolToInt(b.symptom), a.Code.Rank()-b.Code.Rank())
	}), true
}

// settle marks the causes that have been seen for long enough, and reports
// whether one of them ends the run.
func (j *judge) settle() (ends bool) {
	seen := map[string]time.Duration{}
	for i := range j.out.Causes {
		c := &j.out.Causes[i]
		row := c.Code.Row()
		for _, root := range c.Roots {
			key := string(c.Code) + " " + root.Subject
			since, known := j.state.firstSeen[key]
			if !known {
				since = j.s.Elapsed
			}
			seen[key] = since
			// Ending on an inconclusive would turn a passing state of a rollout into the verdict.
			held := row.Severity == cause.Inconclusive && j.out.Verdict == Fail
			if row.Settles == cause.Never || root.tentative || held || j.fixMayArrive(root) {
				continue
			}
			if due := since + row.Settles; j.s.Elapsed >= due {
				c.Settled, ends = true, !j.want.NoFailFast
			} else if !j.want.NoFailFast {
				j.dueAt(due)
			}
		}
	}
	j.state.firstSeen = seen
	return ends
}

func (j *judge) dueAt(due time.Duration) {
	if j.out.Due == 0 || due < j.out.Due {
		j.out.Due = due
	}
}

// fixMayArrive reports whether the change that the run waits for could still cure a fault.
func (j *judge) fixMayArrive(f Finding) bool {
	refused := f.Code == cause.SyncSuspended && j.want.Reconcile
	return j.awaiting && f.Check != cause.Access && !refused && !j.stopsSync(f)
}

// stopsSync reports whether a failure leaves no source-controller, or no kustomize-controller, at work.
func (j *judge) stopsSync(f Finding) bool {
	if f.Status != Fail || f.Check == cause.Version || f.Check == cause.Sync {
		return false
	}
	if f.Code == cause.FluxNotFound || f.Code == cause.NamespaceNotFound {
		return true
	}
	return slices.ContainsFunc([]string{profile.SourceController, profile.KustomizeController}, func(name string) bool {
		if f.Code == cause.ControllerMissing && f.Subject == j.deploymentSubject(name) {
			return true
		}
		return slices.ContainsFunc(install.Named(j.flux, name), func(c *install.Controller) bool { return c.Subject() == f.domain && !atWork(c) })
	})
}

// atWork reports whether some process of a controller leads and is Ready, be it an old one.
func atWork(c *install.Controller) bool {
	leader := leaderOf(c)
	return leader != nil && leader.Pod.Ready && meantToRun(c)
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// stoppedSyncControllers returns the domains of the source and kustomize
// controllers that are missing or not at work.
func (j *judge) stoppedSyncControllers() []string {
	var domains []string
	for _, name := range []string{profile.SourceController, profile.KustomizeController} {
		controllers := install.Named(j.flux, name)
		if len(controllers) == 0 {
			domains = append(domains, j.deploymentSubject(name))
		}
		for _, c := range controllers {
			if !atWork(c) {
				domains = append(domains, c.Subject())
			}
		}
	}
	return domains
}
