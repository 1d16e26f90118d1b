package change

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

// TestMain keeps the workers from one test to the next.
func TestMain(m *testing.M) {
	workers.acquire()
	code := m.Run()
	workers.release()
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// commit is one that was merged before the change. The appliers that are named have not taken it.
type commit struct {
	files    files
	message  string
	notTaken []string
}

// scenario is a commit that is applied, laid over base, and a change to it.
type scenario struct {
	before, after files
	// history follows before. With behind, the change is made on a branch that lacks it.
	history []commit
	behind  bool
	// cluster adds what Git does not hold.
	cluster func(*fakeCluster)
	mode    Mode
	// strict has the Flux that runs refuse unset variables.
	strict bool
	// fetches lets the run contact the test's own servers.
	fetches bool
	// want has the code and the name of each fault, with a ~ if it only warns, and ? for a failed read.
	want string
	// changes has the action and the name of each change, if that is of interest.
	changes string
	// says must be in a fault or in what was not checked.
	says string
}

// prepared is a scenario that is ready to be judged.
type prepared struct {
	t       *testing.T
	repo    *gitfixture.Repository
	cluster *fakeCluster
	request Request
	options remote.Options
}

func (s scenario) prepare(t *testing.T) *prepared {
	p := &prepared{t: t, repo: gitfixture.New(t, t.TempDir()), options: remote.Options{Disabled: !s.fetches, CacheDir: t.TempDir()}}
	p.cluster = &fakeCluster{t: t, objects: map[model.Ref]*unstructured.Unstructured{}}
	p.cluster.add(rootSync)
	tree, w := maps.Clone(base), p.open()
	maps.Copy(tree, s.before)
	first := p.repo.Commit("Start", tree)
	last := first
	p.cluster.apply(w, first)
	for _, c := range s.history {
		last = p.repo.Commit(c.message+"Go on", c.files)
		p.cluster.apply(w, last, c.notTaken...)
	}
	if s.cluster != nil {
		s.cluster(p.cluster)
	}
	if s.behind {
		p.repo.Git("checkout", "--quiet", "-b", "behind", first)
	}
	p.repo.Write(s.after)
	p.request = Request{Mode: s.mode, Root: root, Namespace: root.Namespace, Registry: profile.Embedded(), DryRun: expect.DryRunAuto}
	for _, name := range p.request.Registry.Defaults() {
		controller := install.Planned(p.request.Registry.Named(name), model.KindDeployment.Ref(root.Namespace, name), semver.New(1, 8, 5, "", ""), nil)
		if s.strict {
			controller.Version = semver.New(1, 9, 0, "", "")
		}
		p.request.Controllers = append(p.request.Controllers, controller)
	}
	if s.mode != Preflight {
		p.request.Since = last
	}
	if s.mode == Merged {
		p.request.Head = p.repo.Commit("Change", nil)
	}
	return p
}

func (p *prepared) open() *Workspace {
	w, err := Open(p.t.Context(), []Repo{{Dir: p.repo.Dir}}, p.options)
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, w.Close()) })
	return w
}

func (p *prepared) openAhead() *Workspace {
	w := p.open()
	if p.request.Mode == Preflight {
		w.BuildAhead(p.t.Context(), p.request)
	}
	return w
}

func (p *prepared) judge(w *Workspace) *model.Change {
	ctx := p.t.Context()
	if p.request.Mode == NoCluster {
		p.request.Controllers = nil
		results, err := w.CompareWithoutCluster(ctx, p.request, []string{"flux-system"})
		must(p.t, err)
		return results[0].Change
	}
	result, err := w.Compare(ctx, p.cluster, p.request)
	must(p.t, err)
	return result.Change
}

func (s scenario) run(t *testing.T) *model.Change {
	p := s.prepare(t)
	return p.judge(p.open())
}

func faultsOf(summary *model.Change) string {
	var faults []string
	for _, p := range summary.Predictions {
		if p.Old || p.Harmless {
			p.Code = "~" + p.Code
		}
		faults = append(faults, p.Code+" "+p.Subject.Name)
	}
	if len(summary.Errors) > 0 {
		faults = append(faults, "?")
	}
	return strings.Join(slices.Compact(faults), ", ")
}

func check(t *testing.T, scenarios map[string]scenario) {
	t.Parallel()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := s.prepare(t)
			summary := p.judge(p.openAhead())
			if s.mode == Preflight && (s.fetches || len(s.history) > 0) {
				if plain := p.judge(p.open()); !reflect.DeepEqual(plain, summary) {
					t.Errorf("a head start makes %+v\nof %+v", summary, plain)
				}
			}
			if got := faultsOf(summary); got != s.want {
				t.Errorf("got %q, want %q\n%+v", got, s.want, summary.Predictions)
			}
			var changes []string
			for _, o := range summary.Objects {
				if o.StillInTree {
					o.Action = "drop"
				}
				changes = append(changes, string(o.Action)+" "+o.Subject.Name)
			}
			if got := strings.Join(changes, ", "); s.changes != "" && got != strings.TrimPrefix(s.changes, "none") {
				t.Errorf("the changes are %q, want %q", got, s.changes)
			}
			said := slices.Clone(summary.NotChecked)
			for _, p := range summary.Predictions {
				said = append(append(said, p.Message, p.Origin, p.Advice), p.Evidence...)
			}
			if !strings.Contains(strings.Join(said, "\n"), s.says) {
				t.Errorf("%q is not among %q", s.says, said)
			}
		})
	}
}

var _ state.Cluster = (*fakeCluster)(nil)
