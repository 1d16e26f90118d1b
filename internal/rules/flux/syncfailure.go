package flux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// slowDownload is how long the root may be in progress before its controller's log is read.
const slowDownload = 5 * time.Second

var (
	lookupFailed = regexp.MustCompile(`lookup \S+?(?: on \S+)?: `)
	authFailed   = regexp.MustCompile(`(?i)authentication|authori[sz]ation|unable to authenticate|unauthorized|access ?denied|permission denied \(|` +
		`\bDENIED:|(?:status(?: ?code)?:?|HTTP) 40[13]\b|40[13] (?:Forbidden|Unauthorized)|knownhosts|host key|invalid credentials|failed to get secret|` +
		`InvalidAccessKeyId|SignatureDoesNotMatch`)
	connectFailed = regexp.MustCompile(`(?i)dial tcp|i/o timeout|deadline exceeded|connection (?:refused|reset|timed out)|no route to host|` +
		`network is unreachable|proxyconnect|x509:|tls:|handshake timeout|\bEOF\b|status(?: ?code)?:? 50[234]\b`)
	awaitsSource        = regexp.MustCompile(`(?i)artifact not found|source is not ready|\.source\.toolkit\.fluxcd\.io "[^"]+" not found$|^Source '.*' not found|New reconciliation triggered`)
	kindNotFound        = regexp.MustCompile(`could not find the requested resource|no matches for kind|ensure CRDs are installed|resource mapping not found`)
	downloadFailed      = regexp.MustCompile(`(?i)failed to download|giving up after`)
	controllerForbidden = regexp.MustCompile(`User \\?"system:serviceaccount:[^:"]+:(?:source|kustomize|helm|image-\w+)-controller\\?" cannot`)
	// Applying the same revision again cannot mend these.
	hopeless = regexp.MustCompile(`dry-run failed \((?:Invalid|BadRequest)\)|reason: Invalid|is invalid: |field not declared in schema|failed to create typed patch object|` +
		`kustomization path not found|variable not set|failed to decode Kubernetes YAML|kustomize build failed`)
	remoteBase    = regexp.MustCompile(`(?i)https?://|git fetch|git::`)
	storedVersion = regexp.MustCompile(`CustomResourceDefinition\S*?([a-z]+\.[a-z.]+\.fluxcd\.io)\b.*storedVersions\[\d+\]: Invalid value: \\?"(\w+)`)
)

func sourceFailure(f verdict.Finding, source *snapshot.SyncObject) verdict.Finding {
	return f.Has(cmp.Or(FetchFailure(source.Ready), cause.SyncFailed), "%s: %s", source.Ref, source.Ready.Message).SettlingIf(source.Stalled, verdict.Quickly)
}

// FetchFailure says why a source cannot be fetched, or returns nil if no exact cause fits.
func FetchFailure(ready snapshot.Condition) (code *verdict.Code) {
	// A lookup or a dial can fail on the way to a token, under the reason AuthenticationFailed.
	switch {
	case controllerForbidden.MatchString(ready.Message):
		code = cause.ControllerForbidden
	case lookupFailed.MatchString(ready.Message):
		code = cause.DNSFailed
	case strings.Contains(ready.Message, "dial tcp"):
		code = cause.SourceUnreachable
	case ready.Reason == "AuthenticationFailed" || authFailed.MatchString(ready.Message):
		code = cause.SourceAuthFailed
	case connectFailed.MatchString(ready.Message):
		code = cause.SourceUnreachable
	}
	return code
}

func (in *Install) rootFailure(f verdict.Finding, r Reconciler, root, source *snapshot.SyncObject, ready snapshot.Condition) verdict.Finding {
	message := ready.Message
	if awaitsSource.MatchString(message) || ready.Reason == fluxapi.ReasonDependencyNotReady {
		f = pending(f, r, "%s: %s", root.Ref, message)
		f.DependsOn = append(f.DependsOn, in.ReconcilerOf(source, profile.SourceController).Group)
		return f
	}
	if downloadFailed.MatchString(message) {
		return in.downloadFailure(f, root, source, message)
	}
	if webhook := in.blockingWebhook(); webhook != "" {
		f = f.Has(cause.WebhookUnavailable, "%s: %s", root.Ref, message)
		f.Status, f.Title = verdict.Fail, "the API server cannot call the webhook "+webhook
		f.DependsOn = append(f.DependsOn, WebhookGroup(webhook))
		return f
	}

	code := cause.SyncFailed
	if match := storedVersion.FindStringSubmatch(message); match != nil {
		// Git's CRD lacks a stored version. If that is the newest, Git is the older of the two.
		if served := in.APIs.Value[match[1]]; len(served) > 0 && served[0] == match[2] {
			code = cause.GitBehindCluster
		} else {
			return f.Has(cause.StoredVersionRemoved, "%s: %s", root.Ref, message).Run("flux", "migrate").TentativeIf(true)
		}
	} else if match := workload.UnknownKind.FindStringSubmatch(message); match != nil {
		if group, _, _ := strings.Cut(match[2], "/"); profile.IsFluxGroup(group) && in.removed(group, match[2]) {
			code = cause.GitBehindCluster
		}
	}
	if controllerForbidden.MatchString(message) {
		code = cause.ControllerForbidden
	}
	if code == cause.SyncFailed && KindNotServed(message) {
		f = AsUnservedKind(f)
	}
	return f.Has(code, "%s: %s", root.Ref, message).SettlingIf(r.Leader.Current && Hopeless(root, source), verdict.Quickly)
}

