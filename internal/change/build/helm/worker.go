package helm

import (
	"errors"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/utils/lru"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// One job does every task, so that all share the charts that a worker has loaded.
var job = sandbox.NewJob("the rendering of the chart", newWorker().serve)

type task int

const (
	renderRelease task = iota
	listCRDs
	findIgnored
	findRead
)

// request holds only what bears on the reply, which is remembered by it.
type request struct {
	Task task
	File string
	// Chart is a digest.
	Chart          string
	ChartVersion   string
	Release        common.ReleaseOptions
	Values         valueSources
	KubeVersion    string
	AnyKubeVersion bool
	APIVersions    []string
	Helm           sdk
	SkipSchema     bool
	SkipCRDs       bool
	// Events are those whose hooks are run.
	Events     []release.HookEvent
	PostRender postRender
	Now        time.Time
	Lookups    []lookup
	Probe      probe

	// Files and Documents are sent once a worker needs them. NotFetched is a document that the user does not want fetched.
	Files, Documents map[string][]byte
	NotFetched       string
}

type reply struct {
	// key is that of the request. The Builder sets it.
	key build.Key

	// With any of these three, the request has to be sent again.
	NeedsChart    bool
	NeedsDocument string
	Questions     []question

	Complete bool
	Objects  []encodedObject
	// CRDs are the keys of the files that are applied, in CRDFiles.
	CRDs   []string
	Faults []build.Fault
	Gaps   []string

	CRDFiles map[string][][]byte

	// Ignored are set by the change, and Kept were set before. Neither have any effect.
	Ignored, Kept []field.Path
	Read          []field.Path
}

type encodedObject struct {
	JSON            []byte
	Hook            bool
	Unknown, Random []field.Path
}

// worker serves one request at a time.
type worker struct{ charts *lru.Cache }

func newWorker() *worker {
	const chartsKept = 8
	return &worker{charts: lru.New(chartsKept)}
}

func (w *worker) serve(r request) (reply, error) {
	cached, loaded := w.charts.Get(r.Chart)
	if !loaded {
		if r.Files == nil {
			return reply{NeedsChart: true}, nil
		}
		cached = load(r.Files)
		w.charts.Add(r.Chart, cached)
	}
	answer, err := (&renderer{request: r, chart: cached.(*loadedChart)}).serve()
	var missing missingDocument
	var fault build.Fault
	switch {
	case errors.As(err, &missing):
		return reply{NeedsDocument: string(missing)}, nil
	case errors.As(err, &fault):
		fault.File = r.File
		return reply{Faults: []build.Fault{fault}}, nil
	}
	return answer, err
}
