package collect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// RequestReconcile asks for objects of a snapshot to be reconciled now. Later snapshots carry the outcome.
func (o *Collector) RequestReconcile(ctx context.Context, s *model.Snapshot, objects []model.Ref) (asked bool) {
	if s.Elapsed < o.askAgainAt {
		return false
	}
	root := ptr.Deref(s.Root.Value, model.FluxObject{})
	due := slices.DeleteFunc(slices.Clone(objects), func(ref model.Ref) bool {
		last, askedBefore := o.askedAt[ref]
		return askedBefore && s.Elapsed-last < timing.Retry
	})
	token := time.Now().UTC().Format(time.RFC3339Nano)
	errs := waiters.Each(maxAtOnce, due, func(ref model.Ref) *model.Error {
		query, _ := queryFor(s.APIs.Value, ref)
		r := kube.Request{Rule: access.Patch(model.KindOf(ref)), Version: query.Resource.Version, Namespace: ref.Namespace, Name: ref.Name}
		return o.client.Annotate(ctx, r, convert.AnnotationRequestedAt, token)
	})
	o.requests.Err = nil
	for i, ref := range due {
		switch err := errs[i]; {
		case ref == root.Ref:
			o.requests.Root = model.ReadOf(token, err)
		case ref == root.Source:
			o.requests.Source = model.ReadOf(token, err)
		case err == nil || err.Has(model.NotFound):
			o.askedAt[ref] = s.Elapsed
		default:
			o.requests.Err = err
		}
	}
	if cmp.Or(errs...) != nil {
		o.askPause = min(max(2*o.askPause, timing.Slack), timing.Retry)
		o.askAgainAt = s.Elapsed + o.askPause
	}
	return len(due) > 0
}
