package predict

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// operatorGroup is the Flux Operator's, whose objects apply others of any kind, anywhere.
const operatorGroup = "fluxcd.controlplane.io"

// find returns an object as it will be, or nil if it will not exist. known is false if that cannot be told.
func (p *predictor) find(ctx context.Context, ref model.Ref) (object *unstructured.Unstructured, known bool) {
	switch {
	case p.Applied[ref] != nil:
		return p.Applied[ref].Manifest, true
	case p.Pruned[ref] != nil:
		return nil, true
	case ref.Is(change.KindSecret), change.HasUnknownName(ref):
		return nil, false
	}
	live, err := p.cluster.Get(ctx, ref)
	return live, p.Optional("whether each "+ref.Kind+" that is referred to exists", err)
}

func (p *predictor) findProviders() {
	for _, k := range p.After.Kustomizations {
		if o := p.Applied[model.Ref(k.ID)]; o != nil && !k.Built && !k.Remote() && (o.Change != nil || len(k.Faults) > 0) {
			p.providers = append(p.providers, o)
		}
	}
	for _, o := range p.changed {
		if o.Is(model.KindHelmRelease) && p.flux[o.Ref] != nil && !p.flux[o.Ref].Remote {
			p.Skip("what the chart of %s renders", o.Ref)
			p.providers = append(p.providers, o)
		} else if isCustom(o.Ref) && !strings.HasSuffix(o.Group, ".toolkit.fluxcd.io") {
			p.providers = append(p.providers, o)
		}
	}
}

func isCustom(ref model.Ref) bool {
	return !scheme.Scheme.IsGroupRegistered(ref.Group) && ref.Group != change.KindCRD.Group && ref.Group != "apiregistration.k8s.io"
}

// mayProvide errs on the side of yes, which turns a failure into a warning.
func mayProvide(provider *change.Object, missing model.Ref) bool {
	isNew := provider.Change != nil && provider.Change.Action == build.Create
	switch {
	case provider.Is(model.KindKustomization), provider.Group == operatorGroup:
		return true
	case missing.Is(model.KindExternalArtifact):
		return !provider.Is(model.KindHelmRelease)
	case provider.Is(model.KindHelmRelease):
		target := cmp.Or(change.String(provider.Manifest, "spec", "targetNamespace"), provider.Namespace)
		if missing.Is(change.KindNamespace) {
			return isNew || target == missing.Name
		}
		return missing.Is(change.KindCRD) || (target == missing.Namespace && (isNew || !model.KindOf(missing).IsFlux()))
	case model.KindOf(missing).IsFlux():
		return false
	case missing.Is(change.KindCRD):
		return isNew && provider.Group != missing.Name
	default:
		return provider.Namespace == "" || provider.Namespace == missing.Namespace
	}
}

// unlessProvided softens a fault about a missing object if something else in the change may make that.
// What the stopped Kustomization applies cannot, as it is never applied.
func (p *predictor) unlessProvided(f model.Prediction, missing, stopped model.Ref) model.Prediction {
	f.Missing = missing
	at := slices.IndexFunc(p.providers, func(o *change.Object) bool {
		return o.Ref != f.Subject && o.Ref != stopped && o.Owner() != stopped && mayProvide(o, missing)
	})
	if at < 0 || f.Old {
		return f
	}
	f.Code, f.Title, f.Advice = cause.NotChecked.Name, "it needs what no manifest provides", "Check that a chart or an operator provides it."
	f.Message, f.Evidence = f.Message+", unless "+p.providers[at].Ref.String()+" provides it", nil
	return f
}
