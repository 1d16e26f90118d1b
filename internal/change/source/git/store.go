package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// store is a temporary bare repository, which takes all that Git must write.
type store struct {
	dir string
	// git works on the store, with none of the user's settings.
	git     program
	objects objectReader
	// upstreams are where it may fetch from, the likeliest first.
	upstreams []*upstream
	// fetching is also held to walk the history, which a fetch leaves broken until it ends.
	fetching *semaphore.Weighted
	// trees is keyed by the hash of a tree, or of a commit.
	trees   once.Map[string, *source.Tree]
	commits once.Map[string, string]
}

func newStore(ctx context.Context, parent, objectFormat string) (*store, error) {
	dir, err := os.MkdirTemp(parent, "fluxverify-git-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	git := in(dir).withEnv("GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_PARAMETERS=", "GIT_CONFIG_COUNT=0")
	if _, err := git.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+objectFormat); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a temporary repository: %w", err), os.RemoveAll(dir))
	}
	return &store{dir: dir, git: git, objects: objectReader{git: git}, fetching: semaphore.NewWeighted(1)}, nil
}

func (s *store) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

func (s *store) close() error {
	s.objects.close()
	return os.RemoveAll(s.dir)
}

// borrow gives the store all that a clone has, with no copy of any object.
func (s *store) borrow(objects, shallow string) error {
	if err := os.WriteFile(s.path("objects/info/alternates"), []byte(objects+"\n"), 0o600); err != nil {
		return err
	}
	// The temporary folder may lie within the working tree.
	if err := os.WriteFile(s.path(".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	return copyIfExists(shallow, s.path("shallow"))
}

// copyIfExists keeps the file's time, by which Git tells whether an index is older than an edit.
func copyIfExists(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

func isHash(s string) bool {
	return len(s) >= 4 && len(s) <= 64 && strings.Trim(s, "0123456789abcdefABCDEF") == ""
}

func isFullHash(s string) bool { return isHash(s) && (len(s) == 40 || len(s) == 64) }

// find returns the full hash of a commit, or nothing if the store lacks it.
func (s *store) find(ctx context.Context, hash string) string {
	if !isHash(hash) {
		return ""
	}
	full, _ := s.commits.Do(ctx, hash, func() (string, error) {
		if full, _ := s.git.run(ctx, "rev-parse", "--verify", "--quiet", hash+"^{commit}"); full != "" {
			return full, nil
		}
		return "", once.ErrAskAgain // It may yet be fetched.
	})
	return full
}
