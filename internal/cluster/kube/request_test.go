package kube

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var plan = sets.New(
	access.GetNode, access.ListPods, access.GetProxy, access.GetPortForward, access.CreatePortForward, access.GetLog,
	access.Patch(model.KindKustomization), access.ListAny,
)

func TestURL(t *testing.T) {
	client, err := NewClient(&rest.Config{Host: "https://gateway/k8s/c-1/"}, plan)
	if err != nil {
		t.Fatal(err)
	}
	proxied := func(path string) string {
		return proxyURL(Request{Rule: access.GetProxy, Namespace: "a", Name: "b:1"}.build(client.rest).URL(), model.Probe{Path: path})
	}
	plain := func(r Request) string { return r.build(client.rest).URL().String() }
	for want, got := range map[string]string{
		"/version":                  plain(Request{Path: "/version"}),
		"/apis/apps/v1/deployments": plain(Request{Rule: access.ListDeployments}),
		"/api/v1/namespaces/a/pods/b%3Fwatch=1/log":   plain(Request{Rule: access.GetLog, Namespace: "a", Name: "b?watch=1"}),
		"/api/v1/namespaces/a/pods/b:1/proxy/":        proxied("/"),
		"/api/v1/namespaces/a/pods/b:1/proxy/up?a=b":  proxied("/up?a=b"),
		"/api/v1/namespaces/a/pods/b:1/proxy/secrets": proxied("/../../../secrets"),
	} {
		if got != "https://gateway/k8s/c-1"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// gateway stands for something between the plugin and the API server.
func gateway(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(&rest.Config{Host: server.URL}, plan)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestANameCannotSteerARequest(t *testing.T) {
	client := gateway(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for _, name := range []string{"../secrets/git", "..", ""} {
		if _, _, err := Get[corev1.Node](t.Context(), client, Request{Rule: access.GetNode, Name: name}); err == nil {
			t.Errorf("%q was read", name)
		}
	}
}

func TestOnlyAListIsAList(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"an empty object": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"a login page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				_, _ = w.Write([]byte(`{"kind":"PodList"}`))
				return
			}
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		},
	} {
		if _, err := List(t.Context(), gateway(t, handler), Request{Rule: access.ListPods}, func(*corev1.Pod) {}); !err.Has(model.Failed) {
			t.Errorf("%s: got %+v", name, err)
		}
	}
}

func TestEndlessBodiesAreCutShort(t *testing.T) {
	client := gateway(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := []byte(strings.Repeat("x", 1<<10)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	pod := &model.Pod{Namespace: "a", Name: "b"}
	if log, err := client.Text(t.Context(), Request{Rule: access.GetLog, Namespace: "a", Name: "b"}, 5000); err != nil || len(log) != 5000 {
		t.Errorf("read %d bytes of a log, with the error %+v", len(log), err)
	}
	if answer := client.probeByProxy(t.Context(), pod, model.Probe{Port: 1}); !answer.Value.Healthy() {
		t.Errorf("got %+v", answer)
	}
}

func TestAGatewaysNotFoundIsNotTheObjects(t *testing.T) {
	if _, _, err := Get[corev1.Node](t.Context(), gateway(t, http.NotFound), Request{Rule: access.GetNode, Name: "a"}); !err.Transient() {
		t.Errorf("got %+v", err)
	}
}

func TestAGatewaysErrorIsNotThePods(t *testing.T) {
	client := gateway(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "bad gateway", http.StatusInternalServerError)
	})
	if answer := client.Probe(t.Context(), &model.Pod{Namespace: "a", Name: "b"}, model.Probe{Port: 1}); !answer.Err.Transient() {
		t.Errorf("got %+v", answer)
	}
}

func TestAWriteThatAdmissionRefusesIsSentOnce(t *testing.T) {
	client := gateway(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write([]byte(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":400,"message":"admission webhook \"a\" denied the request: no"}`))
	})
	err := client.Annotate(t.Context(), Request{Rule: access.Patch(model.KindKustomization), Name: "a"}, "k", "v")
	if !err.Has(model.Refused) || client.Sent() != 1 {
		t.Errorf("got %+v after %d requests", err, client.Sent())
	}
}

func TestADeniedPathOutranksOneThatFails(t *testing.T) {
	client := gateway(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/portforward") {
			http.Error(w, "forbidden", http.StatusForbidden)
		} else {
			http.Error(w, "no route", http.StatusServiceUnavailable)
		}
	})
	if answer := client.Probe(t.Context(), &model.Pod{Namespace: "a", Name: "b"}, model.Probe{Port: 1}); !answer.Err.Has(model.Forbidden) {
		t.Errorf("got %+v", answer)
	}
}

func TestARequestThatNoRuleDeclaresIsNotSent(t *testing.T) {
	client := gateway(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for _, rule := range []access.Rule{
		access.ListLeases, access.OfAnyKind("get", corev1.Resource("configmaps")), access.OfAnyKind("list", corev1.Resource("secrets")),
	} {
		if _, _, err := Get[corev1.Node](t.Context(), client, Request{Rule: rule, Name: "a"}); !err.Has(model.Undeclared) {
			t.Errorf("%s: got %+v", rule.In(""), err)
		}
	}
}
