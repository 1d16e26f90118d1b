package verify

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/check"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	defaultProgram = "kubectl fluxverify"
	// namesInSummary is how many subjects a summary names before it counts the rest.
	namesInSummary = 4

	revertWillNotHelp = "Nothing runs that could fetch a fix, so a Git revert alone will not help: repair the cluster too."
)

func (s *session) report(endedBy Ending, duration time.Duration) *Report {
	out := s.outcome
	r := &Report{
		APIVersion: APIVersion, Kind: "Report", Verdict: Inconclusive, EndedBy: endedBy,
		StartedAt: s.startedAt.UTC().Truncate(time.Second), DurationSeconds: float64(duration.Milliseconds()) / 1000,
		Cluster: Cluster{Context: text.Clean(s.caller.Context)},
		Flux: Flux{
			Version: out.Flux.Version, Chart: out.Flux.Chart, Namespace: s.want.Namespace,
			InstalledBy: string(cmp.Or(out.Flux.Method, install.Unknown)),
		},
		Expected: s.expected(),
		Controllers: each(out.Controllers, func(c check.Controller) Controller {
			return Controller{
				Name: c.Name, Subject: c.Subject, Image: c.Image, Version: c.Version, Leader: c.Leader,
				Replicas: c.Desired, Ready: c.Ready, Standbys: c.Standby,
			}
		}),
		Causes:   each(out.Causes, s.describeCause),
		Warnings: each(out.Warnings, s.describeCause),
		Checks: each(out.Findings, func(f check.Finding) Check {
			return Check{ID: f.Check, Subject: f.Subject, Controller: f.Controller, Status: Status(f.Status), Cause: string(f.Code), Message: f.Message}
		}),
		Omitted: distinct(out.Omitted),
	}
	slices.SortStableFunc(r.Controllers, func(a, b Controller) int { return cmp.Compare(a.Name, b.Name) })
	if endedBy != EndedByInterrupt && out.Verdict != check.Unknown {
		r.Verdict = Verdict(out.Verdict)
	}
	if s.last == nil {
		return r
	}
	r.Cluster.KubernetesVersion = s.last.Kubernetes.Value
	if root := s.last.Root.Value; root != nil {
		r.Sync = Sync{Name: root.Name, Namespace: root.Namespace, AppliedRevision: root.Revision}
	}
	if source := s.last.Source.Value; source != nil {
		r.Sync.SourceRevision = source.Revision
	}
	return r
}

func (s *session) expected() Expected {
	want := s.want
	expected := Expected{
		Version: want.Version, Revision: want.Revision, Manifests: want.Manifests != nil,
		Components: slices.Sorted(slices.Values(slices.Concat(want.Components, want.ExtraComponents))),
		Addons:     slices.Sorted(slices.Values(want.Addons)),
		Reconcile:  want.Reconcile, StableForSeconds: want.StableFor.Seconds(),
	}
	if want.Upgrade != nil {
		expected.UpgradeTo = want.Upgrade.To
	}
	return expected
}

func (s *session) describeCause(c check.Cause) Cause {
	row, first := c.Code.Row(), c.Roots[0]
	var subjects, messages, evidence, commands []string
	for _, root := range c.Roots {
		subjects, messages, evidence = append(subjects, root.Subject), append(messages, root.Message), append(evidence, root.Evidence...)
		if len(root.Command) > 0 {
			commands = append(commands, s.caller.commandLine(root.Command))
		}
	}
	slices.Sort(subjects)
	out := Cause{
		Code: string(c.Code), Settled: c.Settled, Subjects: distinct(subjects),
		Evidence: distinct(slices.Concat(messages, evidence)), Commands: distinct(commands), Advice: row.Advice,
		Consequences: slices.Compact(each(c.Consequences, func(f check.Finding) Consequence {
			return Consequence{Code: string(f.Code), Subject: f.Subject, Message: f.Message}
		})),
	}

	// A finding's own wording fits the group only if the others share it.
	title := row.Title
	if !slices.ContainsFunc(c.Roots, func(f check.Finding) bool { return f.Title != first.Title || f.Advice != first.Advice }) {
		title, out.Advice = cmp.Or(first.Title, title), cmp.Or(first.Advice, out.Advice)
	}
	if !slices.ContainsFunc(c.Roots, func(f check.Finding) bool { return !f.Likely }) {
		title = "likely " + title
	}
	out.Summary = names(out.Subjects) + ": " + title
	if c.StopsSync {
		out.Advice += " " + revertWillNotHelp
	}
	out.Fix = out.Advice
	if len(out.Commands) > 0 {
		out.Fix += " Run: " + strings.Join(out.Commands, "; ")
	}
	return out
}

func names(subjects []string) string {
	all := distinct(each(subjects, path.Base))
	if len(all) > namesInSummary {
		return strings.Join(all[:namesInSummary-1], ", ") + " and " + strconv.Itoa(len(all)-namesInSummary+1) + " more"
	}
	return strings.Join(all, ", ")
}

// commandLine aims a command at the cluster that was verified.
func (c Caller) commandLine(command []string) string {
	program, args := command[0], command[1:]
	var cluster []string
	if c.Kubeconfig != "" {
		cluster = append(cluster, "--kubeconfig", c.Kubeconfig)
	}
	if c.Context != "" {
		cluster = append(cluster, "--context", c.Context)
	}
	if program == check.Self {
		program = cmp.Or(c.Program, defaultProgram)
		if args[0] == "rbac" {
			cluster = nil // It needs no cluster.
		}
	}
	return program + " " + strings.Join(each(slices.Concat(cluster, args), func(word string) string { return text.ShellQuote(text.Clean(word)) }), " ")
}

// each maps a list, and never returns nil.
func each[In, Out any](items []In, f func(In) Out) []Out {
	mapped := make([]Out, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// distinct drops repeats and keeps the order. It never returns nil.
func distinct(items []string) []string {
	kept := []string{}
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
