package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const widgets = "widget-operator"

// addWidgets adds a controller that no profile knows, behind a Service and an APIService.
func (c *cluster) addWidgets(t *testing.T, flags ...string) *model.Workloads {
	w := c.copyOf(t, widgets, "ops", "example.com/widgets:v3", "0a1b2c.example.com")
	w.AskedAs, w.Endpoints = "ops/"+widgets, model.ReadOf([]model.Endpoint{{Service: "hooks", Ready: true, Ports: []int32{443}}}, nil)
	c.want.Addons, c.Addons.Value = []string{w.AskedAs}, append(c.Addons.Value, w)
	c.APIServices = model.ReadOf([]model.APIService{{Name: "v1.example.com", Service: model.Ref{Namespace: "ops", Name: "hooks"}}}, nil)
	for _, flag := range flags {
		c.flag(widgets, flag, "true")
	}
	return &c.Addons.Value[len(c.Addons.Value)-1]
}

var addonSituations = []situation{
	{"any controller: it leads", "pass", func(t *testing.T, c *cluster) { c.addWidgets(t, "leader-elect") }},
	{"any controller: it asks for no election", "pass", func(t *testing.T, c *cluster) { c.addWidgets(t).Leases.Value = nil }},
	{"any controller: it asks for one, and nobody leads", "fail NoLeader", func(t *testing.T, c *cluster) { c.addWidgets(t, "leader-elect").Leases.Value = nil }},
	{"any controller: its Lease has gone stale", "fail LeaseStale", func(t *testing.T, c *cluster) {
		lease := &c.addWidgets(t, "enable-leader-election").Leases.Value[0]
		lease.Stamped = lease.Stamped.Add(-time.Hour)
	}},
	{"any controller: an old Lease is left from when it elected", "pass", func(t *testing.T, c *cluster) {
		lease := &c.addWidgets(t).Leases.Value[0]
		lease.Holder, lease.Renewed = widgets+"-5d8f7c9b6-gone1_1", lease.Renewed.Add(-time.Hour)
	}},
	{"any controller: a StatefulSet", "pass", func(t *testing.T, c *cluster) {
		w := c.addWidgets(t, "leader-elect")
		owner := &w.Owners.Value[0]
		owner.Kind, owner.Revision, w.Pods.Value[0].OwnerUID = model.KindStatefulSet.Name, "", owner.UID
	}},
	{"any controller: a sidecar's probe fails", "fail ProbePathMissing @2s", func(t *testing.T, c *cluster) {
		pod := &c.addWidgets(t).Pods.Value[0]
		sidecar := pod.Containers[0]
		sidecar.Name = "sidecar"
		pod.Containers = append(pod.Containers, sidecar)
		for _, probe := range sidecar.Probes {
			c.Answers[model.ProbeKey(pod, sidecar.Name, probe.Kind)] = answered(404, "")
		}
	}},
	{"any controller: its Service has no endpoint", "fail ServiceWithoutEndpoints", func(t *testing.T, c *cluster) { c.addWidgets(t).Endpoints.Value = nil }},
	{"any controller: its API is not available", "fail APIServiceUnavailable", func(t *testing.T, c *cluster) {
		c.addWidgets(t)
		c.APIServices.Value[0].Problem = "failing or missing response"
	}},
	{"any controller: there is none of that name", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) { c.want.Addons = []string{"ops/" + widgets} }},
}
