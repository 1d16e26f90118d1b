package flux

import (
	"regexp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var failedWebhook = regexp.MustCompile(`failed calling webhook \\?"([^"\\]+)`)

// Webhooks finds the webhooks that fail closed and have no endpoint.
var Webhooks = verdict.Rule[*Install]{
	ID: "webhooks", Check: cause.Services,
	Reads: []access.Rule{access.ListMutatingWebhooks, access.ListValidatingWebhooks, access.ListServices, access.ListEndpointSlices},
	Judge: examine(exam.checkWebhooks),
}

// WebhookGroup holds the findings on a webhook.
func WebhookGroup(name string) verdict.Group { return verdict.Group{Kind: "Webhook", Name: name} }

// blockingWebhook names the webhook that the root's error blames, or is empty.
func (in *Install) blockingWebhook() string {
	if in.Root.Value == nil {
		return ""
	}
	return FailedWebhook(in.RootReady.Message)
}

// FailedWebhook names the webhook that a message says could not be called, or is empty.
func FailedWebhook(message string) string {
	if match := failedWebhook.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

func (in *Install) blocksSync(c *install.Controller) bool {
	return slices.ContainsFunc(in.Webhooks.Value, func(w evidence.Webhook) bool { return w.Name == in.blockingWebhook() && serves(c, w) })
}

// serves reports whether a controller's pods are behind a webhook.
func serves(c *install.Controller, w evidence.Webhook) bool {
	return c.Workload.Namespace == w.Service.Namespace &&
		slices.ContainsFunc(c.Workloads.Services.Value, func(s evidence.Service) bool { return s.Name == w.Service.Name && c.MeantFor(s) })
}

func (e exam) checkWebhooks() {
	whole := e.elsewhere(e.Whole)
	switch {
	case !e.Webhooks.Tried() && e.needsNeighbours():
		e.Need(evidence.Need{Topic: snapshot.Webhooks})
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

func (e exam) judgeWebhook(w evidence.Webhook) {
	f := e.elsewhere(evidence.Ref(w.Configuration))
	f.Group = WebhookGroup(w.Name)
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
		f = f.Has(cause.WebhookUnavailable, "webhook %s refuses all that it covers: %s has no ready endpoint", w.Name, w.Service).
			Kubectl(w.Service.Namespace, "describe", "service", w.Service.Name)
		if required {
			f.Status = verdict.Fail
		}
		e.Add(f)
	case required:
		e.Add(f.Holds("%s has a ready endpoint", w.Service))
	}
}
