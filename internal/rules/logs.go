package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
)

// WithShownLogs returns a copy of a snapshot that is fit to be stored. Of its logs it keeps the lines that
// a report shows and, of a controller's, those that a rule counts. Any other could hold anything.
func (j *Judgement) WithShownLogs(s *model.Snapshot) *model.Snapshot {
	var shown strings.Builder
	for _, f := range j.Findings {
		if f.Code != nil && len(s.Logs) > 0 {
			fmt.Fprintln(&shown, f.Message, f.Evidence)
		}
	}
	controllers := sets.New[string]()
	for _, c := range ptr.Deref(j.Install, flux.Install{}).Controllers {
		for _, p := range c.Processes {
			controllers.Insert(model.ContainerKey(p.Pod, p.Container.Name))
		}
	}
	stored := *s
	stored.Logs = maps.Clone(s.Logs)
	for key, read := range stored.Logs {
		for _, log := range []**model.Log{&read.Value.Current, &read.Value.Previous} {
			if *log != nil {
				*log = &model.Log{Empty: (*log).Empty, Lines: slices.DeleteFunc(slices.Clone((*log).Lines), func(line model.LogLine) bool {
					return !strings.Contains(shown.String(), line.Text) && !health.IsDiagnostic(line, controllers.Has(key))
				})}
			}
		}
		stored.Logs[key] = read
	}
	return &stored
}
