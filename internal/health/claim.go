package health

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessClaim requires that a claim is bound, or only awaits its first consumer.
func (a *Assessor) assessClaim(o *model.GenericObject) verdict.Finding {
	switch f := a.describe(o.Ref); {
	case o.AwaitsConsumer.Err != nil:
		return a.unjudged(f, o.AwaitsConsumer.Err)
	case o.AwaitsConsumer.Value:
		return f.Pass("awaits its first consumer")
	case o.LacksClass:
		// A volume that was made by hand needs no class of that name, and binds within seconds.
		return a.assessGeneric(o).WithEvidence("there is no StorageClass " + o.StorageClass).PersistentIf(a.SeesProviders)
	default:
		return a.assessGeneric(o)
	}
}
