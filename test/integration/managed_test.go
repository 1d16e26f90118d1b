package integration

import (
	"fmt"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// addTenant gives Flux a namespace to manage. On the shared server, keep to it with --only.
func (c *cluster) addTenant() *flux.Tenant {
	c.t.Helper()
	tenant := c.flux.NewTenant(fmt.Sprintf("tenant-%d", lastNamespace.Add(1)), 1)
	must(c.t, tenant.Create(c.t.Context()))
	return tenant
}

func appOf(tenant *flux.Tenant) string {
	return "Deployment/" + tenant.Namespace + "/" + tenant.App().Name
}

func TestManagedRoleIsEnough(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Namespace: "managed"})
	tenant := c.addTenant()
	c.runAsAccountWith("--managed")

	c.takeBaseline("before.json").expectPass()
	v := c.verify("--baseline=before.json").expectPass()
	// The root, its source and Flux's three Services count too.
	expectEqual(t, "objects", len(v.Managed.Objects), 2+3+flux.ObjectsPerTenant+flux.AppliersPerTenant)

	must(t, tenant.BreakApp(t.Context()))
	c.failsWith("OutOfMemory", "--managed").about(appOf(tenant))
}

func TestDeniedListIsInconclusiveUnlessLeftOut(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	open, closed := c.addTenant().Namespace, c.addTenant().Namespace
	c.link.SetRules(link.RefuseUpgrades(), link.Rule{
		Match: func(r link.Request) bool { return r.Resource == "helmreleases" && r.Namespace != open },
		Fault: link.Forbid,
	})

	c.verify("--managed", "--only", open+","+closed).expectInconclusive("AccessDenied").mentions("helmreleases", closed)
	c.verify("--managed", "--only", open).expectPass()
}
