package git

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

// Contains reports whether a commit has another among its ancestors. Both are hashes. known is false if neither the clone nor its remote can tell.
func (c *Clone) Contains(ctx context.Context, commit, ancestor string) (contains, known bool) {
	if c.Obtain(ctx, ancestor) != nil || c.Obtain(ctx, commit) != nil {
		return false, false
	}
	contains, err := c.store.descends(ctx, commit, ancestor)
	return contains, err == nil
}

// descends is false only once the history between the two is whole, so that they have their true merge base.
func (s *store) descends(ctx context.Context, commit, ancestor string) (bool, error) {
	var answer error
	err := s.deepen(ctx, ancestor+"..."+commit, func() bool {
		_, answer = s.walk(ctx, "merge-base", "--is-ancestor", ancestor, commit)
		return !exitedWith(answer, 1)
	})
	if err != nil || exitedWith(answer, 1) {
		return false, err
	}
	return answer == nil, answer
}

// Undone returns the time of the commit that those after since take back: the last one to touch their files, if each is again as it was
// before that. It is zero if there is none, or if the history does not show it.
func (c *Clone) Undone(ctx context.Context, since, until string) time.Time {
	changed, err := c.store.walk(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", since, until, "--")
	if err != nil || changed == "" {
		return time.Time{}
	}
	files := []string{"--"}
	for file := range strings.SplitSeq(strings.TrimSuffix(changed, "\x00"), "\x00") {
		files = append(files, ":(top,literal)"+file)
	}
	var seconds int64
	var commit string
	last, _ := c.store.walk(ctx, append([]string{"rev-list", "-1", "--first-parent", "--timestamp", since}, files...)...)
	if _, err := fmt.Sscan(last, &seconds, &commit); err != nil {
		return time.Time{}
	}
	before, err := c.Resolve(ctx, commit+"~1")
	if err == nil {
		_, err = c.store.walk(ctx, append([]string{"diff-tree", "-r", "--quiet", before, until}, files...)...)
	}
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// BeforeAdding returns the parent of the last commit, up to until, that put a match of an extended regular expression
// into a file or took one out. It is empty if the file has no match at until, or if the history does not show it.
func (c *Clone) BeforeAdding(ctx context.Context, until, file, pattern string) string {
	content, err := c.store.git.run(ctx, "cat-file", "blob", until+":"+file)
	if err != nil || !regexp.MustCompile(pattern).MatchString(content) {
		return ""
	}
	last, err := c.store.walk(ctx, "log", "-1", "--first-parent", "--no-patch", "--no-textconv", "--no-show-signature", "--format=%H", "--pickaxe-regex", "-S"+pattern, until, "--", ":(top,literal)"+file)
	if err != nil || last == "" {
		return ""
	}
	parent, _ := c.Resolve(ctx, strings.TrimSpace(last)+"~1")
	return parent
}

// Trailer is a Fluxverify-Ignore trailer.
type Trailer struct{ Commit, Value string }

// Trailers returns the trailers of the commits that until has and since lacks, oldest first.
func (c *Clone) Trailers(ctx context.Context, since, until string) ([]Trailer, error) {
	from, err := c.Resolve(ctx, since)
	if err != nil {
		return nil, err
	}
	to, err := c.Resolve(ctx, until)
	if err != nil {
		return nil, err
	}
	if err := c.store.deepen(ctx, from+"..."+to, func() bool { return false }); err != nil {
		// The commits that a shallow clone shows of a merged branch are better than none.
		if _, apart := c.store.walk(ctx, "merge-base", from, to); apart != nil {
			return nil, err
		}
	}
	out, err := c.store.walk(ctx, "rev-list", "--reverse", "--format=%(trailers:key=Fluxverify-Ignore,unfold)", from+".."+to, "--")
	if err != nil {
		return nil, err
	}
	var trailers []Trailer
	var commit string
	for line := range strings.Lines(out) {
		if hash, isHeader := strings.CutPrefix(line, "commit "); isHeader {
			commit = strings.TrimSpace(hash)
		} else if _, value, _ := strings.Cut(line, ":"); strings.TrimSpace(value) != "" {
			trailers = append(trailers, Trailer{commit, strings.TrimSpace(value)})
		}
	}
	return trailers, nil
}

// walk runs a command that follows the parents of commits.
func (s *store) walk(ctx context.Context, args ...string) (string, error) {
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer s.fetching.Release(1)
	return s.git.run(ctx, args...)
}

func (s *store) isShallow() bool {
	_, err := os.Stat(s.path("shallow"))
	return err == nil
}

// deepen fetches ever more of the history of a range of commits, until that is whole or enough.
func (s *store) deepen(ctx context.Context, commits string, enough func() bool) error {
	steps := []func(*upstream, []string) error{
		func(u *upstream, ends []string) error { return u.fetch(ctx, []string{"--depth=32"}, ends...) },
		func(u *upstream, ends []string) error { return u.fetch(ctx, []string{"--depth=1024"}, ends...) },
		func(u *upstream, _ []string) error { return u.fetchAll(ctx) },
	}
	var failure error
	for step := 0; !enough(); step++ {
		ends, err := s.cutOff(ctx, commits)
		switch {
		case err != nil || len(ends) == 0:
			return err
		case failure != nil && (step == len(steps) || !isRefusal(failure)):
			return fmt.Errorf("%w, and lacks the history of %.7s (%w); %s", ErrShallow, ends[0], failure, deepen)
		case step == len(steps):
			return fmt.Errorf("%w, and its remote lacks the history of %.7s too", ErrShallow, ends[0])
		}
		failure = s.tryUpstreams(func(u *upstream) error { return steps[step](u, ends) })
	}
	return nil
}

// cutOff returns the commits of a range whose parents a shallow store hides.
func (s *store) cutOff(ctx context.Context, commits string) ([]string, error) {
	if !s.isShallow() {
		return nil, nil
	}
	out, err := s.walk(ctx, "rev-list", "--max-parents=0", commits, "--")
	if err != nil {
		return nil, err
	}
	var ends []string
	for _, commit := range strings.Fields(out) {
		content, err := s.objects.read(commit, "commit")
		if err != nil {
			return nil, err
		}
		if header, _, _ := strings.Cut(string(content), "\n\n"); strings.Contains(header, "\nparent ") {
			ends = append(ends, commit)
		}
	}
	return ends, nil
}
