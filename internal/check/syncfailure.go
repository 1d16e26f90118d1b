package check

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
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
	awaitsSource   = regexp.MustCompile(`(?i)artifact not found|source is not ready|\.source\.toolkit\.fluxcd\.io "[^"]+" not found$|^Source '.*' not found|New reconciliation triggered`)
	downloadFailed = regexp.MustCompile(`(?i)failed to download|giving up after`)
	storedVersion  = regexp.MustCompile(`CustomResourceDefinition\S*?([a-z]+\.[a-z.]+\.fluxcd\.io)\b.*storedVersions\[\d+\]: Invalid value: \\?"(\w+)`)
)

func sourceFailure(f Finding, source *snapshot.SyncObject) Finding {
	ready, code := source.Ready, cause.SyncFailed
	// A lookup or a dial can fail on the way to a token, under the reason AuthenticationFailed.
	switch {
	case lookupFailed.MatchString(ready.Message):
		code = cause.DNSFailed
	case strings.Contains(ready.Message, "dial tcp"):
		code = cause.SourceUnreachable
	case ready.Reason == "AuthenticationFailed" || authFailed.MatchString(ready.Message):
		code = cause.SourceAuthFailed
	case connectFailed.MatchString(ready.Message):
		code = cause.SourceUnreachable
	}
	return f.has(code, "%s: %s", source.Ref, ready.Message)
}

func (j *judge) rootFailure(f Finding, r reconciler, root, source *snapshot.SyncObject, ready snapshot.Condition) Finding {
	message := ready.Message
	if awaitsSource.MatchString(message) || ready.Reason == "DependencyNotReady" {
		f = pending(f, r, "%s: %s", root.Ref, message)
		f.explainedBy = append(f.explainedBy, j.reconcilerOf(source, profile.SourceController).domain)
		return f
	}
	if downloadFailed.MatchString(message) {
		return j.downloadFailure(f, root, source, message)
	}
	if webhook := j.blockingWebhook(); webhook != "" {
		f = f.has(cause.WebhookUnavailable, "%s: %s", root.Ref, message)
		f.Status, f.Title = Fail, "the API server cannot call the webhook "+webhook
		f.explainedBy = append(f.explainedBy, webhookDomain(webhook))
		return f
	}

	code := cause.SyncFailed
	if match := storedVersion.FindStringSubmatch(message); match != nil {
		// Git's CRD lacks a stored version. If that is the newest, Git is the older of the two.
		if served := j.s.APIs.Value[match[1]]; len(served) > 0 && served[0] == match[2] {
			code = cause.GitBehindCluster
		} else {
			return f.has(cause.StoredVersionRemoved, "%s: %s", root.Ref, message).run("flux", "migrate").asTentative(true)
		}
	} else if match := unknownKind.FindStringSubmatch(message); match != nil {
		if group, _, _ := strings.Cut(match[2], "/"); profile.IsFluxGroup(group) && j.removed(group, match[2]) {
			code = cause.GitBehindCluster
		}
	}
	return f.has(code, "%s: %s", root.Ref, message)
}

// removed reports whether a group version is one that the running Flux has dropped.
func (j *judge) removed(group, groupVersion string) bool {
	minor := j.minor
	return minor != nil && slices.ContainsFunc(profile.Embedded().FluxAPIs(), func(api profile.API) bool {
		return api.Group() == group && slices.ContainsFunc(api.Versions, func(v profile.APIVersion) bool {
			return group+"/"+v.Name == groupVersion && v.RemovedIn != nil && !minor.LessThan(v.RemovedIn)
		})
	})
}

func (j *judge) downloadFailure(f Finding, root, source *snapshot.SyncObject, message string) Finding {
	// "No such host" is an answer from a DNS that works, about an address that is wrong.
	if lookupFailed.MatchString(message) && !strings.Contains(message, "no such host") {
		return f.has(cause.DNSFailed, "%s: %s", root.Ref, message).kubectl("kube-system", "get", "pods", "-l", "k8s-app=kube-dns")
	}
	server := j.reconcilerOf(source, profile.SourceController)
	f.explainedBy = append(f.explainedBy, server.domain)
	return f.has(cause.ArtifactUnreachable, "%s: %s", root.Ref, message).
		kubectl(source.Namespace, "get", resourceOf(source), "-o", "jsonpath={.status.artifact.url}")
}

// stuckDownload reads the log of a root that stays in progress: a failing download
// is retried for minutes before the status shows it. A healthy start fails once too.
func (j *judge) stuckDownload(f Finding, r reconciler, root, source *snapshot.SyncObject) (Finding, bool) {
	if root.CheckingHealth || j.nodeNow(r.leader.Pod).Sub(root.Ready.Since) < slowDownload {
		return f, false
	}
	log := j.logs(r.leader.Pod, r.leader.Container.Name).Current
	if log == nil {
		return f, false
	}
	failures := slices.DeleteFunc(since(log.Lines, root.Ready.Since), func(line evidence.LogLine) bool {
		return !strings.HasPrefix(line.Text, "request failed") || (line.Object != "" && line.Object != root.Namespace+"/"+root.Name)
	})
	if len(failures) < 2 {
		return f, false
	}
	return j.downloadFailure(f, root, source, failures[len(failures)-1].Text).asLikely(), true
}

func isGit(w evidence.Writer) bool { return w.Manager == profile.KustomizeController }

// checkHandApplied finds images that were set past Git and that the root has not
// reconciled since. If they outlast a reconcile, Git agrees with them.
func (j *judge) checkHandApplied(root *snapshot.SyncObject) {
	r := j.reconcilerOf(root, profile.KustomizeController)
	if r.leader == nil || root.Suspended {
		return
	}
	reconciled := lastReconciled(root).Add(-j.nodeSkew(r.leader.Pod))
	for _, c := range j.flux {
		d := c.Deployment
		if d.Pinned || slices.ContainsFunc(d.ImageWriters, isGit) || !slices.Contains(root.Deployments, d.Namespace+"/"+d.Name) {
			continue
		}
		for _, writer := range d.ImageWriters {
			if writer.At.After(reconciled) {
				f := Finding{Check: cause.Sync, Subject: c.Subject(), Controller: c.Name(), domain: cause.Sync, explainedBy: []string{c.Subject()}}
				j.add(f.has(cause.GitBehindCluster, "%q set the image of %s to %s, and %s has not reconciled since",
					writer.Manager, c.Name(), tagOf(c.Spec.Image), root.Ref).asLikely().run(reconcileCommand(root)...))
			}
		}
	}
}
