//go:build e2e

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A fault is one way to break a healthy install. Each costs an install, so one that
// needs nothing of a kubelet or a controller belongs in test/integration.
type fault struct {
	// cause is the one cause to be reported, and the name of the test.
	cause string
	// controller, if set, must be the cause's only subject.
	controller string
	// settles is whether the cause ends the run within seconds.
	settles bool
	// needs is the part of the test node that the fault cannot do without.
	needs string
	// inject causes the fault, and returns once it is in view.
	inject func(f *install)
}

func testFaults(t *testing.T, faults []fault) {
	t.Parallel()
	for _, fault := range faults {
		t.Run(fault.cause, func(t *testing.T) {
			t.Parallel()
			if fault.needs != "" {
				needNode(t, fault.needs)
			}
			f := healthyInstall(t, currentFlux)
			fault.inject(f)

			var found cause
			if fault.settles {
				found = f.verify().mustSettleOn(fault.cause)
			} else {
				found = f.verify("--timeout", shortWait).mustFail(fault.cause)
			}
			if fault.controller != "" {
				f.mustBlame(found, fault.controller)
			}
		})
	}
}

func TestPodFaults(t *testing.T) {
	testFaults(t, []fault{
		{cause: "BadArgument", controller: kustomizeController, settles: true, inject: func(f *install) {
			f.addArgument(kustomizeController, "--no-such-flag")
		}},
		{cause: "OutOfMemory", controller: sourceController, settles: true, inject: func(f *install) {
			f.patchContainer(sourceController, "resources: {limits: {memory: 20Mi}, requests: {memory: 20Mi}}")
		}},
		{cause: "ProbePathMissing", controller: helmController, settles: true, inject: func(f *install) {
			f.patchContainer(helmController, "readinessProbe: {httpGet: {path: /startupz}}")
		}},
		{cause: "ImagePullFailed", controller: kustomizeController, inject: func(f *install) {
			f.patchContainer(kustomizeController, "image: mirror.invalid/fluxcd/kustomize-controller:v1.8.5")
			f.waitFor(podKind, "ErrImagePull|ImagePullBackOff")
		}},
		{cause: "Unschedulable", controller: sourceController, inject: func(f *install) {
			f.patchSpec(sourceController, "template: {spec: {nodeSelector: {pool: none}}}")
			f.waitFor(podKind, "reason: Unschedulable")
		}},
		{cause: "PodCreationRefused", controller: notificationController, inject: func(f *install) {
			f.kubectl("create", "quota", "no-pods", "--hard", "pods=0")
			f.waitFor(quotaKind, `name: no-pods .* used: pods:`)
			f.kubectl("delete", "pods", "--selector", "app="+notificationController)
			f.waitFor(deploymentKind, "type: ReplicaFailure")
		}},
	})
}

func TestLeaseFaults(t *testing.T) {
	testFaults(t, []fault{
		{cause: "SeveralLeaders", controller: helmController, settles: true, inject: func(f *install) {
			f.addArgument(helmController, "--enable-leader-election=false")
			f.patchSpec(helmController, "replicas: 2")
		}},
		{cause: "LeaseHolderForeign", controller: helmController, inject: func(f *install) {
			f.patchSpec(helmController, "replicas: 0")
			f.waitForRollout(helmController)
			f.kubectl("patch", "lease", helmController+"-leader-election", "--type", "merge", "--patch",
				"spec: {holderIdentity: laptop_7f0c3a52-1b7e-4d55-9d0e-3c1f5a8b2e64, leaseDurationSeconds: 3600}")
			f.patchSpec(helmController, "replicas: 1")
			f.waitForRollout(helmController)
		}},
		// The new pod is not Ready until it leads, and the old one does not leave until the new one is Ready.
		{cause: "LeaseHolderOutdated", controller: sourceController, inject: func(f *install) {
			f.patchSpec(sourceController, "strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}")
			f.kubectl("rollout", "restart", "deployment", sourceController)
			f.waitFor(podKind, "restartedAt: .* started: true")
			f.waitFor(eventKind, "9090: connect: connection refused")
		}},
		// The pod is Ready for good, and never leads.
		{cause: "ControllerForbidden", controller: notificationController, inject: func(f *install) {
			f.revokeLeases(notificationController)
			f.kubectl("delete", "pods", "--selector", "app="+notificationController)
			f.waitForRollout(notificationController)
		}},
	})
}

func TestServiceFaults(t *testing.T) {
	testFaults(t, []fault{
		{cause: "ServiceWithoutEndpoints", inject: func(f *install) {
			f.pin("service/" + sourceController)
			f.kubectl("patch", "service", sourceController, "--patch", "spec: {selector: {app: nothing}}")
			f.waitFor(endpointSliceKind, "endpoints: null .* kubernetes.io/service-name: source-controller")
		}},
		// A probe that every replica passes puts the standby, which serves no artifact, behind the Service.
		{cause: "StandbyInService", settles: true, inject: func(f *install) {
			f.patchContainer(sourceController, "readinessProbe: {httpGet: {path: /readyz, port: healthz}}")
			f.patchSpec(sourceController, "replicas: 2")
			f.waitUntilHealthy()
		}},
	})
}

// The pod stays Ready for 30 s, and the liveness kill then waits out a grace period of 10 minutes.
func TestFrozenProcess(t *testing.T) {
	t.Parallel()
	needNode(t, "container runtime")
	f := healthyInstall(t, currentFlux)
	f.signal(helmController, "SIGSTOP")
	f.waitForLeaseAge(helmController, 10*time.Second)

	f.mustBlame(f.verify("--timeout", shortWait).mustFail("ProbeFailing", "LeaseStale"), helmController)
}

// revokeLeases takes Leases out of the controllers' shared role, and gives them back to all but one.
func (f *install) revokeLeases(controller string) {
	f.t.Helper()
	f.kubectl("create", "role", "leases", "--resource", "leases", "--verb", "get,create,update")
	binding := []string{"create", "rolebinding", "leases", "--role", "leases"}
	for _, other := range defaultControllers {
		if other != controller {
			binding = append(binding, "--serviceaccount", f.namespace+":"+other)
		}
	}
	f.kubectl(binding...)

	var role rbacv1.ClusterRole
	name := "crd-controller-" + f.namespace
	f.pin("clusterrole/" + name)
	if err := cluster.Get(context.Background(), client.ObjectKey{Name: name}, &role); err != nil {
		f.t.Fatal(err)
	}
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "leases") })
	if err := cluster.Update(context.Background(), &role); err != nil {
		f.t.Fatal(err)
	}
}
