package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// fullCluster has a tenant with one of everything that is read.
func fullCluster(t *testing.T, namespace string) (*cluster, *flux.Tenant) {
	t.Helper()
	c := ownCluster(t, flux.Options{Namespace: namespace})
	ctx, tenant := t.Context(), c.flux.NewTenant(namespace+"-tenant", 1)
	must(t, c.server.crds.CreateForGadgets(ctx, 1))
	must(t, errors.Join(
		tenant.ApplyGadget(ctx, 0, metav1.ConditionTrue, "it works"), tenant.Create(ctx),
		c.node.ExposeApp(ctx, tenant.Apps()[0], true), c.node.ExposeApp(ctx, tenant.Apps()[1], false),
	))
	flux.Addon{Namespace: namespace + "-ops", Name: "widget-operator", Image: "example.com/widget-operator:v1"}.Install(c.node)
	return c, tenant
}

// mode is one way to run, through the library so that a hundred runs stay cheap.
type mode func(ctx context.Context, config *rest.Config, timeout time.Duration) (*verify.Report, error)

func (c *cluster) modes(tenant *flux.Tenant) map[string]mode {
	with := func(options verify.Options) mode {
		return func(ctx context.Context, config *rest.Config, timeout time.Duration) (*verify.Report, error) {
			options := options
			options.Namespace, options.Timeout = c.flux.Namespace, timeout
			return verify.Run(ctx, config, options)
		}
	}
	only := []string{tenant.Namespace}
	taken, _, err := verify.TakeBaseline(c.t.Context(), c.link.Config(), verify.Options{Namespace: c.flux.Namespace, Only: only, Timeout: patience})
	must(c.t, err)
	return map[string]mode{
		"an add-on": with(verify.Options{Components: []string{"none"}, Addons: []string{c.flux.Namespace + "-ops/widget-operator"}}),
		"a gate":    with(verify.Options{Baseline: taken, Only: only, ExpectRevision: flux.FirstCommit}),
		"preflight": with(verify.Options{UpgradeTo: "v2.8.8", Skip: []string{"crds"}}),
		"wait": with(verify.Options{Wait: []verify.Objects{
			{Kind: "deploy", Namespace: tenant.Namespace}, {Kind: "svc", Namespace: tenant.Namespace}, {Kind: "Gadget0.gadgets.example.com", Namespace: tenant.Namespace},
		}}),
		"baseline": func(ctx context.Context, config *rest.Config, timeout time.Duration) (*verify.Report, error) {
			_, report, err := verify.TakeBaseline(ctx, config, verify.Options{Namespace: c.flux.Namespace, Only: only, Timeout: timeout})
			return report, err
		},
	}
}

// The reads come from the log of a pass, so one that a mode gains is tested unasked.
func TestAFailedReadIsNeverAPassInAnyMode(t *testing.T) {
	t.Parallel()
	c, tenant := fullCluster(t, "modes")
	for name, run := range c.modes(tenant) {
		logged := *c
		logged.plugin = c.with(t, link.RefuseUpgrades())
		report, err := run(t.Context(), logged.link.Config(), patience)
		if must(t, err); report.Verdict != verify.Pass {
			t.Fatalf("%s: the causes on a healthy cluster are %+v", name, report.Causes)
		}
		var runs sync.WaitGroup
		for _, read := range logged.readsSoFar() {
			config := c.with(t, link.RefuseUpgrades(), link.Rule{Match: c.readsOf(read), Fault: readFaults["fails"]}).link.Config()
			resource, _, _ := strings.Cut(read, " ")
			runs.Go(func() {
				switch report, err := run(t.Context(), config, 0); {
				case err != nil || report.Verdict == verify.Fail:
					t.Errorf("%s, when %s fails: got %+v, %v", name, read, report, err)
				// What a verdict can do without, it must name.
				case report.Verdict == verify.Pass && !strings.Contains(strings.Join(report.Omitted, " "), resource):
					t.Errorf("%s passes when %s fails, and omits only %q", name, read, report.Omitted)
				}
			})
		}
		runs.Wait()
	}
}

func TestCustomResourcesAndTheirRoles(t *testing.T) {
	t.Parallel()
	c, tenant := fullCluster(t, "custom")
	c.flags = append(c.flags, "--managed", "--only", tenant.Namespace)
	must(t, tenant.ApplyGadget(t.Context(), 0, metav1.ConditionFalse, "no such size"))
	const gadgets = "gadget0s.gadgets.example.com"
	roles := c.run("rbac", "-n", c.flux.Namespace, "--from-cluster", "--only", tenant.Namespace, "--service-account", account).expectExit(exitPass).stdout
	if expectMentions(t, "the roles", roles, "gadget0s"); strings.Contains(roles, "secrets") || strings.Contains(roles, "'*'") {
		t.Errorf("the roles cover Secrets:\n%s", roles)
	}

	// A tenant whose role lacks the kind is told so, and that Flux itself was not judged.
	user := c.becomeAccount()
	c.grant(user, "--only", tenant.Namespace, "--service-account", account)
	v := c.verify().expectPass()
	expectMentions(t, "what was not judged", strings.Join(v.Managed.NotJudged, "\n"), gadgets, "Flux itself")
	expectSameOnReplay(t, v)

	c.grant(user, "--name", "gadgets", "--resources", gadgets, "--only", tenant.Namespace, "--service-account", account)
	c.awaitAnswer(true, user, tenant.Namespace, rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{"gadgets.example.com"}, Resources: []string{"gadget0s"}})
	c.failsWith("ObjectNotReady").about("Gadget0/" + tenant.Namespace + "/gadget").mentions("no such size")
}

func TestABriefReadingListsPodsOnlyWhereSomethingIsUnmet(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	first, second, healthy := c.addTenant(), c.addTenant(), c.addTenant()
	must(t, errors.Join(first.BreakApp(t.Context()), second.BreakApp(t.Context())))
	podsIn := func(namespace string) int {
		return len(c.link.Requests(func(r link.Request) bool { return r.Resource == "pods" && r.Namespace == namespace }))
	}
	ctx, stop := context.WithCancel(t.Context())
	readings := 0
	_, err := verify.Run(ctx, c.link.Config(), verify.Options{
		Namespace: c.flux.Namespace, Managed: true, Only: []string{first.Namespace, second.Namespace, healthy.Namespace}, Timeout: patience, NoFailFast: true,
		Progress: func(*verify.Report) {
			if readings++; readings == 2 {
				stop()
			}
		},
	})
	stop()
	must(t, err)
	expectEqual(t, "lists of pods", []int{podsIn(""), podsIn(healthy.Namespace), podsIn(first.Namespace)}, []int{0, 1, 2})
}

func TestManyNamespacesTakeOneListAKind(t *testing.T) {
	t.Parallel()
	c := waitingCluster(t)
	var manifests bytes.Buffer
	for i := range 1500 {
		fmt.Fprintf(&manifests, "---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: absent, namespace: nowhere-%d}}\n", i)
	}
	c.verifyUntil("ObjectMissing", "-f", c.writeFile("all.yaml", manifests.Bytes()))
	for _, request := range c.link.Requests(link.Resource("daemonsets")) {
		expectEqual(t, "the namespace of a list", request.Namespace, "")
	}
}
