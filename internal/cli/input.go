package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// interruptibly gives way to Ctrl-C, which a blocked read would not.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	value, err := waiters.Await(ctx, read)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted while reading the input")
	}
	return value, err
}

// refuseEmpty keeps an unset variable in a script from quietly dropping a requirement.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		flag := flags.Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// distinctFiles keeps an output from overwriting an input, or another output.
func distinctFiles(paths ...string) error {
	for i, a := range paths {
		for _, b := range paths[:i] {
			if a == "" || b == "" {
				continue
			}
			infoA, errA := os.Stat(a)
			infoB, errB := os.Stat(b)
			if filepath.Clean(a) == filepath.Clean(b) || (errA == nil && errB == nil && os.SameFile(infoA, infoB)) {
				return fmt.Errorf("%s is named for two purposes, and one would overwrite the other", a)
			}
		}
	}
	return nil
}

// refuseRepeats keeps a flag's second value from quietly replacing the requirement of its first.
func refuseRepeats(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = &once{Value: flag.Value}
	}
}

type once struct {
	pflag.Value
	set bool
}

func (o *once) Set(value string) error {
	if o.set && value != o.String() {
		return fmt.Errorf("it was already given as %q", o.String())
	}
	o.set = true
	return o.Value.Set(value)
}
