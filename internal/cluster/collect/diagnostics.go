package collect

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const (
	// logTailLines reaches past a usage text, which some programs print after the error.
	logTailLines = 120
	maxLogBytes  = 1 << 20
)

func (d *draft) readLogs(ctx context.Context, needs []model.Need) {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()
	reads := map[string]func() model.Read[model.Logs]{}
	for _, need := range needs {
		if pod, container := d.Container(need.Object, need.Container); container != nil {
			reads[model.ContainerKey(pod, container.Name)] = func() model.Read[model.Logs] { return d.readContainerLogs(ctx, pod, container) }
		}
	}
	fill(d, &d.Logs, reads)
}

func (d *draft) readContainerLogs(ctx context.Context, pod *model.Pod, container *model.PodContainer) model.Read[model.Logs] {
	tail := func(previous bool) (*model.Log, *model.Error) {
		content, err := d.readTail(ctx, pod, container.Name, previous)
		if err != nil {
			return nil, err
		}
		return convert.Log(content), nil
	}
	var (
		logs model.Logs
		err  *model.Error
	)
	together(
		func() { logs.Current, err = tail(false) },
		unless(container.Restarts == 0, func() { logs.Previous, _ = tail(true) }),
	)
	if logs.Previous != nil {
		err = nil
	}
	return model.ReadOf(logs, err)
}

func (d *draft) readTail(ctx context.Context, pod *model.Pod, container string, previous bool) (string, *model.Error) {
	return d.client.Text(ctx, kube.Request{
		Rule: access.GetLog, Namespace: pod.Namespace, Name: pod.Name,
		Query: url.Values{
			"container": {container}, "previous": {strconv.FormatBool(previous)}, "timestamps": {"true"},
			"tailLines": {strconv.Itoa(logTailLines)}, "limitBytes": {strconv.Itoa(maxLogBytes)},
		},
	}, maxLogBytes)
}

func (d *draft) readEvents(ctx context.Context, needs []model.Need) {
	query := waiters.Query{FieldSelector: "type=Warning,involvedObject.kind=Pod"}
	query.Resource = corev1.SchemeGroupVersion.WithResource("events")
	listIn(ctx, d, &d.Events, needs, query, event)
}

func (d *draft) readStops(ctx context.Context, needs []model.Need) {
	query := waiters.Query{FieldSelector: "reason=Killing,involvedObject.kind=Pod"}
	query.Resource = corev1.SchemeGroupVersion.WithResource("events")
	listIn(ctx, d, &d.Stops, needs, query, func(e *corev1.Event) model.Stop { return model.Stop{Pod: e.InvolvedObject.Name, At: event(e).Last} })
}

func (d *draft) readJobEnds(ctx context.Context, needs []model.Need) {
	failures := []string{batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy}
	query := waiters.Query{FieldSelector: "involvedObject.kind=Job,reason!=SuccessfulCreate,reason!=SuccessfulDelete"}
	query.Resource = corev1.SchemeGroupVersion.WithResource("events")
	listIn(ctx, d, &d.JobEnds, needs, query, func(e *corev1.Event) model.JobEnd {
		end := model.JobEnd{Job: e.InvolvedObject.Name, At: event(e).Last}
		if slices.Contains(failures, e.Reason) {
			end.Failure = e.Reason
		}
		return end
	})
}

func (d *draft) readCreateFailures(ctx context.Context, needs []model.Need) {
	query := waiters.Query{FieldSelector: "type=Warning,reason=FailedCreate"}
	query.Resource = corev1.SchemeGroupVersion.WithResource("events")
	listIn(ctx, d, &d.CreateFailures, needs, query, func(e *corev1.Event) model.CreateFailure {
		return model.CreateFailure{OwnerUID: string(e.InvolvedObject.UID), Message: e.Message, At: event(e).Last}
	})
}

func (d *draft) readPolicies(ctx context.Context, needs []model.Need) {
	listIn(ctx, d, &d.Policies, needs, waiters.Query{Object: waiters.Object{Resource: networkingv1.SchemeGroupVersion.WithResource("networkpolicies")}}, policy)
}

// listIn repeats a query in the namespace of each need.
func listIn[In, Out any](ctx context.Context, d *draft, into *map[string]model.Read[[]Out], needs []model.Need, query waiters.Query, convert func(*In) Out) {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()
	var queries []waiters.Query
	for _, need := range needs {
		query.Namespace = need.Object.Namespace
		queries = append(queries, query)
	}
	reads, _ := readAll(ctx, d.client, queries, func(_ waiters.Query, live runtime.Object) ([]Out, error) {
		typed, err := kube.As[In](live)
		if err != nil {
			return nil, err
		}
		return []Out{convert(typed)}, nil
	})
	for i, read := range reads {
		store(d, into, queries[i].Namespace, read)
	}
}

func event(e *corev1.Event) model.Event {
	out := model.Event{
		PodUID: string(e.InvolvedObject.UID), Reason: e.Reason, Message: e.Message,
		Count: max(e.Count, 1), Last: cmp.Or(e.LastTimestamp.UTC(), e.EventTime.UTC()),
	}
	if e.Series != nil {
		out.Count, out.Last = e.Series.Count, e.Series.LastObservedTime.UTC()
	}
	// The path reads spec.containers{NAME}.
	_, container, _ := strings.Cut(e.InvolvedObject.FieldPath, "{")
	out.Container = strings.TrimSuffix(container, "}")
	return out
}

func policy(p *networkingv1.NetworkPolicy) model.Policy {
	out := model.Policy{
		Name:    p.Name,
		Ingress: slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeIngress),
		Egress:  slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress),
	}
	if selector, err := metav1.LabelSelectorAsSelector(&p.Spec.PodSelector); err == nil {
		out.PodSelector = selector.String()
	}
	for _, rule := range p.Spec.Ingress {
		byAddress := slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock != nil })
		if len(rule.From) > 0 && !byAddress {
			continue
		}
		if len(rule.Ports) == 0 {
			out.FromNodes = append(out.FromNodes, "*")
		}
		for _, port := range rule.Ports {
			// A name or a range may hold the port, and "none admits it" must be true.
			if port.Port == nil || port.EndPort != nil || port.Port.IntValue() == 0 {
				out.FromNodes = append(out.FromNodes, "*")
			} else {
				out.FromNodes = append(out.FromNodes, port.Port.String())
			}
		}
	}
	return out
}
