package predict

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var buildAdvice = map[build.Reason]string{
	build.PathNotFound:      "Correct spec.path, or add the folder.",
	build.VariableUnset:     "Give the variable a value or a default, as in ${NAME:=value}, or write $${NAME} to keep it as it is.",
	build.ConfigMapNotFound: "Create the ConfigMap, or mark the reference optional.",
	build.DecryptionMissing: "Give the Kustomization a spec.decryption.",
}

func (p *predictor) checkBuilds() {
	for _, fault := range slices.Concat(p.Difference.NewFaults, p.Difference.OldFaults) {
		k := model.Ref(fault.Kustomization)
		if fault.Reason == build.LimitExceeded {
			p.Predict(change.OverLimit(fault, k))
			continue
		}
		f := p.fault(cause.BuildFailed, k, "%v", fault)
		f.Origin, f.Advice, f.Evidence = cmp.Or(fault.File, f.Origin), buildAdvice[fault.Reason], p.wouldStop(k)
		f.Old = slices.Contains(p.Difference.OldFaults, fault)
		// A suspended Kustomization is not built until it is resumed.
		f.Harmless = p.flux[k] != nil && p.flux[k].Suspended
		if fault.Reason == build.ConfigMapNotFound {
			f = p.unlessProvided(f, model.Ref(fault.Object), k)
		}
		p.Predict(f)
	}
}
