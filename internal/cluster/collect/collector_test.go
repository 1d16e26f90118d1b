package collect

import (
	"io"
	"log"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// cluster is a real API server, on which each test has its own namespace.
var cluster *controlplane.ControlPlane

func TestMain(m *testing.M) {
	var err error
	if cluster, err = controlplane.Start(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
}

// create makes a namespace with some objects in it, and gives those the status that they state.
func create(t *testing.T, namespace string, documents ...string) {
	t.Helper()
	client := dynamic.NewForConfigOrDie(cluster.Config())
	for i, document := range append([]string{"{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}"}, documents...) {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		objects := client.Resource(resource).Namespace("")
		if i > 0 && resource.Resource != "storageclasses" {
			objects = client.Resource(resource).Namespace(namespace)
		}
		created, err := objects.Create(t.Context(), &object, metav1.CreateOptions{})
		if status, has := object.Object["status"]; err == nil && has {
			created.Object["status"] = status
			_, err = objects.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// kubelet serves the logs of pods by their names.
type kubelet struct {
	http.RoundTripper
	logs map[string]string
}

func (k kubelet) RoundTrip(r *http.Request) (*http.Response, error) {
	pod, isLog := strings.CutSuffix(r.URL.Path, "/log")
	if !isLog {
		return k.RoundTripper.RoundTrip(r)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(k.logs[filepath.Base(pod)]))}, nil
}

func newCollector(t *testing.T, logs map[string]string, queries ...model.Query) *Collector {
	t.Helper()
	plan, config := sets.New(access.ListAny, access.GetAny, access.GetLog, access.GetValues, access.ListStorageClasses), cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return kubelet{next, logs} })
	config.Timeout = time.Minute
	client, err := kube.NewClient(config, plan)
	if err != nil {
		t.Fatal(err)
	}
	return New(client, Config{Want: &expect.Expectations{Wait: queries}, Registry: profile.Embedded(), Plan: plan})
}

// readObjects returns the objects of one kind, by name.
func readObjects(t *testing.T, namespace, kind string) map[string]model.GenericObject {
	t.Helper()
	s := newCollector(t, nil, model.Query{Kind: kind, Namespace: namespace}).Read(t.Context(), waiters.Reading{}, nil)
	if err := s.Objects.Matches[0].Count.Err; err != nil {
		t.Fatal(err)
	}
	objects := map[string]model.GenericObject{}
	for _, o := range s.Objects.Others {
		objects[o.Name] = o
	}
	return objects
}
