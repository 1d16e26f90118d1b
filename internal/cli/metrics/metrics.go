// Package metrics serves the Prometheus metrics and the probes of a watch.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

var (
	verdicts = []verify.Verdict{verify.Pass, verify.Fail, verify.Inconclusive}

	lastVerdict    = prometheus.NewDesc("fluxverify_last_verdict", "1 for the verdict of the last report, and 0 for the others.", []string{"verdict"}, nil)
	failingObjects = prometheus.NewDesc("fluxverify_failing_objects", "The objects behind the causes of the last report.", []string{"code"}, nil)
	brokenObjects  = prometheus.NewDesc("fluxverify_broken_objects", "The objects behind all that does not work now, whether or not a change broke it.", []string{"code"}, nil)
	lastReading    = prometheus.NewDesc("fluxverify_last_reading_timestamp_seconds", "When all that Flux manages was last read.", nil, nil)
	unsent         = prometheus.NewDesc("fluxverify_unsent_notifications", "The notifications that have yet to get through.", nil, nil)
)

// Recorder is safe for concurrent use. No label holds the name of an object, so the series are few.
type Recorder struct {
	registry *prometheus.Registry
	// status is nil until the cluster has been read.
	status atomic.Pointer[verify.WatchStatus]

	reports, errors *prometheus.CounterVec
	latency         prometheus.Histogram
	lastLook        prometheus.Gauge
}

// NewRecorder has a registry of its own.
func NewRecorder() *Recorder {
	r := &Recorder{registry: prometheus.NewRegistry()}
	r.registry.MustRegister(r, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(r.registry)
	r.reports = with.NewCounterVec(prometheus.CounterOpts{Name: "fluxverify_reports_total", Help: "The reports so far."}, []string{"verdict"})
	r.errors = with.NewCounterVec(prometheus.CounterOpts{Name: "fluxverify_errors_total", Help: "The failures that were left for another try."}, []string{"operation"})
	r.lastLook = with.NewGauge(prometheus.GaugeOpts{Name: "fluxverify_last_look_timestamp_seconds", Help: "When the sources were last read."})
	r.latency = with.NewHistogram(prometheus.HistogramOpts{
		Name: "fluxverify_time_to_verdict_seconds", Help: "The time from Flux's fetch of a revision to its first verdict.",
		Buckets: []float64{5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 600},
	})
	// A series that starts at one shows no increase.
	for _, verdict := range verdicts {
		r.reports.WithLabelValues(string(verdict))
	}
	for _, operation := range []verify.Operation{verify.OperationRead, verify.OperationFetch, verify.OperationSave, verify.OperationNotify} {
		r.errors.WithLabelValues(string(operation))
	}
	return r
}

// RecordReport takes a report of a watch, and when it came.
func (r *Recorder) RecordReport(report *verify.Report, at time.Time) {
	r.reports.WithLabelValues(string(report.Verdict)).Inc()
	for _, revision := range report.Watch.Revisions {
		if report.Watch.HasBefore && !revision.Repeated && !revision.Superseded && !revision.FetchedAt.IsZero() {
			r.latency.Observe(max(at.Sub(revision.FetchedAt).Seconds(), 0))
		}
	}
}

// RecordStatus also makes the watch ready.
func (r *Recorder) RecordStatus(status verify.WatchStatus) {
	r.status.Store(&status)
	r.lastLook.SetToCurrentTime()
}

// RecordError counts a failure.
func (r *Recorder) RecordError(operation verify.Operation) {
	r.errors.WithLabelValues(string(operation)).Inc()
}

// Describe implements prometheus.Collector.
func (r *Recorder) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- lastVerdict
	descriptions <- failingObjects
	descriptions <- brokenObjects
	descriptions <- lastReading
	descriptions <- unsent
}

// Collect implements prometheus.Collector. A scrape sees one status whole.
func (r *Recorder) Collect(metrics chan<- prometheus.Metric) {
	status := r.status.Load()
	if status == nil {
		return
	}
	for _, verdict := range verdicts {
		var value float64
		if verdict == status.Verdict {
			value = 1
		}
		metrics <- prometheus.MustNewConstMetric(lastVerdict, prometheus.GaugeValue, value, string(verdict))
	}
	for code, objects := range status.Faults {
		// The code may come from a state file.
		metrics <- prometheus.MustNewConstMetric(failingObjects, prometheus.GaugeValue, float64(objects), text.Clean(code))
	}
	for code, objects := range status.Broken {
		metrics <- prometheus.MustNewConstMetric(brokenObjects, prometheus.GaugeValue, float64(objects), code)
	}
	if !status.ReadAt.IsZero() {
		metrics <- prometheus.MustNewConstMetric(lastReading, prometheus.GaugeValue, float64(status.ReadAt.Unix()))
	}
	metrics <- prometheus.MustNewConstMetric(unsent, prometheus.GaugeValue, float64(status.Unsent))
}

// Handler serves /metrics, /healthz and /readyz. Neither probe goes by a verdict or an outage:
// the watcher judges its own Deployment too, and would take that for a fault of the change.
func (r *Recorder) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if r.status.Load() == nil {
			http.Error(w, "the cluster has not been read yet", http.StatusServiceUnavailable)
		}
	})
	return mux
}
