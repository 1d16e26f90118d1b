// Package health decides whether an object works, for whoever asks: the root sync,
// --managed, wait, a baseline or a preflight. How much that matters is for the rules.
package health

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// maxAppLogs bounds the logs that one reading takes, however many apps crash.
const maxAppLogs = 2

// Cluster is what every assessment may look at, beside the objects.
type Cluster struct {
	*model.Diagnostics
	// Now is the API server's clock.
	Now time.Time
	// Leaders are the workloads whose Leases can date the clock of a node.
	Leaders []*model.Owner
	// SkewUnknown is set if those Leases could not be read.
	SkewUnknown bool
	// Reconcilers is nil if Flux's controllers were not read. A status then counts whoever wrote it.
	Reconcilers *install.Reconcilers

	// Reached, if set, reports whether a revision is the expected one or a later one.
	Reached func(revision string) bool

	// eventsOf is keyed by a pod's UID, and has the oldest first.
	eventsOf map[string][]model.Event
}

// NewCluster knows no controller yet.
func NewCluster(s *model.Snapshot) *Cluster {
	return &Cluster{Diagnostics: &s.Diagnostics, Now: s.ServerTime, eventsOf: eventsByPod(s.Events)}
}

// Assessor judges objects for one rule in one reading. It asks the Run for the evidence
// that it lacks, and keeps its memory there, but adds no finding itself.
type Assessor struct {
	*Cluster
	*verdict.Run
	// Store has the objects that Assess is given, and those that they refer to.
	Store *model.Store
	// Ignored, if set, knows the objects that the user left out, and that nothing should wait for.
	Ignored func(model.Ref) bool
	// UpToDate, if set, knows the objects that no change is on its way to. Once one of those has been
	// seen to work, that holds until it shows a fault: a busy cluster is never still.
	UpToDate func(model.Ref) bool
	// SeesProviders is set if the caller waits for all that could still bring a missing object. An absence may then end the run.
	SeesProviders bool

	// diagnoses keeps a crash's cause for the moments when its log is gone.
	diagnoses map[string]verdict.Finding
	logsRead  int
	cycles    sets.Set[model.Ref]
}

// NewAssessor has no store yet, which only Assess needs.
func NewAssessor(c *Cluster, r *verdict.Run) *Assessor {
	return &Assessor{Cluster: c, Run: r, diagnoses: verdict.MapMemory[string, verdict.Finding](r)}
}

// assessors has the kinds that need more than kstatus, and are neither Flux's, workloads nor routes.
var assessors = map[*model.Kind]func(*Assessor, *model.GenericObject) verdict.Finding{
	model.KindService: (*Assessor).assessService,
	model.KindClaim:   (*Assessor).assessClaim,
	model.KindCronJob: (*Assessor).assessCronJob,
}

// Assess says whether an object works and, if not, why and what blocks it.
func (a *Assessor) Assess(o *model.Object) []verdict.Finding {
	switch assess := assessors[model.KindOf(o.Ref)]; {
	case o.Flux != nil:
		return []verdict.Finding{a.assessFlux(o.Flux)}
	case o.Workload != nil:
		return a.assessWorkload(&Target{Owner: o.Workload})
	case o.Generic.Progress == model.Terminating:
		return []verdict.Finding{a.assessGeneric(o.Generic)}
	case model.KindOf(o.Ref).Routes:
		return []verdict.Finding{a.assessRouting(o.Generic)}
	case assess != nil:
		return []verdict.Finding{assess(a, o.Generic)}
	default:
		return []verdict.Finding{a.assessGeneric(o.Generic)}
	}
}

// describe starts a finding whose next step is to look at the object.
func (a *Assessor) describe(ref model.Ref) verdict.Finding {
	resource := strings.TrimSuffix(strings.ToLower(ref.Kind)+"."+ref.Group, ".")
	return a.About(ref).WithKubectl(ref.Namespace, "describe", resource+"/"+ref.Name)
}

func (s *Cluster) reached(revision string) bool { return s.Reached != nil && s.Reached(revision) }

func (a *Assessor) mayReadLog(t *Target) bool {
	a.logsRead++
	return !t.isApp() || a.logsRead <= maxAppLogs
}
