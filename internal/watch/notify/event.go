// Package notify hands verdicts to Flux's notification-controller, whose Alerts and Providers pass them on.
package notify

import (
	"regexp"
	"strings"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	controller = "fluxverify"
	// reasonPassed becomes the description of a commit status, as the code of a cause does.
	reasonPassed = "VerificationSucceeded"
)

var (
	// markup is what chat services and pull requests would make a link, a mention or a tag of.
	markup  = strings.NewReplacer("<", "‹", ">", "›", "](", "] (", "`", "'")
	mention = regexp.MustCompile(`\B@\b`)
)

// newEvent is about an object that does not exist: the source, under a name of ours. An Alert can
// select only Flux's kinds, and a commit status is named after the object, so Flux's own is left alone.
func newEvent(n model.Notification) eventv1.Event {
	group := n.Source.Group + "/"
	event := eventv1.Event{
		InvolvedObject:      corev1.ObjectReference{APIVersion: group + "v1", Kind: n.Source.Kind, Namespace: n.Source.Namespace, Name: controller + "." + n.Source.Name},
		Timestamp:           metav1.NewTime(n.At),
		Message:             mention.ReplaceAllString(markup.Replace(text.Clean(n.Message)), "@ "),
		ReportingController: controller,
		// The controller drops what it has seen in the last minutes. The token tells a new verdict from a second try.
		Metadata: map[string]string{group + eventv1.MetaTokenKey: n.At.UTC().Format(time.RFC3339Nano), group + "verdict": n.Verdict},
	}
	switch verdict.Status(n.Verdict) {
	case verdict.Pass:
		event.Severity, event.Reason = eventv1.EventSeverityInfo, reasonPassed
	case verdict.Fail:
		event.Severity, event.Reason = eventv1.EventSeverityError, n.Code
	default:
		// A commit status is a success or a failure, and this is neither. Most Git providers set none
		// for this reason. Gitea would leave the commit pending, so the event names none.
		event.Severity, event.Reason = eventv1.EventSeverityError, meta.ProgressingReason
		return event
	}
	if n.Revision != "" {
		event.Metadata[group+eventv1.MetaRevisionKey] = n.Revision
	}
	if n.Commit != "" {
		// Git providers require the first since Flux 2.8, and go by the second before.
		event.Metadata[eventv1.Group+"/"+eventv1.MetaCommitKey] = n.Commit
		if n.Commit != n.Revision {
			event.Metadata[group+eventv1.MetaOriginRevisionKey] = n.Commit
		}
	}
	return event
}
