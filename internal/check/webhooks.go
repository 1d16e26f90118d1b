package check

import (
	"regexp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

var failedWebhook = regexp.MustCompile(`failed calling webhook \\?"([^"\\]+)`)

func webhookDomain(name string) string { return "webhook " + name }

// blockingWebhook names the webhook that the root's error blames, or is empty.
func (j *judge) blockingWebhook() string {
	root := j.s.Root.Value
	if root == nil {
		return ""
	}
	if match := failedWebhook.FindStringSubmatch(j.rootCondition(root).Message); match != nil {
		return match[1]
	}
	return ""
}

func (j *judge) blocksSync(c *install.Controller) bool {
	return slices.ContainsFunc(j.s.Webhooks.Value, func(w evidence.Webhook) bool { return w.Name == j.blockingWebhook() && serves(c, w) })
}

// serves reports whether a controller's pods are behind a webhook.
func serves(c *install.Controller, w evidence.Webhook) bool {
	return c.Deployment.Namespace == w.Service.Namespace &&
		slices.ContainsFunc(c.Workloads.Services.Value, func(s evidence.Service) bool { return s.Name == w.Service.Name && c.SelectedBy(s) })
}

func (j *judge) checkWebhooks() {
	whole := Finding{Check: cause.Services, Subject: j.namespace(), neighbour: true}
	switch {
	case !j.s.Webhooks.Tried() && j.needsNeighbours():
		j.out.Needs.Webhooks = true
		j.postpone(whole)
	case len(j.want.Addons) > 0 && j.s.Webhooks.Err.Transient():
		j.unreadable(whole, j.s.Webhooks.Err)
	default:
		j.optional(whole, j.s.Webhooks.Err)
	}
	for _, w := range j.s.Webhooks.Value {
		j.judgeWebhook(w)
	}
}

func (j *judge) judgeWebhook(w evidence.Webhook) {
	f := Finding{Check: cause.Services, Subject: w.Configuration, domain: webhookDomain(w.Name), neighbour: true}
	required := w.Name == j.blockingWebhook()
	for _, c := range j.controllers {
		if serves(c, w) {
			f.explainedBy = append(f.explainedBy, c.Subject())
			required = required || j.required[c.Profile.Name]
		}
	}
	switch {
	case !required && (!w.CoversFlux || !j.want.WantsFlux()):
	case required && w.Reachable.Err.Transient():
		j.unreadable(f, w.Reachable.Err)
	case !w.Reachable.OK:
		j.optional(f, w.Reachable.Err)
	case !w.Reachable.Value:
		f = f.has(cause.WebhookUnavailable, "webhook %s refuses all that it covers: %s has no ready endpoint", w.Name, w.Service).
			kubectl(w.Service.Namespace, "describe", "service", w.Service.Name)
		if required {
			f.Status = Fail
		}
		j.add(f)
	case required && !slices.ContainsFunc(j.out.Findings, f.sameRow):
		j.add(f.holds("%s has a ready endpoint", w.Service))
	}
}
