package flux

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Webhooks finds the webhooks that fail closed and have no endpoint.
var Webhooks = verdict.Rule[*Install]{
	ID: "webhooks", Check: cause.Services,
	Reads: []access.Rule{access.ListMutatingWebhooks, access.ListValidatingWebhooks, access.ListServices, access.ListEndpointSlices},
	Judge: check(checker.checkWebhooks),
}

// blockingWebhook names the webhook that the root's error blames, or is empty.
func (in *Install) blockingWebhook() string {
	if in.Root.Value == nil {
		return ""
	}
	return health.FailedWebhook(in.RootReady.Message)
}

func (in *Install) blocksSync(c *install.Controller) bool {
	return slices.ContainsFunc(in.Webhooks.Value, func(w model.Webhook) bool { return w.Name == in.blockingWebhook() && serves(c, w) })
}

// serves reports whether a controller's pods are behind a webhook.
func serves(c *install.Controller, w model.Webhook) bool {
	return c.Workload.Namespace == w.Service.Namespace &&
		slices.ContainsFunc(c.Workloads.Services.Value, func(s model.Service) bool { return s.Name == w.Service.Name && c.MeantFor(s) })
}

func (e checker) checkWebhooks() {
	whole := e.elsewhere(e.RunSubject)
	switch {
	case !e.Webhooks.Tried() && e.needsAddons():
		e.Need(model.Need{Topic: model.Webhooks})
		e.Postpone(whole)
	case len(e.Want.Addons) > 0 && e.Webhooks.Err.Transient():
		e.Unreadable(whole, e.Webhooks.Err)
	default:
		e.Optional(whole, e.Webhooks.Err)
	}
	for _, w := range e.Webhooks.Value {
		e.judgeWebhook(w)
	}
}

func (e checker) judgeWebhook(w model.Webhook) {
	f := e.elsewhere(model.Ref(w.Configuration))
	f.Group = health.WebhookGroup(w.Name)
	required := w.Name == e.blockingWebhook()
	for _, c := range e.Controllers {
		if serves(c, w) {
			f.DependsOn = append(f.DependsOn, group(c))
			required = required || e.required[c.Profile.Name]
		}
	}
	switch {
	case !required && (!w.CoversFlux || !e.Want.WantsFlux()):
	case required && w.Reachable.Err.Transient():
		e.Unreadable(f, w.Reachable.Err)
	case !w.Reachable.OK:
		e.Optional(f, w.Reachable.Err)
	case !w.Reachable.Value:
		f = f.WithCode(cause.WebhookUnavailable, "webhook %s refuses all that it covers: %s has no ready endpoint", w.Name, w.Service).
			WithKubectl(w.Service.Namespace, "describe", "service", w.Service.Name)
		if required {
			f.Status = verdict.Fail
		}
		e.Add(f)
	case required:
		e.Add(f.Pass("%s has a ready endpoint", w.Service))
	}
}