// Hopeless reports whether a Kustomization has failed on its source's present
// artifact in a way that only another commit can mend.
func Hopeless(k, source *snapshot.SyncObject) bool {
	message := k.Ready.Message
	final := k.Stalled || (hopeless.MatchString(message) && (k.Ready.Reason != "BuildFailed" || !remoteBase.MatchString(message)))
	return final && k.Ready.Status == snapshot.False && source.Ready.Status == snapshot.True &&
		(k.Attempted == source.Revision || !k.Ready.Since.Before(source.ArtifactBuilt))
}

// removed reports whether a group version is one that the running Flux has dropped.
func (in *Install) removed(group, groupVersion string) bool {
	minor := in.Minor
	return minor != nil && slices.ContainsFunc(in.Registry.FluxAPIs(), func(api profile.API) bool {
		return api.Group() == group && slices.ContainsFunc(api.Versions, func(v profile.APIVersion) bool {
			return group+"/"+v.Name == groupVersion && v.RemovedIn != nil && !minor.LessThan(v.RemovedIn)
		})
	})
}

func (in *Install) downloadFailure(f verdict.Finding, root, source *snapshot.SyncObject, message string) verdict.Finding {
	// "No such host" is an answer from a DNS that works, about an address that is wrong.
	if lookupFailed.MatchString(message) && !strings.Contains(message, "no such host") {
		return f.Has(cause.DNSFailed, "%s: %s", root.Ref, message).Kubectl("kube-system", "get", "pods", "-l", "k8s-app=kube-dns")
	}
	server := in.ReconcilerOf(source, profile.SourceController)
	f.DependsOn = append(f.DependsOn, server.Group)
	return f.Has(cause.ArtifactUnreachable, "%s: %s", root.Ref, message).SettlingIf(strings.Contains(message, "no such host"), verdict.Slowly).
		Kubectl(source.Namespace, "get", resourceOf(source), "-o", "jsonpath={.status.artifact.url}")
}

// stuckDownload reads the log of a root that stays in progress: a failing download
// is retried for minutes before the status shows it. A healthy start fails once too.
func (e exam) stuckDownload(f verdict.Finding, r Reconciler, root, source *snapshot.SyncObject) (verdict.Finding, bool) {
	if root.CheckingHealth || e.Scene.NodeNow(r.Leader.Pod).Sub(root.Ready.Since) < slowDownload {
		return f, false
	}
	log := e.Scene.LogsOf(e.Run, r.Leader.Pod, r.Leader.Container.Name).Current
	if log == nil {
		return f, false
	}
	failures := slices.DeleteFunc(workload.LinesSince(log.Lines, root.Ready.Since), func(line evidence.LogLine) bool {
		return !strings.HasPrefix(line.Text, "request failed") || (line.Object != "" && line.Object != root.Namespace+"/"+root.Name)
	})
	if len(failures) < 2 {
		return f, false
	}
	return e.downloadFailure(f, root, source, failures[len(failures)-1].Text).Likely(), true
}

// AwaitsSource reports whether a Ready condition's message says only that there is nothing to act on yet.
func AwaitsSource(message string) bool { return awaitsSource.MatchString(message) }

// DownloadFailed reports whether a message says that an artifact could not be downloaded.
func DownloadFailed(message string) bool { return downloadFailed.MatchString(message) }

// KindNotServed reports whether a message says that the API server lacks the kind of an object.
func KindNotServed(message string) bool { return kindNotFound.MatchString(message) }

// AsUnservedKind words a finding for such a message.
func AsUnservedKind(f verdict.Finding) verdict.Finding {
	f.Title = "it applies an API version that is not served"
	return f.WithAdvice("Move the object to a version that is served, or restore its CRD.")
}
