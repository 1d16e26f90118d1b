package collect

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestLinksAreLookedUp(t *testing.T) {
	create(t, "links",
		`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: far}, spec: {type: ExternalName, externalName: example.com, ports: [{port: 80}]}}`,
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: site}, spec: {rules: [{http: {paths: [
			{pathType: Prefix, path: /a, backend: {service: {name: web, port: {name: http}}}},
			{pathType: Prefix, path: /b, backend: {service: {name: far, port: {number: 443}}}},
			{pathType: Prefix, path: /c, backend: {service: {name: gone, port: {number: 80}}}}]}}]}}`)
	var got []model.Read[*model.LinkTarget]
	for _, link := range readObjects(t, "links", "ingress")["site"].Routing.Links {
		got = append(got, link.Target)
	}
	want := []model.Read[*model.LinkTarget]{
		model.ReadOf(&model.LinkTarget{Ports: []string{"80", "http"}, TargetPorts: []string{"8080"}}, nil), model.ReadOf(&model.LinkTarget{}, nil), {OK: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the targets (-want +got):\n%s", diff)
	}
}

func TestAClaimGoesByItsClass(t *testing.T) {
	documents := []string{
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}`,
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: prompt}, provisioner: example.com/disk}`,
	}
	for _, class := range []string{"late", "prompt", "absent"} {
		documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s},
			spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`, class))
	}
	create(t, "claims", documents...)
	claims := readObjects(t, "claims", "pvc")
	for _, class := range []string{"late", "prompt", "absent"} {
		if claim := claims[class]; claim.AwaitsConsumer != model.ReadOf(class == "late", nil) || claim.LacksClass != (class == "absent") {
			t.Errorf("%s: got %+v", class, claim)
		}
	}
}

func TestAServiceMaySelectAWorkloadAtZero(t *testing.T) {
	create(t, "selections",
		`{apiVersion: v1, kind: Service, metadata: {name: idle}, spec: {selector: {app: web}, ports: [{port: 80}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: lost}, spec: {selector: {app: wbe}, ports: [{port: 80}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
			template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}}}`)
	services := readObjects(t, "selections", "service")
	if idle, lost := services["idle"].Selects, services["lost"].Selects; idle != model.ReadOf(true, nil) || lost != model.ReadOf(false, nil) {
		t.Errorf("idle: %+v, lost: %+v", idle, lost)
	}
}
