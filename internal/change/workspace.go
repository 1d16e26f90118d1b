// Package change works out what some commits do to a cluster. It takes files from sources, has them
// built into the states before and after, and has the step between those checked.
//
// Manifests stay within these packages. What comes out is a model.Change, which may be recorded.
package change

import (
	"context"
	"errors"
	"sync"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/chart"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/git"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// Repo is a folder in a local clone, and the source that it stands for.
type Repo struct {
	// Source is NAMESPACE/NAME, or empty for the root's source and all that are like it.
	Source string
	Dir    string
}

// Clone is a Repo that has been opened.
type Clone struct {
	*git.Clone
	Source string
}

// Workspace holds the clones of a run, and its way to other hosts.
type Workspace struct {
	// Clones has the one that the user's revisions are of first.
	Clones []Clone
	remote *remote.Client
	charts *chart.Loader
	// failure is why it has no clones, if that is no fault of the input. It makes any comparison inconclusive.
	failure error
	// ahead is nil unless BuildAhead was called.
	ahead *headStart
	// instrument, if set, lets a test stand between a run and its tools.
	instrument func(*state.Tools)
}

// Open opens each clone once. There may be none. The caller must close the workspace.
func Open(ctx context.Context, repos []Repo, options remote.Options) (*Workspace, error) {
	w := &Workspace{remote: remote.New(options)}
	w.charts = chart.NewLoader(w.remote)
	for _, repo := range repos {
		clone, err := git.Open(ctx, repo.Dir, w.remote)
		if errors.Is(err, git.ErrNoScratch) {
			return &Workspace{remote: w.remote, failure: err}, w.Close()
		} else if err != nil {
			return nil, errors.Join(err, w.Close())
		}
		w.Clones = append(w.Clones, Clone{clone, repo.Source})
	}
	return w, nil
}

// Close removes all that was written.
func (w *Workspace) Close() (err error) {
	if w.ahead != nil {
		w.ahead.close()
	}
	for _, clone := range w.Clones {
		err = errors.Join(err, clone.Close())
	}
	return err
}

// tools returns those for one cluster, and a function to call once they are done with.
func (w *Workspace) tools() (_ state.Tools, done func()) {
	pool := workers.acquire()
	tools := state.Tools{Kustomize: kustomize.NewBuilder(pool), Helm: helm.NewBuilder(pool), Git: noGit{}, Charts: w.charts, Remote: w.remote}
	if len(w.Clones) > 0 {
		tools.Git = w.Clones[0]
	}
	if w.ahead != nil {
		tools.Kustomize = w.ahead.kustomize.Fork()
	}
	if w.instrument != nil {
		w.instrument(&tools)
	}
	return tools, workers.release
}

// workers is shared by all runs of a process, so that a fleet takes no more memory for its builds than one cluster does.
var workers sharedPool

type sharedPool struct {
	mu    sync.Mutex
	users int
	pool  *sandbox.Pool
}

func (s *sharedPool) acquire() *sandbox.Pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users++; s.users == 1 {
		s.pool = sandbox.NewPool()
	}
	return s.pool
}

func (s *sharedPool) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 {
		s.pool.Close()
	}
}

// noGit is for a run on artifacts, which has no clone to fetch through.
type noGit struct{}

func (noGit) Checkout(context.Context, string, *sourcev1.GitRepositoryRef) (*source.Tree, string, error) {
	return nil, "", source.ErrFetchDisabled
}

func (noGit) CheckoutBase(context.Context, string, string) (*source.Tree, error) {
	return nil, source.ErrFetchDisabled
}
