package flux_test

import (
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// grantAllBut leaves Flux's own roles with everything but one API group.
func grantAllBut(c *situation.Cluster, group string) {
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
func keepAccounts(c *situation.Cluster, names ...string) {
	grantAllBut(c, "")
	c.Accounts = model.ReadOf([]model.Account{}, nil)
	for _, name := range names {
		c.Accounts.Value = append(c.Accounts.Value, model.Account{Name: name})
	}
}

// review gives one answer to every question about permissions that the rules ask.
func review(c *situation.Cluster, answer model.Read[bool]) {
	c.Reviews = map[string]model.Read[bool]{}
	for _, need := range c.Judge().Needs {
		c.Reviews[model.ReviewKey(need)] = answer
	}
}

const deniedStatus = `Reconciler error: User "system:serviceaccount:flux-system:source-controller" cannot patch resource "gitrepositories/status" in API group "source.toolkit.fluxcd.io"`

const deniedLease = `Failed to update lease: leases.coordination.k8s.io "a" is forbidden: ValidatingAdmissionPolicy 'b' with binding 'b' denied request: no`

const lostLease = `Failed to update lease: context deadline exceeded`

func TestPermissionSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("Flux's roles cover everything", "pass", func(c *situation.Cluster) { grantAllBut(c, "") }),
		situation.OfFlux("a leader has lost its own kinds", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			grantAllBut(c, "helm")
			review(c, model.ReadOf(false, nil))
		}),
		situation.OfFlux("Flux may no longer apply itself", "fail ControllerForbidden ~ControllerForbidden @30s", func(c *situation.Cluster) {
			grantAllBut(c, "apps")
			review(c, model.ReadOf(false, nil))
		}),
		situation.OfFlux("it may apply nothing here, and does not manage itself", "pass ~ControllerForbidden", func(c *situation.Cluster) {
			c.Root.Value.Inventory = nil
			grantAllBut(c, "apps")
			review(c, model.ReadOf(false, nil))
		}),
		situation.OfFlux("it applies only as a tenant", "pass", func(c *situation.Cluster) {
			grantAllBut(c, "apps")
			grant := &c.Grants.Value[0]
			grant.Rules = append(grant.Rules, rbacv1.PolicyRule{Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"serviceaccounts"}})
			review(c, model.ReadOf(false, nil))
		}),
		situation.OfFlux("a leader's ServiceAccount has just been deleted", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			keepAccounts(c, "default", situation.Source, situation.Helm, situation.Notification)
		}),
		situation.OfFlux("Flux has just made it again, and the old token is still cached", "unknown LeaseUnconfirmed", func(c *situation.Cluster) {
			keepAccounts(c, situation.Kustomize, "default", situation.Source, situation.Helm, situation.Notification)
			c.Accounts.Value[0].Created = c.ServerTime.Add(-time.Second)
		}),
		situation.OfFlux("the leader has gone on renewing since then", "pass", func(c *situation.Cluster) {
			keepAccounts(c, situation.Kustomize, "default", situation.Source, situation.Helm, situation.Notification)
			c.Accounts.Value[0].Created = c.ServerTime.Add(-time.Minute)
		}),
		situation.OfFlux("the account and the pod are both new", "pass", func(c *situation.Cluster) {
			keepAccounts(c, situation.Helm, "default", situation.Source, situation.Kustomize, situation.Notification)
			c.Accounts.Value[0].Created, c.Pod(situation.Helm).StartedAt = c.ServerTime.Add(-5*time.Second), c.ServerTime.Add(-5*time.Second)
		}),
		situation.OfFlux("the ServiceAccounts may not be read", "pass", func(c *situation.Cluster) {
			grantAllBut(c, "")
			situation.Spoil(&c.Accounts, model.Forbidden)
		}),
		situation.OfFlux("another role fills the gap", "pass", func(c *situation.Cluster) {
			grantAllBut(c, "helm")
			review(c, model.ReadOf(true, nil))
		}),
		situation.OfFlux("the question about a gap goes unanswered", "unknown ReadFailed", func(c *situation.Cluster) {
			grantAllBut(c, "helm")
			review(c, model.Read[bool]{Err: situation.Failure(model.Failed)})
		}),
		situation.OfFlux("roles may not be read, and the log shows the loss", "fail ControllerForbidden", func(c *situation.Cluster) {
			situation.Spoil(&c.Grants, model.Forbidden)
			c.Log(situation.Source, deniedStatus)
		}),
		situation.OfFlux("a policy refuses the Lease", "fail AdmissionDenied @30s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 30*time.Second, deniedLease, deniedLease, lostLease)
		}),
		situation.OfFlux("a dead webhook covers the Lease", "fail AdmissionDenied", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 30*time.Second, `Failed to update lease: failed calling webhook "a": connection refused`, lostLease)
		}),
		situation.OfFlux("the token is no longer accepted", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 30*time.Second, "Error retrieving lease lock: Unauthorized", "leader election lost")
		}),
		situation.OfFlux("the source may not read its Secret", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			c.FailSync(c.Source.Value, "AuthenticationFailed", `failed to get secret: User "system:serviceaccount:flux-system:source-controller" cannot get`)
		}),
	})
}
