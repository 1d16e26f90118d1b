package verify

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	defaultProgram = "kubectl fluxverify"
	// namesInSummary is how many subjects a summary names before it counts the rest.
	namesInSummary = 4

	revertWillNotHelp = "Nothing runs that could fetch a fix, so a Git revert alone will not help: repair the cluster too."
)

// report is where the cluster's text leaves, and so where it is masked.
func (s *session) report(endedBy Ending, duration time.Duration) *Report {
	r := s.describe(endedBy, duration)
	text.CleanFields(r)
	return r
}

func (s *session) describe(endedBy Ending, duration time.Duration) *Report {
	out := s.judged
	r := &Report{
		APIVersion: APIVersion, Kind: "Report", Verdict: Inconclusive, EndedBy: endedBy,
		StartedAt: s.startedAt.UTC().Truncate(time.Second), DurationSeconds: float64(duration.Milliseconds()) / 1000,
		Cluster:     Cluster{Context: s.caller.Context},
		Flux:        Flux{Namespace: s.want.Namespace, InstalledBy: string(install.Unknown)},
		Expected:    s.expected(),
		Controllers: []Controller{},
		Causes:      each(out.Causes, s.describeCause),
		Warnings:    each(out.Warnings, s.describeCause),
		Checks: each(out.Findings, func(f verdict.Finding) Check {
			return Check{ID: string(f.Check), Subject: f.Subject.String(), Controller: f.Controller, Status: Status(f.Status), Cause: f.Code.String(), Message: f.Message}
		}),
		Omitted: distinct(out.Omitted),
	}
	for _, c := range out.Waiting {
		r.Waiting = append(r.Waiting, each(slices.Concat(c.Roots, c.Consequences), func(f verdict.Finding) string { return f.Subject.String() })...)
	}
	r.Waiting = slices.Compact(slices.Sorted(slices.Values(r.Waiting)))
	if endedBy != EndedByInterrupt && out.Verdict != verdict.Unknown {
		r.Verdict = Verdict(out.Verdict)
	}
	if out.Change != nil {
		r.describeChange(out.Change)
	}
	in := s.judged.Install
	if in == nil {
		return r
	}
	r.Flux.Version, r.Flux.Chart, r.Flux.InstalledBy = in.Release(), install.ChartVersion(in.Core...), string(in.Method)
	r.Flux.NotJudged = in.Want.Tenant
	r.Controllers = each(in.Controllers, describeController)
	slices.SortStableFunc(r.Controllers, func(a, b Controller) int { return cmp.Compare(a.Name, b.Name) })
	if s.want.Managed != nil {
		r.Managed = describeManaged(s.judged.Managed, &s.judged.Outcome)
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

func describeController(c *install.Controller) Controller {
	image, leader := install.RunningImage(c), c.Leader()
	row := Controller{Name: c.Name, Subject: c.Ref().String(), Image: image, Version: profile.ParseImage(image).Tag, Replicas: int(c.Workload.Replicas)}
	if lease := c.Lease(); lease != nil {
		row.Lease = lease.Name
	}
	if leader != nil {
		row.Leader = leader.Pod.Name
	}
	for _, p := range c.Current() {
		if p.Pod.Ready {
			row.Ready++
		}
		if leader != nil && leader.Current && leader.Pod != p.Pod && c.Election.On && p.Container.Running() {
			row.Standbys++
		}
	}
	return row
}

func (s *session) expected() Expected {
	want := s.want
	expected := Expected{
		Version: want.Version, Revision: want.Revision, Manifests: want.Manifests != nil,
		Components: slices.Sorted(slices.Values(slices.Concat(want.Components, want.ExtraComponents))),
		Addons:     slices.Sorted(slices.Values(want.Addons)),
		Saving:     want.Saving != nil, Objects: len(want.Wait) > 0, Reconcile: want.Reconcile, StableForSeconds: want.StableFor.Seconds(),
	}
	if want.Change != nil {
		expected.Merge, expected.Since = want.Change.Predicts(), want.Change.Since
	}
	if want.Upgrade != nil {
		expected.UpgradeTo, expected.Kubernetes = want.Upgrade.To, want.Upgrade.Kubernetes
	}
	return expected
}

func (s *session) describeCause(c verdict.Cause) Cause {
	row, first := c.Code, c.Roots[0]
	var subjects, messages, evidence, commands, history, origins []string
	for _, root := range c.Roots {
		subjects, messages, evidence = append(subjects, root.Subject.String()), append(messages, root.Message), append(evidence, root.Evidence...)
		if history = append(history, root.History...); root.Origin != "" {
			origins = append(origins, root.Origin)
		}
		if len(root.Command) > 0 {
			commands = append(commands, s.caller.commandLine(root.Command))
		}
	}
	slices.Sort(subjects)
	out := Cause{
		Code: c.Code.Name, Settled: c.Settled, Inconclusive: c.Inconclusive(), Subjects: distinct(subjects),
		Evidence: distinct(slices.Concat(messages, evidence)), Commands: distinct(commands), Advice: row.Advice,
		Consequences: slices.Compact(each(c.Consequences, func(f verdict.Finding) Consequence {
			return Consequence{Code: f.Code.String(), Subject: f.Subject.String(), Message: f.Message}
		})),
	}

	// A finding's own wording fits the group only if the others share it.
	title := row.Title
	if !slices.ContainsFunc(c.Roots, func(f verdict.Finding) bool { return f.Title != first.Title || f.Advice != first.Advice }) {
		title, out.Advice = cmp.Or(first.Title, title), cmp.Or(first.Advice, out.Advice)
	}
	if len(history) > 0 {
		out.History = distinct(history)
	}
	if len(origins) > 0 {
		out.Origins = distinct(origins)
		out.Advice += " Look in " + text.Enumerate(out.Origins) + "."
	}
	out.Summary = names(out.Subjects, first.Check) + ": " + title
	if c.BlocksDelivery && s.last.Root.Value != nil {
		out.Advice += " " + revertWillNotHelp
	}
	out.Fix = out.Advice
	if len(out.Commands) > 0 {
		out.Fix += " Run: " + strings.Join(out.Commands[:min(len(out.Commands), namesInSummary)], "; ")
	}
	return out
}

// names shortens subjects. Among all that Flux manages a name alone is ambiguous, so there they keep more.
func names(subjects []string, check verdict.Check) string {
	switch {
	case check != cause.Managed && check != cause.Workloads && check != cause.Change:
		return text.Enumerate(distinct(each(subjects, path.Base)))
	case len(subjects) == 1:
		return subjects[0]
	default:
		return text.Enumerate(distinct(each(subjects, func(subject string) string { return subject[strings.IndexByte(subject, '/')+1:] })))
	}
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
	if program == verdict.Self {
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
func distinct[T comparable](items []T) []T {
	kept, seen := []T{}, map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			kept, seen[item] = append(kept, item), true
		}
	}
	return kept
}
