package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// server plays source-controller.
type server struct {
	files   map[string][]byte
	down    bool
	fetches int
}

func (s *server) fetch(_ context.Context, service, path string) ([]byte, error) {
	s.fetches++
	switch archive, served := s.files[path]; {
	case s.down || service != "source-controller":
		return nil, errors.New("connection refused")
	case !served:
		return nil, fs.ErrNotExist
	default:
		return archive, nil
	}
}

// publish also collects the artifact before.
func (s *server) publish(t *testing.T, files map[string]string) model.Artifact {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	members := tar.NewWriter(zipped)
	var err error
	for name, content := range files {
		err = errors.Join(err, members.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, written := members.Write([]byte(content))
		err = errors.Join(err, written)
	}
	must(t, errors.Join(err, members.Close(), zipped.Close()))
	sum := digest.FromBytes(archive.Bytes())
	path := "/gitrepository/flux-system/fleet/" + sum.Encoded() + ".tar.gz"
	s.files = map[string][]byte{path: archive.Bytes()}
	return model.Artifact{URL: "http://source-controller.flux-system.svc.cluster.local." + path, Digest: sum.String()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAChangeOutlastsItsEarlierArtifact(t *testing.T) {
	var s server
	store := NewStore(s.fetch, "flux-system", nil)
	base := s.publish(t, map[string]string{"a": "1", "b": "1"})
	must(t, store.Keep(t.Context(), []model.Artifact{base}))
	head := s.publish(t, map[string]string{"a": "1", "b": "2"})
	must(t, store.Keep(t.Context(), []model.Artifact{head, base}))

	change, known := store.Change(base, head)
	if !known || change.Outlined || !cmp.Equal(source.Changed(change.Before, change.After), []string{"b"}) || s.fetches != 2 {
		t.Errorf("got %+v after %d fetches", change, s.fetches)
	}
	must(t, store.Keep(t.Context(), []model.Artifact{head}))
	if _, known := store.Change(base, head); known || len(store.Outlines()) != 1 {
		t.Error("an artifact is kept that is no longer wanted")
	}
}

func TestWhatCannotBeTrustedIsNotUsed(t *testing.T) {
	for want, spoil := range map[string]func(*server, *model.Artifact){
		"does not have the digest": func(_ *server, a *model.Artifact) { a.Digest = digest.FromString("other").String() },
		"unsupported digest":       func(_ *server, a *model.Artifact) { a.Digest = "md5:00" },
		"is no Service in":         func(_ *server, a *model.Artifact) { a.URL = strings.Replace(a.URL, ".flux-system.svc", ".team.svc", 1) },
		"not a gzipped archive": func(s *server, a *model.Artifact) {
			for path := range s.files {
				s.files[path], a.Digest = []byte("text"), digest.FromString("text").String()
			}
		},
	} {
		var s server
		head := s.publish(t, map[string]string{"a": "1"})
		spoil(&s, &head)
		store := NewStore(s.fetch, "flux-system", nil)
		err := store.Keep(t.Context(), []model.Artifact{head})
		if _, known := store.Change(head, head); known || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPathCannotLeaveTheProxy(t *testing.T) {
	if _, file, err := locate("http://source-controller.flux-system.svc/a/../../%2e%2e/secrets", "flux-system"); err != nil || file != "/secrets" {
		t.Errorf("got %q, %v", file, err)
	}
}

func TestAnOutageCostsOneFetchAndIsMadeUpFor(t *testing.T) {
	s := server{down: true}
	wanted := []model.Artifact{s.publish(t, map[string]string{"a": "1"}), s.publish(t, map[string]string{"a": "2"})}
	store := NewStore(s.fetch, "flux-system", nil)
	if err := store.Keep(t.Context(), wanted); err == nil || s.fetches != 1 {
		t.Errorf("got %v after %d fetches", err, s.fetches)
	}
	s.down = false
	must(t, store.Keep(t.Context(), wanted))
	if _, known := store.Change(wanted[1], wanted[1]); !known {
		t.Error("the artifact was not fetched again")
	}
}

var repository = map[string]string{
	"apps/kustomization.yaml": `namespace: apps
resources: [secret.yaml, web.yaml, "https://me:PLANTED@git.example/base"]
secretGenerator: [{name: a, literals: [a=PLANTED], files: [values.yaml, b=PLANTED], envs: [.env]}]
patches: [{target: {kind: Secret}, patch: "[{op: add, path: /stringData/a, value: PLANTED}]"}]`,
	"apps/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {a: PLANTED}}, stringData: {name: PLANTED}}\n--- PLANTED",
	"apps/list.json":   `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Secret", "data": {"a": "PLANTED"}}]}`,
	"apps/values.yaml": "{kind: PLANTED, namespace: PLANTED, resources: [PLANTED], metadata: {name: PLANTED}}",
	"apps/.env":        "a=PLANTED",
	"apps/web.yaml":    "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}, namespace: PLANTED, spec: {path: PLANTED, values: {a: PLANTED}}}",
	"sync.yaml": `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: flux-system},
  spec: {path: ./apps, prune: true, sourceRef: {kind: GitRepository, name: fleet}, postBuild: {substitute: {a: PLANTED}}}}`,
	source.AllowFile: "Namespace/old # PLANTED",
}

func TestARestartKeepsNamesAndNoValue(t *testing.T) {
	var s server
	store, base := NewStore(s.fetch, "flux-system", nil), s.publish(t, repository)
	must(t, store.Keep(t.Context(), []model.Artifact{base}))
	saved, err := json.Marshal(store.Outlines())
	if must(t, err); bytes.Contains(saved, []byte("PLANTED")) {
		t.Errorf("the state holds a value: %s", saved)
	}

	later := maps.Clone(repository)
	delete(later, "sync.yaml")
	later["apps/kustomization.yaml"] += "\n# edited"
	later[source.AllowFile] += "\nNamespace/new"
	var outlines map[string][]model.OutlinedFile
	must(t, json.Unmarshal(saved, &outlines))
	store, head := NewStore(s.fetch, "flux-system", outlines), s.publish(t, later)
	must(t, store.Keep(t.Context(), []model.Artifact{head, base}))
	change, known := store.Change(base, head)
	if !known || !change.Outlined {
		t.Fatalf("got %+v", change)
	}

	got := map[string]string{}
	for _, name := range source.Changed(change.Before, change.After) {
		content, err := change.Before.ReadFile(name)
		must(t, err)
		got[name] = string(content)
	}
	want := map[string]string{
		source.AllowFile:          "Namespace/old",
		"apps/kustomization.yaml": "---\n" + `{"resources":["secret.yaml","web.yaml"],"namespace":"apps"}`,
		"sync.yaml": "---\n" + `{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","metadata":{"name":"apps","namespace":"flux-system"},` +
			`"spec":{"path":"./apps","prune":true,"sourceRef":{"kind":"GitRepository","name":"fleet"}}}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the earlier side of the changed files (-want +got):\n%s", diff)
	}
}

func TestArtifactsThatAreNotServedTakeTurns(t *testing.T) {
	asked, artifacts := map[string]int{}, make([]model.Artifact, 3*maxRetries)
	for i := range artifacts {
		artifacts[i] = model.Artifact{URL: fmt.Sprint("http://source-controller.flux-system.svc/", i), Digest: fmt.Sprintf("sha256:%064x", i)}
	}
	store := NewStore(func(_ context.Context, _, file string) ([]byte, error) {
		asked[file]++
		return nil, fs.ErrNotExist
	}, "flux-system", nil)
	for range 1 + len(artifacts)/maxRetries {
		if err := store.Keep(t.Context(), artifacts); err != nil {
			t.Fatal(err)
		}
	}
	for i := range artifacts {
		if got := asked[fmt.Sprint("/", i)]; got != 2 {
			t.Errorf("artifact %d was asked for %d times, and not twice", i, got)
		}
	}
}
