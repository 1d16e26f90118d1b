package collect

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// readValues dates the ConfigMaps from which Flux's objects take values. It asks for no data.
func (d *draft) readValues(ctx context.Context) {
	configMaps := sets.New[model.Ref]()
	for _, o := range d.Objects.Flux {
		for _, ref := range o.Values {
			if ref.Is(model.KindConfigMap) {
				configMaps.Insert(ref)
			}
		}
	}
	d.Objects.Values = waiters.Each(maxAtOnce, slices.SortedFunc(maps.Keys(configMaps), model.Ref.Compare), func(ref model.Ref) model.ValuesWritten {
		return model.ValuesWritten{Of: ref, At: d.readLastWrite(ctx, ref)}
	})
}

func (d *draft) readEdits(ctx context.Context, needs []model.Need) {
	reads := map[string]func() model.Read[time.Time]{}
	for _, need := range needs {
		reads[need.Object.String()] = func() model.Read[time.Time] { return d.readLastWrite(ctx, need.Object) }
	}
	fill(d, &d.Edits, reads)
}

// readLastWrite is zero for a ConfigMap that does not exist.
func (d *draft) readLastWrite(ctx context.Context, configMap model.Ref) model.Read[time.Time] {
	r := kube.Request{Rule: access.GetValues, Namespace: configMap.Namespace, Name: configMap.Name, Accept: acceptMetadata}
	live, _, err := kube.Get[metav1.PartialObjectMetadata](ctx, d.client, r)
	switch {
	case err == nil:
		return model.ReadOf(convert.ValuesWritten(live), nil)
	case err.Has(model.NotFound):
		err = nil // It may be optional, and otherwise its user will say so.
	}
	return model.ReadOf(time.Time{}, err)
}
