package flux

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// tokenCacheWindow is how long a Lease can look fresh under a token that is no longer
// valid: 10 s in the API server's cache of tokens, and then one late renewal.
const tokenCacheWindow = 20 * time.Second

// checkAccount finds a ServiceAccount that was deleted under a running pod. A token
// is bound to one account, so it dies even if Flux makes the account again.
func (e checker) checkAccount(c *install.Controller, pod *model.Pod) (atFault bool) {
	f, own := e.about(c), pod.Account()
	if e.Accounts.Err.Transient() {
		return e.Unreadable(f, e.Accounts.Err)
	}
	account, exists := e.account(own.Name)
	// Where not even the default one exists, pods are not held to having one.
	_, required := e.account(model.DefaultAccount)
	switch {
	case !exists && required:
		f.Title = "its ServiceAccount has been deleted"
		e.Add(f.WithCode(cause.ControllerForbidden, "%s runs as %s, which does not exist", pod.Name, own).
			WithAdvice("Apply the install's manifests again, and then replace the pod so that it gets a new token.").
			WithKubectl(pod.Namespace, "get", "serviceaccounts"))
	case exists && e.ServerTime.Sub(account.Created) < tokenCacheWindow && account.Created.Add(e.Cluster.NodeSkew(pod)).After(pod.StartedAt):
		f.Title = "its token may no longer be valid"
		e.Add(f.WithCode(cause.LeaseUnconfirmed, "%s is newer than %s, which has yet to show that it can still renew its Lease", own, pod.Name).
			WithAdvice("Allow a --timeout of 30s or more."))
	default:
		return false
	}
	return true
}

func (in *Install) account(name string) (model.Account, bool) {
	if i := slices.IndexFunc(in.Accounts.Value, func(a model.Account) bool { return a.Name == name }); i >= 0 {
		return in.Accounts.Value[i], true
	}
	return model.Account{}, false
}
