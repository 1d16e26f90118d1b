// Package chartserver serves charts and images to tests from a loopback address, as a chart repository and an OCI registry in one.
package chartserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

// The media types of the layers that Publish and PushArtifact make.
const (
	ChartMediaType    = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	ArtifactMediaType = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// T is the part of a test that a Server needs.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Server has its index at URL, and its charts also as oci://HOST/charts/NAME. It is safe for concurrent use.
type Server struct {
	*httptest.Server
	// Host is the address with its port.
	Host string

	tb       T
	registry http.Handler

	mu        sync.Mutex
	entries   map[string][]entry
	files     map[string][]byte
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
}

type entry struct {
	helmchart.Metadata
	URLs    []string  `json:"urls"`
	Digest  string    `json:"digest"`
	Created time.Time `json:"created"`
}

// Start returns a server that speaks plain HTTP until the test ends.
func Start(tb T) *Server { return start(tb, (*httptest.Server).Start) }

// StartTLS returns a server with the certificate of httptest.
func StartTLS(tb T) *Server { return start(tb, (*httptest.Server).StartTLS) }

func start(tb T, listen func(*httptest.Server)) *Server {
	quiet := log.New(io.Discard, "", 0)
	s := &Server{tb: tb, registry: registry.New(registry.Logger(quiet)), entries: map[string][]entry{}, files: map[string][]byte{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Config.ErrorLog = quiet
	listen(s.Server)
	s.Host = s.Listener.Addr().String()
	tb.Cleanup(s.Close)
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	if strings.HasPrefix(r.URL.Path, "/v2/") {
		s.registry.ServeHTTP(w, r)
	} else if content := s.file(r.URL.Path); content == nil {
		http.NotFound(w, r)
	} else {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

func (s *Server) file(path string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if path == "/index.yaml" && s.files[path] == nil {
		s.files[path], _ = yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": s.entries})
	}
	return s.files[path]
}

// Serve puts a file at a path, such as /schema.json.
func (s *Server) Serve(path string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = content
}

// Intercept shows each request to a function first, which returns true if it has answered. It may delay or refuse them, for example.
func (s *Server) Intercept(handle func(http.ResponseWriter, *http.Request) (answered bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = handle
}

// Requests returns the method and path of each request since it was last called.
func (s *Server) Requests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

// Publish serves a chart under the name and version of its Chart.yaml, in place of any that had them. It returns the digest of its manifest.
func (s *Server) Publish(chart map[string]string) string {
	s.tb.Helper()
	var metadata helmchart.Metadata
	s.must(yaml.Unmarshal([]byte(chart["Chart.yaml"]), &metadata))
	return s.PublishArchive(metadata, Archive(metadata.Name+"/", chart))
}

// PublishArchive is Publish for a chart that is packaged already, well or not.
func (s *Server) PublishArchive(metadata helmchart.Metadata, archive []byte) string {
	s.tb.Helper()
	file := fmt.Sprintf("%s-%s.tgz", metadata.Name, metadata.Version)
	s.mu.Lock()
	others := slices.DeleteFunc(s.entries[metadata.Name], func(e entry) bool { return e.Version == metadata.Version })
	s.entries[metadata.Name] = append(others, entry{metadata, []string{file}, fmt.Sprintf("%x", sha256.Sum256(archive)), time.Now()})
	s.files["/"+file], s.files["/index.yaml"] = archive, nil
	s.mu.Unlock()
	return s.PushLayer(path.Join("charts", metadata.Name)+":"+strings.ReplaceAll(metadata.Version, "+", "_"), ChartMediaType, archive)
}

// PushArtifact does what `flux push artifact` does for NAME:TAG, and returns the digest.
func (s *Server) PushArtifact(reference string, files map[string]string) string {
	s.tb.Helper()
	return s.PushLayer(reference, ArtifactMediaType, Archive("", files))
}

// PushLayer serves a manifest with one layer as NAME:TAG, and returns its digest.
func (s *Server) PushLayer(reference, mediaType string, content []byte) string {
	s.tb.Helper()
	return s.push(reference, s.image(mediaType, content))
}

// PushImage serves a tiny image as NAME:TAG, and returns its digest. With platforms, such as linux/amd64, it is an index.
func (s *Server) PushImage(reference string, platforms ...string) string {
	s.tb.Helper()
	if len(platforms) == 0 {
		return s.PushLayer(reference, string(types.OCILayer), Archive("", nil))
	}
	var index v1.ImageIndex = empty.Index
	for _, text := range platforms {
		platform, err := v1.ParsePlatform(text)
		s.must(err)
		image := s.image(string(types.OCILayer), Archive("", map[string]string{"platform": text}))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return s.push(reference, index)
}

// PushImageOf serves an image that runs as a user.
func (s *Server) PushImageOf(reference, user string) {
	s.tb.Helper()
	image, err := mutate.Config(s.image(string(types.OCILayer), Archive("", nil)), v1.Config{User: user})
	s.must(err)
	s.push(reference, image)
}

func (s *Server) image(mediaType string, layer []byte) v1.Image {
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(layer, types.MediaType(mediaType)))
	s.must(err)
	return image
}

type manifest interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

func (s *Server) push(reference string, m manifest) string {
	s.tb.Helper()
	tag, err := name.NewTag(s.Host + "/" + reference)
	s.must(err)
	s.must(remote.Push(tag, m, remote.WithTransport(direct{s.registry})))
	digest, err := m.Digest()
	s.must(err)
	return digest.String()
}

// direct reaches a handler without a request that would be counted or intercepted.
type direct struct{ http.Handler }

func (d direct) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder, served := httptest.NewRecorder(), req.Clone(req.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	d.ServeHTTP(recorder, served)
	resp := recorder.Result()
	resp.Request = req
	return resp, served.Body.Close()
}

func (s *Server) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatalf("%v", err)
	}
}

// HelmRepository returns one for the server's index.
func (s *Server) HelmRepository() *sourcev1.HelmRepository {
	return &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: s.URL}}
}

// OCIHelmRepository returns one for the charts in the server's registry.
func (s *Server) OCIHelmRepository() *sourcev1.HelmRepository {
	return &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: "oci://" + s.Host + "/charts", Type: sourcev1.HelmRepositoryTypeOCI, Insecure: s.TLS == nil}}
}

// OCIRepository returns one for a name in the server's registry, such as charts/app.
func (s *Server) OCIRepository(name string, ref sourcev1.OCIRepositoryRef) *sourcev1.OCIRepository {
	return &sourcev1.OCIRepository{Spec: sourcev1.OCIRepositorySpec{URL: "oci://" + s.Host + "/" + name, Reference: &ref, Insecure: s.TLS == nil}}
}

// Archive returns a gzipped tar archive of files, with a prefix before each name.
func Archive(prefix string, files map[string]string) []byte {
	var archive bytes.Buffer // It takes every write.
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	members := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = members.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = io.WriteString(members, files[name])
	}
	_ = members.Close()
	_ = zipped.Close()
	return archive.Bytes()
}
