package rules

import (
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// grantAllBut leaves Flux's own roles with everything but one API group.
func (c *cluster) grantAllBut(group string) {
	grant := model.Grant{Rules: []rbacv1.PolicyRule{{Verbs: []string{"*"}, Resources: []string{"*"}}}}
	for _, name := range []string{"source", "kustomize", "helm", "notification"} {
		grant.Users = append(grant.Users, model.AccountUser("flux-system", name+"-controller"))
		if name != group {
			grant.Rules[0].APIGroups = append(grant.Rules[0].APIGroups, name+".toolkit.fluxcd.io")
		}
	}
	if group != "apps" {
		grant.Rules[0].APIGroups = append(grant.Rules[0].APIGroups, "apps")
	}
	c.Grants = model.ReadOf([]model.Grant{grant}, nil)
}

// keepAccounts leaves only these ServiceAccounts, and all of Flux's roles.
func (c *cluster) keepAccounts(names ...string) {
	c.grantAllBut("")
	c.Accounts = model.ReadOf([]model.Account{}, nil)
	for _, name := range names {
		c.Accounts.Value = append(c.Accounts.Value, model.Account{Name: name})
	}
}

// review gives one answer to every question about permissions that the rules ask.
func (c *cluster) review(answer model.Read[bool]) {
	c.Reviews = map[string]model.Read[bool]{}
	for _, need := range c.judge().Needs {
		c.Reviews[model.ReviewKey(need)] = answer
	}
}

const (
	deniedStatus = `Reconciler error: User "system:serviceaccount:flux-system:source-controller" cannot patch resource "gitrepositories/status" in API group "source.toolkit.fluxcd.io"`
	deniedLease  = `Failed to update lease: leases.coordination.k8s.io "a" is forbidden: ValidatingAdmissionPolicy 'b' with binding 'b' denied request: no`
	lostLease    = `Failed to update lease: context deadline exceeded`
)

var permissionSituations = []situation{
	{"Flux's roles cover everything", "pass", func(_ *testing.T, c *cluster) { c.grantAllBut("") }},
	{"a leader has lost its own kinds", "fail ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.grantAllBut("helm")
		c.review(model.ReadOf(false, nil))
	}},
	{"Flux may no longer apply itself", "fail ControllerForbidden ~ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.grantAllBut("apps")
		c.review(model.ReadOf(false, nil))
	}},
	{"it may apply nothing here, and does not manage itself", "pass ~ControllerForbidden", func(_ *testing.T, c *cluster) {
		c.Root.Value.Inventory = nil
		c.grantAllBut("apps")
		c.review(model.ReadOf(false, nil))
	}},
	{"it applies only as a tenant", "pass", func(_ *testing.T, c *cluster) {
		c.grantAllBut("apps")
		grant := &c.Grants.Value[0]
		grant.Rules = append(grant.Rules, rbacv1.PolicyRule{Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"serviceaccounts"}})
		c.review(model.ReadOf(false, nil))
	}},
	{"a leader's ServiceAccount has just been deleted", "fail ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.keepAccounts("default", source, helm, notification)
	}},
	{"Flux has just made it again, and the old token is still cached", "unknown LeaseUnconfirmed", func(_ *testing.T, c *cluster) {
		c.keepAccounts(kustomize, "default", source, helm, notification)
		c.Accounts.Value[0].Created = c.ServerTime.Add(-time.Second)
	}},
	{"the leader has gone on renewing since then", "pass", func(_ *testing.T, c *cluster) {
		c.keepAccounts(kustomize, "default", source, helm, notification)
		c.Accounts.Value[0].Created = c.ServerTime.Add(-time.Minute)
	}},
	{"the account and the pod are both new", "pass", func(_ *testing.T, c *cluster) {
		c.keepAccounts(helm, "default", source, kustomize, notification)
		c.Accounts.Value[0].Created, c.pod(helm).StartedAt = c.ServerTime.Add(-5*time.Second), c.ServerTime.Add(-5*time.Second)
	}},
	{"the ServiceAccounts may not be read", "pass", func(_ *testing.T, c *cluster) {
		c.grantAllBut("")
		spoil(&c.Accounts, model.Forbidden)
	}},
	{"another role fills the gap", "pass", func(_ *testing.T, c *cluster) {
		c.grantAllBut("helm")
		c.review(model.ReadOf(true, nil))
	}},
	{"the question about a gap goes unanswered", "unknown ReadFailed", func(_ *testing.T, c *cluster) {
		c.grantAllBut("helm")
		c.review(model.Read[bool]{Err: failure(model.Failed)})
	}},
	{"roles may not be read, and the log shows the loss", "fail ControllerForbidden", func(_ *testing.T, c *cluster) {
		spoil(&c.Grants, model.Forbidden)
		c.log(source, deniedStatus)
	}},
	{"a policy refuses the Lease", "fail AdmissionDenied @30s", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 30*time.Second, deniedLease, deniedLease, lostLease)
	}},
	{"a dead webhook covers the Lease", "fail AdmissionDenied", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 30*time.Second, `Failed to update lease: failed calling webhook "a": connection refused`, lostLease)
	}},
	{"the token is no longer accepted", "fail ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 30*time.Second, "Error retrieving lease lock: Unauthorized", "leader election lost")
	}},
	{"the source may not read its Secret", "fail ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.failSync(c.Source.Value, "AuthenticationFailed", `failed to get secret: User "system:serviceaccount:flux-system:source-controller" cannot get`)
	}},
}
