package controller_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

const widgets = "widget-operator"

// addWidgets adds a controller that no profile knows, behind a Service and an APIService.
func addWidgets(c *situation.Cluster, flags ...string) *model.Workloads {
	w := c.CopyOf(widgets, "ops", "example.com/widgets:v3", "0a1b2c.example.com")
	w.AskedAs, w.Endpoints = "ops/"+widgets, model.ReadOf([]model.Endpoint{{Service: "hooks", Ready: true, Ports: []int32{443}}}, nil)
	c.Want.Addons, c.Addons.Value = []string{w.AskedAs}, append(c.Addons.Value, w)
	c.APIServices = model.ReadOf([]model.APIService{{Name: "v1.example.com", Service: model.Ref{Namespace: "ops", Name: "hooks"}}}, nil)
	for _, flag := range flags {
		c.Flag(widgets, flag, "true")
	}
	return &c.Addons.Value[len(c.Addons.Value)-1]
}

func TestAddonSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("any controller: it leads", "pass", func(c *situation.Cluster) { addWidgets(c, "leader-elect") }),
		situation.OfFlux("any controller: it asks for no election", "pass", func(c *situation.Cluster) { addWidgets(c).Leases.Value = nil }),
		situation.OfFlux("any controller: it asks for one, and nobody leads", "fail NoLeader", func(c *situation.Cluster) { addWidgets(c, "leader-elect").Leases.Value = nil }),
		situation.OfFlux("any controller: its Lease has gone stale", "fail LeaseStale", func(c *situation.Cluster) {
			lease := &addWidgets(c, "enable-leader-election").Leases.Value[0]
			lease.Stamped = lease.Stamped.Add(-time.Hour)
		}),
		situation.OfFlux("any controller: an old Lease is left from when it elected", "pass", func(c *situation.Cluster) {
			lease := &addWidgets(c).Leases.Value[0]
			lease.Holder, lease.Renewed = widgets+"-5d8f7c9b6-gone1_1", lease.Renewed.Add(-time.Hour)
		}),
		situation.OfFlux("any controller: a StatefulSet", "pass", func(c *situation.Cluster) {
			w := addWidgets(c, "leader-elect")
			owner := &w.Owners.Value[0]
			owner.Kind, owner.Revision, w.Pods.Value[0].OwnerUID = model.KindStatefulSet.Name, "", owner.UID
		}),
		situation.OfFlux("any controller: a sidecar's probe fails", "fail ProbePathMissing @2s", func(c *situation.Cluster) {
			pod := &addWidgets(c).Pods.Value[0]
			sidecar := pod.Containers[0]
			sidecar.Name = "sidecar"
			pod.Containers = append(pod.Containers, sidecar)
			for _, probe := range sidecar.Probes {
				c.Answers[model.ProbeKey(pod, sidecar.Name, probe.Kind)] = situation.Answered(404, "")
			}
		}),
		situation.OfFlux("any controller: its Service has no endpoint", "fail ServiceWithoutEndpoints", func(c *situation.Cluster) { addWidgets(c).Endpoints.Value = nil }),
		situation.OfFlux("any controller: its API is not available", "fail APIServiceUnavailable", func(c *situation.Cluster) {
			addWidgets(c)
			c.APIServices.Value[0].Problem = "failing or missing response"
		}),
		situation.OfFlux("any controller: there is none of that name", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Want.Addons = []string{"ops/" + widgets} }),
	})
}

func TestAMissingAddonIsSoughtByImageOnce(t *testing.T) {
	s := situation.Healthy(t)
	s.Want.Addons = []string{situation.Balancer}
	for _, searched := range []bool{false, true} {
		s.AddonsByImage = searched
		if slices.Contains(s.After(0, "fail ControllerMissing").Needs, model.Need{Topic: model.AddonWorkloads}) == searched {
			t.Errorf("searched: %v", searched)
		}
	}
}
