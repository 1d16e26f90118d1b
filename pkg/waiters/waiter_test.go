package waiters_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

var deployments = appsv1.SchemeGroupVersion.WithResource("deployments")

// server has no controllers, so a Deployment's status is whatever a test writes.
type server struct {
	*testing.T
	config *rest.Config
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (s server) client(change func(*rest.Config)) dynamic.Interface {
	config := rest.CopyConfig(s.config)
	config.QPS = -1
	change(config)
	return dynamic.NewForConfigOrDie(config)
}

func (s server) admin() dynamic.Interface { return s.client(func(*rest.Config) {}) }

func (s server) create(name string, ready bool) waiters.Object {
	var object unstructured.Unstructured
	err := yaml.Unmarshal([]byte(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: `+name+`}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`), &object)
	if err == nil {
		_, err = s.admin().Resource(deployments).Namespace("default").Create(s.Context(), &object, metav1.CreateOptions{})
	}
	if err != nil {
		s.Fatal(err)
	}
	s.setReady(name, ready)
	return waiters.Object{Resource: deployments, Namespace: "default", Name: name}
}

func (s server) setReady(name string, ready bool) {
	patch := `{"status":null}`
	if ready {
		patch = `{"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1,"conditions":[
			{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`
	}
	_, err := s.admin().Resource(deployments).Namespace("default").Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	if err != nil {
		s.Fatal(err)
	}
}

// wait calls each step after one round, and gives up when the steps run out.
func (s server) wait(client dynamic.Interface, objects []waiters.Object, steps ...func()) (results []waiters.Result, rounds int, err error) {
	ctx, giveUp := context.WithCancel(s.Context())
	defer giveUp()
	steps = append(steps, giveUp)
	results, err = waiters.Waiter{Client: client, Interval: time.Millisecond, Progress: func([]waiters.Result) {
		steps[rounds]()
		rounds++
	}}.Wait(ctx, objects...)
	return results, rounds, err
}

func TestWait(t *testing.T) {
	plane, err := controlplane.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := plane.Stop(); err != nil {
			t.Error(err)
		}
	})
	run := func(name string, test func(server)) {
		t.Run(name, func(t *testing.T) { test(server{t, plane.Config()}) })
	}

	run("all must be Current in one round", func(s server) {
		objects := []waiters.Object{s.create("first", true), s.create("second", false)}
		_, rounds, err := s.wait(s.admin(), objects,
			func() { s.setReady("first", false); s.setReady("second", true) },
			func() { s.setReady("first", true) })
		if err != nil || rounds != 3 {
			s.Errorf("ended after %d rounds with %v", rounds, err)
		}
	})

	run("the error names what was not Current", func(s server) {
		objects := []waiters.Object{s.create("done", true), s.create("stuck", false), {Resource: deployments, Namespace: "default", Name: "absent"}}
		results, _, err := s.wait(s.admin(), objects)
		if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "done") || !strings.Contains(err.Error(), "deployments.apps/default/stuck is InProgress") {
			s.Errorf("got %v", err)
		}
		if results[0].Status != status.CurrentStatus || results[2].Status != status.NotFoundStatus {
			s.Errorf("got %+v", results)
		}
	})

	run("what cannot be read is not Current", func(s server) {
		nobody := s.client(func(c *rest.Config) { c.Impersonate.UserName = "nobody" })
		results, _, err := s.wait(nobody, []waiters.Object{s.create("hidden", true)})
		if err == nil || results[0].Status != status.UnknownStatus || !strings.Contains(results[0].Message, "forbidden") {
			s.Errorf("got %+v, %v", results, err)
		}
	})

	run("a round is one list, or a get each for a caller who may not list", func(s server) {
		objects := []waiters.Object{s.create("one", true), s.create("two", true), s.create("three", true)}
		for denied, want := range map[bool]int32{false: 1, true: 4} {
			var requests atomic.Int32
			counted := s.client(func(c *rest.Config) {
				c.Wrap(func(next http.RoundTripper) http.RoundTripper {
					return roundTripper(func(r *http.Request) (*http.Response, error) {
						if requests.Add(1); denied && strings.HasSuffix(r.URL.Path, "/deployments") {
							r.Header.Set("Impersonate-User", "nobody")
						}
						return next.RoundTrip(r)
					})
				})
			})
			if _, _, err := s.wait(counted, objects); err != nil || requests.Load() != want {
				s.Errorf("listing denied: %v; %d requests, ending with %v", denied, requests.Load(), err)
			}
		}
	})

	run("failed requests are tried again, past any cache", func(s server) {
		var requests atomic.Int32
		flaky := s.client(func(c *rest.Config) {
			c.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					if r.URL.Query().Has("resourceVersion") {
						s.Errorf("asked for a cached read: %s", r.URL)
					}
					if requests.Add(1) == 1 {
						return nil, errors.New("the link is down")
					}
					return next.RoundTrip(r)
				})
			})
		})
		if _, rounds, err := s.wait(flaky, []waiters.Object{s.create("flaky", true)}, func() {}); err != nil || rounds != 2 {
			s.Errorf("ended after %d rounds with %v", rounds, err)
		}
	})
}

func TestAnEmptySetIsAnError(t *testing.T) {
	if _, err := (waiters.Waiter{}).Wait(t.Context()); !errors.Is(err, waiters.ErrNoObjects) {
		t.Errorf("got %v", err)
	}
}

func TestComputeRefusesAnObjectWithoutAKind(t *testing.T) {
	if result, err := waiters.Compute(&appsv1.Deployment{}); err == nil {
		t.Errorf("got %+v", result)
	}
}
