package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	maxOutput  = 64 << 20
	maxMessage = 2 << 10
)

// program is git, set up for one job.
type program struct {
	dir string
	env []string
	// config goes through the environment, which keeps a token off the disk and the command line.
	config []setting
	stdin  string
	online bool
}

type setting struct{ key, value string }

// in returns git as the user would run it in a folder, but that it runs no hook and contacts no host.
func in(dir string) program {
	// Inside a hook, these would put another clone in the folder's place.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_SHALLOW_FILE",
			"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_CONFIG",
		}, name)
	})
	// Flux sees a commit as it was pushed, with no replacement.
	return program{dir: dir, env: append(env, "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C")}
}

func (p program) withEnv(variables ...string) program {
	p.env = slices.Concat(p.env, variables)
	return p
}

func (p program) withConfig(settings ...setting) program {
	p.config = slices.Concat(p.config, settings)
	return p
}

func (p program) command(ctx context.Context, args ...string) *exec.Cmd {
	git := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", p.dir, "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}, args)...)
	git.Env, git.WaitDelay = slices.Clone(p.env), 5*time.Second
	for i, s := range p.config {
		git.Env = append(git.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	if len(p.config) > 0 {
		git.Env = append(git.Env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(p.config)))
	}
	if p.online {
		detach(git)
	} else {
		// A partial clone would otherwise fetch what it lacks.
		git.Env = append(git.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	}
	if p.stdin != "" {
		git.Stdin = strings.NewReader(p.stdin)
	}
	return git
}

// run returns what git prints less the last line end, even if it fails.
func (p program) run(ctx context.Context, args ...string) (string, error) {
	var out []byte
	err := p.stream(ctx, args, func(r io.Reader) (err error) {
		if out, err = io.ReadAll(io.LimitReader(r, maxOutput)); len(out) == maxOutput {
			return fmt.Errorf("git's answer is over the limit of %d MiB", maxOutput>>20)
		}
		return err
	})
	return strings.TrimSuffix(string(out), "\n"), err
}

// records calls visit for each record of a command that was given -z.
func (p program) records(ctx context.Context, visit func(string) error, args ...string) error {
	return p.stream(ctx, args, func(r io.Reader) error {
		for out := bufio.NewReaderSize(r, 64<<10); ; {
			record, err := out.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := visit(strings.TrimSuffix(record, "\x00")); err != nil {
				return err
			}
		}
	})
}

// stream hands git's output to read as it comes, and stops git if read fails.
func (p program) stream(ctx context.Context, args []string, read func(io.Reader) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr message
	git := p.command(ctx, args...)
	git.Stderr = &stderr
	stdout, err := git.StdoutPipe()
	if err != nil {
		return err
	}
	if err = git.Start(); err == nil {
		if err := read(stdout); err != nil {
			stop(err)
		}
		err = git.Wait()
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil // A daemon that git started, such as that of ssh, holds the pipe.
	case err != nil && len(stderr) > 0:
		return fmt.Errorf("%s (%w)", strings.Join(strings.Fields(string(stderr)), " "), err)
	}
	return err
}

// message is the end of what git says, since a remote can make it say any amount.
type message []byte

func (m *message) Write(p []byte) (int, error) {
	*m = append(*m, p...)
	*m = (*m)[max(0, len(*m)-maxMessage):]
	return len(p), nil
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// isRefusal tells an answer of git's from a limit of ours, which another try would only meet again.
func isRefusal(err error) bool { return exitedWith(err, 1) || exitedWith(err, 128) }

// require refuses a release of Git that is older than a job needs.
func (p program) require(ctx context.Context, minor int, job string) error {
	version, err := p.run(ctx, "version")
	if err != nil {
		return err
	}
	var has [2]int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &has[0], &has[1]); err != nil || slices.Compare(has[:], []int{2, minor}) < 0 {
		return fmt.Errorf("%s needs Git 2.%d or later, and this is %s", job, minor, version)
	}
	return nil
}
