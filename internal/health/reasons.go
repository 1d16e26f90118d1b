package health

import (
	"regexp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// reason is a row of the table from what Flux's controllers report to a code. What a row leaves out matches anything.
type reason struct {
	kinds   []*model.Kind
	reasons []string
	message *regexp.Regexp

	code *verdict.Code
	// final is set if trying the same revision again cannot mend it, and persistent if that rarely does.
	final, persistent bool
	title, advice     string
}

var (
	kustomization = []*model.Kind{model.KindKustomization}
	helmRelease   = []*model.Kind{model.KindHelmRelease}
	resourceSet   = []*model.Kind{model.KindResourceSet}
	appliers      = slices.Concat(kustomization, helmRelease, resourceSet)
	fetchers      = []*model.Kind{model.KindGitRepository, model.KindOCIRepository, model.KindHelmChart}
	// A HelmChart is missing here: what it downloads comes from the chart's own host.
	downloaders = []*model.Kind{model.KindKustomization, model.KindHelmRelease, model.KindArtifactGenerator}

	buildReasons = []string{"BuildFailed", "ArtifactFailed", "InvalidCELExpression", "FeatureGateDisabled"}

	failedWebhook = regexp.MustCompile(`failed calling webhook \\?"([^"\\]+)`)
	invalidInput  = regexp.MustCompile(`dry-run failed \((?:Invalid|BadRequest)\)|reason: Invalid|is invalid: |field not declared in schema|` +
		`failed to create typed patch object|kustomization path not found|variable not set|failed to decode Kubernetes YAML|kustomize build failed`)
)

const (
	download = `(?is)(?:failed to download|giving up after|^request failed)`
	lookup   = `lookup \S+?(?: on \S+)?: `
)

// reasons is tried in order.
var reasons = []reason{
	// Each controller has its own word for a source that has nothing to offer yet.
	{code: cause.ReconcilePending, reasons: []string{
		model.ReasonDependencyNotReady, "SourceNotReady", "NoSourceArtifact", "SourceUnavailable", "GitRepositoryNotAvailable", "HealthCheckCanceled",
	}},
	{code: cause.ReconcilePending, message: regexp.MustCompile(
		`(?i)artifact not found|source is not ready|\.source\.toolkit\.fluxcd\.io "[^"]+" not found$|^Source '.*' not found|New reconciliation triggered`)},

	{code: cause.ReferenceDenied, final: true, message: regexp.MustCompile(`cross-namespace`)},
	{
		code: cause.ReferenceDenied, final: true, reasons: []string{"AccessDenied"}, message: regexp.MustCompile(`ExternalArtifact`),
		title: "the controller may not use an ExternalArtifact", advice: "Turn on the controller's ExternalArtifact feature gate.",
	},
	{
		code: cause.ReferenceDenied, final: true, reasons: []string{"AccessDenied"}, kinds: []*model.Kind{model.KindImagePolicy},
		title: "its ImageRepository is closed to its namespace", advice: "Allow the namespace in the ImageRepository's spec.accessFrom.",
	},
	{code: cause.ReferenceDenied, final: true, reasons: []string{"AccessDenied"}},
	{code: cause.WebhookUnavailable, message: failedWebhook},
	{code: cause.ControllerForbidden, persistent: true, message: regexp.MustCompile(`User \\?"system:serviceaccount:[^:"]+:(?:source|kustomize|helm|image-[\w-]+)-controller\\?" cannot`)},

	// "No such host" is an answer from a DNS that works, about an address that is wrong.
	{code: cause.ArtifactUnreachable, persistent: true, kinds: downloaders, message: regexp.MustCompile(download + `.*no such host`)},
	{code: cause.DNSFailed, kinds: downloaders, message: regexp.MustCompile(download + `.*` + lookup)},
	{code: cause.ArtifactUnreachable, kinds: downloaders, message: regexp.MustCompile(download)},

	{
		code: cause.APINotServed, kinds: appliers,
		message: regexp.MustCompile(`could not find the requested resource|no matches for kind|ensure CRDs are installed|resource mapping not found`),
		title:   "it applies an API version that is not served", advice: "Move the object to a version that is served, or restore its CRD.",
	},
	{code: cause.ReleaseFailed, kinds: helmRelease},

	{code: cause.WorkloadUnhealthy, kinds: kustomization, reasons: []string{model.ReasonHealthCheckFailed}},
	{
		code: cause.ApplyFailed, kinds: kustomization, reasons: []string{"PruneFailed"},
		title: "it has applied its objects, and cannot prune the old ones", advice: "Allow the deletion that the message names, or mark the object kustomize.toolkit.fluxcd.io/prune: disabled.",
	},
	// A remote base may be back in a moment.
	{code: cause.BuildFailed, kinds: kustomization, reasons: []string{"BuildFailed"}, message: regexp.MustCompile(`(?i)https?://|git fetch|git::`)},
	{code: cause.BuildFailed, final: true, kinds: kustomization, reasons: buildReasons, message: invalidInput},
	{code: cause.BuildFailed, kinds: kustomization, reasons: buildReasons},
	{code: cause.ApplyFailed, final: true, kinds: kustomization, message: invalidInput},
	{code: cause.ApplyFailed, kinds: kustomization},

	{code: cause.WorkloadUnhealthy, kinds: resourceSet, reasons: []string{model.ReasonHealthCheckFailed}},
	{code: cause.WorkloadUnhealthy, kinds: resourceSet, message: regexp.MustCompile(`timeout waiting for|failed early due to stalled`)},
	{code: cause.BuildFailed, kinds: resourceSet, reasons: buildReasons},
	{code: cause.ApplyFailed, kinds: resourceSet},

	// The server has answered that the version is not there. A pipeline may be about to push it.
	{
		code: cause.SyncFailed, persistent: true, kinds: fetchers,
		message: regexp.MustCompile(`MANIFEST_UNKNOWN|NAME_UNKNOWN|NOT_FOUND: |404 Not Found|\S+:\S+: not found$|couldn't find remote ref|reference not found|no match found for semver|could not locate a version matching`),
		title:   "what it asks for is not there", advice: "Correct the tag, the version or the branch, or publish it.",
	},
	{code: cause.DNSFailed, persistent: true, kinds: []*model.Kind{model.KindHelmChart}, message: regexp.MustCompile(lookup + `no such host`)},
	// A lookup or a dial can fail on the way to a token, under the reason AuthenticationFailed.
	{code: cause.DNSFailed, message: regexp.MustCompile(lookup)},
	{code: cause.SourceUnreachable, message: regexp.MustCompile(`dial tcp`)},
	{code: cause.SourceAuthFailed, reasons: []string{"AuthenticationFailed"}},
	{code: cause.SourceAuthFailed, message: regexp.MustCompile(
		`(?i)authentication|authori[sz]ation|unable to authenticate|unauthorized|access ?denied|permission denied \(|\bDENIED:|` +
			`(?:status(?: ?code)?:?|HTTP) 40[13]\b|40[13] (?:Forbidden|Unauthorized)|knownhosts|host key|invalid credentials|failed to get secret|` +
			`InvalidAccessKeyId|SignatureDoesNotMatch`)},
	{code: cause.SourceUnreachable, message: regexp.MustCompile(
		`(?i)i/o timeout|deadline exceeded|connection (?:refused|reset|timed out)|no route to host|network is unreachable|proxyconnect|` +
			`x509:|tls:|handshake timeout|\bEOF\b|status(?: ?code)?:? 50[234]\b`)},
	{code: cause.BuildFailed, kinds: []*model.Kind{model.KindArtifactGenerator}},
	{code: cause.SyncFailed},
}

func reasonOf(object model.Ref, failure model.Condition) reason {
	return reasons[slices.IndexFunc(reasons, func(row reason) bool {
		return (row.kinds == nil || slices.ContainsFunc(row.kinds, object.Is)) &&
			(row.reasons == nil || slices.Contains(row.reasons, failure.Reason)) &&
			(row.message == nil || row.message.MatchString(failure.Message))
	})]
}

// IsWaiting reports whether an object's Ready condition says only that its turn has not come.
func IsWaiting(object model.Ref, ready model.Condition) bool {
	return ready.Status != model.True && reasonOf(object, ready).code == cause.ReconcilePending
}

// HasFailed reports whether an object's Ready condition is a failure of its own.
func HasFailed(object model.Ref, ready model.Condition) bool {
	return ready.Status == model.False && !IsWaiting(object, ready)
}

// LastResult returns an object's Ready condition, or the failure before it while that is being retried.
func LastResult(o *model.FluxObject, last model.Condition) model.Condition {
	switch {
	case !o.Ready.Current || !o.Ready.InProgress():
		return o.Ready
	case o.CheckingHealth && len(o.History) > 0 && o.History[0].Revision != o.Attempted:
		return o.Ready // These are the first checks of another revision.
	case HasFailed(o.Ref, last) && (!o.CheckingHealth || last.Reason == model.ReasonHealthCheckFailed):
		return last
	case o.CheckingHealth && len(o.History) > 0 && o.History[0].Status == model.ReasonHealthCheckFailed:
		return model.Condition{Status: model.False, Reason: model.ReasonHealthCheckFailed, Message: "its health checks failed, and run again", Since: o.Ready.Since, Current: true}
	default:
		return o.Ready
	}
}

// FailedWebhook names the webhook that a message says could not be called, or is empty.
func FailedWebhook(message string) string {
	if match := failedWebhook.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

// WebhookGroup holds the findings on a webhook.
func WebhookGroup(name string) verdict.Group { return verdict.Group{Kind: "Webhook", Name: name} }
