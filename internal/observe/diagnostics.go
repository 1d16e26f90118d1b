package observe

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
)

const (
	// logTailLines reaches past a usage text, which some programs print after the error.
	logTailLines = 120
	maxLogBytes  = 1 << 20
	// Past fewNamespaces, one list of the whole cluster takes the place of one for each.
	fewNamespaces = 3
)

func (d *draft) readLogs(ctx context.Context, needs []evidence.Need) {
	ctx, cancel := d.client.Briefly(ctx)
	defer cancel()
	reads := map[string]func() evidence.Read[evidence.Logs]{}
	for _, need := range needs {
		if pod, container := d.Container(need.Object, need.Container); container != nil {
			reads[evidence.ContainerKey(pod, container.Name)] = func() evidence.Read[evidence.Logs] { return d.readContainerLogs(ctx, pod, container) }
		}
	}
	fill(d, &d.Logs, reads)
}

func (d *draft) readContainerLogs(ctx context.Context, pod *evidence.Pod, container *evidence.PodContainer) evidence.Read[evidence.Logs] {
	tail := func(previous bool) (*evidence.Log, *evidence.Error) {
		content, err := d.client.Text(ctx, kube.Request{
			Rule: access.GetLog, Namespace: pod.Namespace, Name: pod.Name,
			Query: url.Values{
				"container": {container.Name}, "previous": {strconv.FormatBool(previous)}, "timestamps": {"true"},
				"tailLines": {strconv.Itoa(logTailLines)}, "limitBytes": {strconv.Itoa(maxLogBytes)},
			},
		}, maxLogBytes)
		if err != nil {
			return nil, err
		}
		return convert.Log(content), nil
	}
	var (
		logs evidence.Logs
		err  *evidence.Error
	)
	together(
		func() { logs.Current, err = tail(false) },
		unless(container.Restarts == 0, func() { logs.Previous, _ = tail(true) }),
	)
	if logs.Previous != nil {
		err = nil
	}
	return evidence.ReadOf(logs, err)
}

func (d *draft) readEvents(ctx context.Context, needs []evidence.Need) {
	r := kube.Request{Rule: access.ListEvents, Query: withFields("type=Warning,involvedObject.kind=Pod")}
	if len(needs) <= fewNamespaces {
		listIn(ctx, d, &d.Events, needs, r, event)
		return
	}
	ctx, cancel := d.client.Briefly(ctx)
	defer cancel()
	byNamespace := map[string][]evidence.Event{}
	_, err := kube.List(ctx, d.client, r, func(e *corev1.Event) { byNamespace[e.Namespace] = append(byNamespace[e.Namespace], event(e)) })
	for _, need := range needs {
		store(d, &d.Events, need.Object.Namespace, evidence.ReadOf(byNamespace[need.Object.Namespace], err))
	}
}

func (d *draft) readPolicies(ctx context.Context, needs []evidence.Need) {
	listIn(ctx, d, &d.Policies, needs, kube.Request{Rule: access.ListNetworkPolicies}, policy)
}

func listIn[In, Out any](
	ctx context.Context, d *draft, into *map[string]evidence.Read[[]Out], needs []evidence.Need, r kube.Request, convert func(*In) Out,
) {
	ctx, cancel := d.client.Briefly(ctx)
	defer cancel()
	reads := map[string]func() evidence.Read[[]Out]{}
	for _, need := range needs {
		namespace := need.Object.Namespace
		reads[namespace] = func() evidence.Read[[]Out] {
			scoped := r
			scoped.Namespace = namespace
			read, _ := list(ctx, d.client, scoped, convert)
			return read
		}
	}
	fill(d, into, reads)
}

func event(e *corev1.Event) evidence.Event {
	out := evidence.Event{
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

func policy(p *networkingv1.NetworkPolicy) evidence.Policy {
	out := evidence.Policy{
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
