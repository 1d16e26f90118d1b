package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// command prepares git. Callers keep to plumbing that converts no content, so no filter runs.
func command(ctx context.Context, folder string, args ...string) *exec.Cmd {
	settings := []string{"-C", folder, "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
	git := exec.CommandContext(ctx, "git", append(settings, args...)...)
	// Inside a hook, these would put another clone in the folder's place.
	git.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	git.Env = append(git.Env,
		// A partial clone would otherwise fetch what it lacks.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=",
		"GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
		// Flux sees a commit as it was pushed.
		"GIT_NO_REPLACE_OBJECTS=1")
	return git
}

func run(ctx context.Context, folder string, args ...string) (string, error) {
	out, err := command(ctx, folder, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w", bytes.TrimSpace(exit.Stderr), err)
	}
	return strings.TrimSpace(string(out)), err
}

// stream hands git's output to read as it comes, and stops git if read fails.
func stream(git *exec.Cmd, read func(*bufio.Reader) error) error {
	var stderr bytes.Buffer
	git.Stderr = &stderr
	stdout, err := git.StdoutPipe()
	if err != nil {
		return err
	}
	if err := git.Start(); err != nil {
		return err
	}
	readErr := read(bufio.NewReader(stdout))
	// If the output ended early, git knows why.
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		_ = git.Process.Kill()
		_ = git.Wait()
		return readErr
	}
	if err := git.Wait(); err != nil {
		return fmt.Errorf("%s: %w", bytes.TrimSpace(stderr.Bytes()), err)
	}
	return readErr
}

// records calls visit for each record of a command that was given -z.
func records(git *exec.Cmd, visit func(string) error) error {
	return stream(git, func(out *bufio.Reader) error {
		for {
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

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}
