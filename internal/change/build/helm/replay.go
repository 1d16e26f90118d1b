package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// The limits of what a chart may ask for.
const (
	maxLookups      = 500
	maxLookupRounds = 20
	maxDocuments    = 100
)

// ask repeats a request until the templates have an answer to each of their lookups.
func (b *Builder) ask(ctx context.Context, in Input, r request) (*reply, error) {
	for range maxLookupRounds {
		answer, err := b.send(ctx, in, r)
		if err != nil || len(answer.Questions) == 0 {
			return answer, err
		}
		if len(r.Lookups)+len(answer.Questions) > maxLookups {
			return nil, fmt.Errorf("the chart is over the limit of %d lookups", maxLookups)
		}
		for _, q := range answer.Questions {
			found, err := lookUp(ctx, in, q)
			if err != nil {
				return nil, fmt.Errorf("the chart's lookup of %s failed: %w", q, err)
			}
			r.Lookups = append(r.Lookups, found)
		}
	}
	return nil, fmt.Errorf("the chart is over the limit of %d lookups that each depend on the last", maxLookupRounds)
}

func lookUp(ctx context.Context, in Input, q question) (lookup, error) {
	if in.Lookup == nil {
		return lookup{Question: q, Unknown: true}, nil
	}
	objects, err := in.Lookup(ctx, schema.FromAPIVersionAndKind(q.APIVersion, q.Kind), q.Namespace, q.Name)
	if errors.As(err, &build.Gap{}) {
		return lookup{Question: q, Unknown: true}, nil
	} else if err != nil {
		return lookup{}, err
	}
	found := map[string]any{}
	if q.Name == "" {
		items := []any{}
		for _, object := range objects {
			items = append(items, object.Object)
		}
		found = q.list(items)
	} else if len(objects) > 0 {
		found = objects[0].Object
	}
	encoded, err := json.Marshal(found)
	return lookup{Question: q, JSON: encoded}, err
}

// shipment is what a worker needs once for each chart.
type shipment struct {
	files map[string][]byte

	mutex sync.Mutex
	sent  bool
	// documents are what its schemas refer to, by URL.
	documents map[string][]byte
}

func newShipment(chart *source.Chart) (_ *shipment, err error) {
	s := &shipment{files: map[string][]byte{}, documents: map[string][]byte{}}
	for name, entry := range chart.Files.Walk(".") {
		if entry.Folder && entry.Err == nil {
			continue
		}
		if s.files[name], err = chart.Files.ReadFile(name); err != nil {
			return nil, fmt.Errorf("the chart %s could not be read: %w", chart.Name, err)
		}
	}
	return s, nil
}

// send returns the reply to a request, which is served only once.
func (b *Builder) send(ctx context.Context, in Input, r request) (*reply, error) {
	key := build.KeyOf(r)
	return b.replies.Get(ctx, key, func() (*reply, error) {
		answer, err := b.supply(ctx, in, r)
		answer.key = key
		return &answer, err
	})
}

// supply has a worker serve a request, and gives it the chart and the documents that it lacks.
func (b *Builder) supply(ctx context.Context, in Input, r request) (reply, error) {
	s, err := b.charts.Get(ctx, build.KeyOf(in.Chart.Digest), func() (*shipment, error) { return newShipment(in.Chart) })
	if err != nil {
		return reply{}, err
	}
	if s.isFirst() {
		r.Files = s.files
	}
	for {
		answer, err := b.run(ctx, r)
		switch {
		case err != nil:
			return reply{}, err
		case answer.NeedsChart:
			r.Files = s.files
		case answer.NeedsDocument != "":
			r.Documents, err = s.download(ctx, in, answer.NeedsDocument)
			if errors.Is(err, source.ErrFetchDisabled) {
				r.NotFetched = answer.NeedsDocument
			} else if err != nil {
				return reply{}, fmt.Errorf("the chart's schema refers to %s: %w", answer.NeedsDocument, err)
			}
		default:
			return answer, nil
		}
	}
}

func (s *shipment) isFirst() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	first := !s.sent
	s.sent = true
	return first
}

// download adds a document, and returns all so far.
func (s *shipment) download(ctx context.Context, in Input, url string) (map[string][]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch _, has := s.documents[url]; {
	case has:
	case in.Download == nil:
		return nil, source.ErrFetchDisabled
	case len(s.documents) >= maxDocuments:
		return nil, fmt.Errorf("it is over the limit of %d documents", maxDocuments)
	default:
		document, err := in.Download(ctx, url)
		if err != nil {
			return nil, err
		}
		if !json.Valid(document) {
			return nil, errors.New("it is not JSON")
		}
		s.documents[url] = document
	}
	return maps.Clone(s.documents), nil
}
