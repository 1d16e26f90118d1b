package flux

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Migration warns of CRDs that still store an old version.
var Migration = verdict.Rule[*Install]{
	ID: "migration", Check: cause.CRDs,
	Reads: []access.Rule{access.GetCRD},
	Judge: check(checker.checkMigrationDue),
}

func (e checker) checkMigrationDue() {
	e.Optional(e.About(e.RunSubject), e.StoredVersions.Err)
	for crd, storage := range e.StoredVersions.Value {
		old := slices.DeleteFunc(slices.Clone(storage.Stored), func(version string) bool { return version == storage.Current })
		if len(old) > 0 {
			e.Add(e.About(CRD(crd)).
				WithCode(cause.MigrationDue, "%s stores %s beside %s", crd, strings.Join(old, ", "), storage.Current).WithCommand("flux", "migrate"))
		}
	}
}
