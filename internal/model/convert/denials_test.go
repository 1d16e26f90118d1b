package convert

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDenials(t *testing.T) {
	const tail = `2027-01-02T10:00:01Z E0102 10:00:01.000000 1 reflector.go:205] "Failed to watch" err="failed to list *v1.EndpointSlice: endpointslices.discovery.k8s.io is forbidden: User \"system:serviceaccount:apps:mirror\" cannot list resource \"endpointslices\" in API group \"discovery.k8s.io\" in the namespace \"apps\""
2027-01-02T10:00:02Z nodes "a" is forbidden: User "system:serviceaccount:apps:mirror" cannot get resource "nodes/proxy" in API group "" at the cluster scope
2027-01-02T10:00:03Z pods is forbidden: User "system:serviceaccount:apps:mirror-tenant" cannot list resource "pods" in API group "" in the namespace "apps"
2027-01-02T10:00:04Z events is forbidden: User "system:serviceaccount:apps:mirror" cannot create resource "events" in API group "" in the namespace "apps"
2027-01-02T10:00:09Z {"message":"err=\"User \\\"system:serviceaccount:apps:mirror\\\" cannot list resource \\\"endpointslices\\\" in API group \\\"discovery.k8s.io\\\" in the namespace \\\"apps\\\"\""}
`
	var got []string
	for _, d := range Denials(tail, "system:serviceaccount:apps:mirror") {
		got = append(got, fmt.Sprint(d.Request, " ", d.Count, " ", d.Last.Sub(d.First)))
	}
	if diff := cmp.Diff([]string{"list endpointslices.discovery.k8s.io in apps 2 8s", "get nodes/proxy cluster-wide 1 0s"}, got); diff != "" {
		t.Errorf("the denials (-want +got):\n%s", diff)
	}
}
