package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var (
	badArgument = regexp.MustCompile(`(?i)unknown (?:shorthand )?flag|flag provided but not defined|flag needs an argument|bad flag syntax|` +
		`invalid (?:argument|value|boolean value) .* for .*(?:flag|-)|(?:unable to load|unknown|unrecognized|invalid) feature.?gate|feature.?gate .* not supported|` +
		`unable to (?:configure|parse|setup|set up) .*(?:selector|flag|option|jitter|algorithm|address)`)
	// UnknownKind matches the kind and the API version that a client found not to be served.
	UnknownKind       = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in version \\?"([^"\\]+)`)
	builtInBeta       = regexp.MustCompile(`^(?:[a-z]+|[a-z]+\.k8s\.io|[a-z]+\.(?:authorization|apiserver)\.k8s\.io)/v\d+(?:alpha|beta)`)
	apiCall           = regexp.MustCompile(`https://[^\s/]+/(?:apis?|version)\b|(?i:\bleases?\b|resource lock|server groups)`)
	deniedInNamespace = regexp.MustCompile(`in the namespace \\?"([a-z0-9-]+)`)
	badToken          = regexp.MustCompile(`(?:^|: )Unauthorized$|the server has asked for the client to provide credentials`)
	// A controller works without its events.
	aboutEvents = regexp.MustCompile(`(?i)events(?:\.events\.k8s\.io)?(?: "[^"]*")? is forbidden|rejected event|write event`)
	noRoute     = regexp.MustCompile(`(?i)i/o timeout|connection refused|no route to host|network is unreachable|deadline exceeded|` +
		`Client\.Timeout|handshake timeout|proxyconnect|connection lost|no such host|operation not permitted`)
)

// readLastLines looks for a known end in the log of a run that exited.
func (a *Assessor) readLastLines(f verdict.Finding, t *Target, pod *model.Pod, lines []model.LogLine) (verdict.Finding, bool) {
	for _, line := range slices.Backward(lines) {
		if line.Object != "" {
			continue
		}
		if badArgument.MatchString(line.Text) {
			if t.isApp() {
				line.Text = verdict.QuoteLog(line.Text)
			}
			return t.Edit(f.WithCode(cause.BadArgument, "%s: %s", pod.Name, line.Text)), true
		}
		if match := UnknownKind.FindStringSubmatch(line.Text); match != nil {
			code := cause.APINotServed
			if builtInBeta.MatchString(match[2]) {
				code = cause.KubernetesIncompatible
			}
			return f.WithCode(code, "%s exits because %s %s is not served", pod.Name, match[1], match[2]).SymptomIf(t.Obsolete), true
		}
	}
	if t.isApp() {
		return f, false
	}
	return a.ReadComplaints(f, pod, lines)
}

// ReadComplaints looks for the faults that a process logs whether or not they end it.
func (a *Assessor) ReadComplaints(f verdict.Finding, pod *model.Pod, lines []model.LogLine) (verdict.Finding, bool) {
	// kustomize-controller also logs what is forbidden to the tenants that it impersonates.
	account := pod.User()
	var denied, forbidden, rejected, unreachable []string
	for _, line := range lines {
		switch {
		case line.Object != "", aboutEvents.MatchString(line.Text):
		case model.DeniedByAdmission(line.Text), strings.Contains(line.Text, "failed calling webhook"):
			denied = append(denied, line.Text)
		case badToken.MatchString(line.Text):
			rejected = append(rejected, line.Text)
		case strings.Contains(line.Text, "forbidden") && strings.Contains(line.Text, account):
			forbidden = append(forbidden, line.Text)
		case apiCall.MatchString(line.Text) && noRoute.MatchString(line.Text):
			unreachable = append(unreachable, line.Text)
		}
	}
	switch {
	case len(denied) > 0:
		return f.WithCode(cause.AdmissionDenied, "%s: %s", pod.Name, denied[len(denied)-1]).TentativeIf(len(denied) == 1).
			WithCommand("kubectl", "get", "validatingadmissionpolicybindings,validatingwebhookconfigurations,mutatingwebhookconfigurations"), true
	case len(rejected) > 0:
		f = f.WithCode(cause.ControllerForbidden, "%s: %s", pod.Name, rejected[len(rejected)-1]).WithKubectl(pod.Namespace, "delete", "pod", pod.Name)
		f.Title = "the API server no longer accepts the controller's token"
		return f.WithAdvice("Check that its ServiceAccount exists, and replace the pod so that it gets a new token."), true
	case len(forbidden) > 0:
		// One denial can be a role that was a moment late.
		if match := deniedInNamespace.FindStringSubmatch(forbidden[len(forbidden)-1]); match != nil {
			f.Advice = fmt.Sprintf("Restore the RoleBinding in %s, or the ClusterRoleBinding, that gives %s this permission.", match[1], pod.Account())
		}
		return f.WithCode(cause.ControllerForbidden, "%s: %s", pod.Name, forbidden[len(forbidden)-1]).TentativeIf(len(forbidden) == 1).
			WithKubectl(pod.Namespace, "auth", "can-i", "--list", "--as", account), true
	case len(unreachable) > 0:
		return a.withEgressPolicies(f.WithCode(cause.APIServerUnreachable, "%s: %s", pod.Name, unreachable[len(unreachable)-1]), pod), true
	default:
		return f, false
	}
}

// HangsAtStart is the finding on a process that has shown no sign of life.
func (a *Assessor) HangsAtStart(f verdict.Finding, pod *model.Pod, lived time.Duration) verdict.Finding {
	f = f.WithCode(cause.APIServerUnreachable, "%s ran for %s without a log line or an open probe port, as it does when its first request hangs", pod.Name, Roughly(lived))
	return a.withEgressPolicies(f.Likely(), pod)
}

func (a *Assessor) withEgressPolicies(f verdict.Finding, pod *model.Pod) verdict.Finding {
	var names []string
	for _, policy := range a.PoliciesOf(pod) {
		if policy.Egress {
			names = append(names, policy.Name)
		}
	}
	if len(names) > 0 {
		f = f.WithEvidence("NetworkPolicies on its egress: " + strings.Join(names, ", "))
	}
	return f.WithKubectl(pod.Namespace, "describe", "networkpolicies")
}

// LinesSince drops the lines from before a time.
func LinesSince(lines []model.LogLine, start time.Time) []model.LogLine {
	return slices.DeleteFunc(slices.Clone(lines), func(l model.LogLine) bool { return !l.At.IsZero() && l.At.Before(start) })
}

// LogsCommand shows a container's present or previous log.
func LogsCommand(pod *model.Pod, container *model.PodContainer, previous bool) []string {
	command := []string{"kubectl", "-n", pod.Namespace, "logs", pod.Name, "-c", container.Name}
	if previous {
		command = append(command, "--previous")
	}
	return command
}

// IsDiagnostic reports whether a line of a log can decide a cause without being quoted in it.
func IsDiagnostic(line model.LogLine, ofController bool) bool {
	text := line.Text
	return UnknownKind.MatchString(text) || (ofController && (model.DeniedByAdmission(text) || failedWebhook.MatchString(text) ||
		deniedAccount.MatchString(text) || strings.HasPrefix(text, "request failed") || strings.HasPrefix(text, "Reconciler error: ")))
}
