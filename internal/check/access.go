package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// noteUnlisted keeps a check from holding for no controllers when they could not be listed.
func (j *judge) noteUnlisted(check string) {
	j.unreadable(Finding{Check: check, Subject: j.namespace()}, j.s.Flux.Deployments.Err)
	if !j.needsNeighbours() {
		return
	}
	f := Finding{Check: check, Subject: j.namespace(), neighbour: true}
	if !j.s.Neighbours.Tried() {
		j.out.Needs.Neighbours = true
		j.postpone(f)
	}
	// A sync that fails on a webhook is a failure whether or not its add-on can be read.
	if j.mustFindNeighbours() {
		j.unreadable(f, j.s.Neighbours.Err)
	}
}

// checkAccess runs last, since the other checks say which evidence they lacked.
func (j *judge) checkAccess() {
	errs := slices.Concat(j.missing, j.requiredReads())
	errs = slices.DeleteFunc(errs, func(e *evidence.Error) bool { return e == nil })
	slices.SortFunc(errs, func(a, b *evidence.Error) int {
		return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.Message, b.Message))
	})
	having := func(reason evidence.Reason) []*evidence.Error {
		return slices.DeleteFunc(slices.Clone(errs), func(e *evidence.Error) bool { return e.Reason != reason })
	}

	f := Finding{Check: cause.Access, Subject: j.namespace(), domain: cause.Access}
	switch rejected, denied := having(evidence.Unauthorized), having(evidence.Forbidden); {
	case len(errs) == 0:
		f = f.holds("all required evidence was read")
	case len(rejected) > 0:
		f = f.has(cause.AccessDenied, "%s", rejected[0].Message).run("kubectl", "auth", "whoami")
		f.Title, f.Advice = "the API server does not accept the credentials, which may have expired", "Log in again."
	case len(denied) > 0:
		f = j.denied(f, denied)
	case !j.s.APIs.OK && !j.s.Kubernetes.OK && !j.s.Flux.Deployments.OK:
		f = f.has(cause.ClusterUnreachable, "%s", errs[0].Message).run("kubectl", "cluster-info")
	default:
		f = f.has(cause.ReadFailed, "could not %s: %s", errs[0].Request, errs[0].Message)
		for _, err := range errs[1:] {
			f = f.withEvidence("could not " + err.Request + ": " + err.Message)
		}
	}
	j.add(f)
}

// requiredReads returns the error of each required read. A check stops at its
// first gap, but a user wants every missing right at once.
func (j *judge) requiredReads() []*evidence.Error {
	w := &j.s.Flux
	errs := []*evidence.Error{gap(j.s.APIs), j.s.Source.Err}
	if j.want.WantsFlux() {
		errs = append(errs, gap(w.Deployments), gap(w.ReplicaSets), gap(w.Pods))
		if !j.want.Skips(cause.Lease) {
			errs = append(errs, gap(w.Leases))
		}
		if !j.want.Skips(cause.Services) {
			errs = append(errs, gap(w.Services), gap(w.Endpoints))
		}
	}
	if !j.want.Skips(cause.Sync) {
		errs = append(errs, gap(j.s.Root))
	}
	return errs
}

// gap counts a read that was never made as one that failed.
func gap[T any](read evidence.Read[T]) *evidence.Error {
	if !read.Tried() {
		return &evidence.Error{Reason: evidence.Failed, Request: "find required evidence", Message: "the look does not hold it"}
	}
	return read.Err
}

func (j *judge) denied(f Finding, errs []*evidence.Error) Finding {
	var rules, flags []string
	namespace := j.want.Namespace
	for _, err := range errs {
		rules = append(rules, err.Request)
		if strings.HasPrefix(err.Request, "patch ") {
			flags = append(flags, "--reconcile")
		}
		switch rule, in, _ := strings.Cut(err.Request, " in "); {
		case profile.IsFluxGroup(rule) && in != j.want.Namespace:
			namespace = in // The root sync lives apart from Flux.
		case in != j.want.Namespace:
			flags = append(flags, "--cluster-reads")
		}
	}
	f = f.has(cause.AccessDenied, "missing rights: %s", strings.Join(sortedSet(rules), ", ")).
		run(append([]string{Self, "rbac", "-n", namespace}, sortedSet(flags)...)...)
	f.Advice = "Have these roles granted."
	if j.s.Flux.Deployments.Err.Is(evidence.Forbidden) {
		f.Advice = "Check that Flux is in " + j.want.Namespace + ", and have these roles granted."
	}
	return f
}
