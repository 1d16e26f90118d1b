package health

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessCronJob goes by the Jobs of the present template: the last that has ended, and any later one that cannot start.
func (a *Assessor) assessCronJob(o *model.GenericObject) verdict.Finding {
	if o.Suspended {
		return a.assessGeneric(o)
	}
	jobs := slices.DeleteFunc(slices.Clone(a.Store.Children(o.Ref)), func(job *model.Object) bool {
		return job.Workload == nil || job.Workload.Workload.Template != o.Template || job.Workload.Workload.Deleting
	})
	slices.SortStableFunc(jobs, func(a, b *model.Object) int {
		return b.Workload.Workload.RolledAt.Compare(a.Workload.Workload.RolledAt)
	})
	for _, job := range jobs {
		f := slices.MinFunc(a.assessWorkload(&Target{Owner: job.Workload}), verdict.Finding.Precedes)
		if f.Code != cause.JobRunning {
			if f.Subject, f.Group = o.Ref, verdict.Group(o.Ref); f.Status == verdict.Pass {
				return f.Pass("its last Job has run to its end")
			}
			return f
		}
	}
	return a.About(o.Ref).Pass("no Job of its present template was seen to end")
}
