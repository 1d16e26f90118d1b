package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// baselineTimeout is about the time that one step of dependsOn takes.
const baselineTimeout = 35 * time.Second

func addScopeFlags(flags *pflag.FlagSet, o *verify.Options) {
	flags.StringSliceVar(&o.Only, "only", nil, "of what Flux manages, take only these namespaces")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "leave out KIND/NAMESPACE/NAME, with the workloads that it applied; takes * and repeats")
	groupScope.add(flags, "only", "ignore")
}

func (a *app) baselineCommand() *cobra.Command {
	var options verify.Options
	r := newRunner(a, &options.Timeout)
	command := &cobra.Command{
		Use:     "baseline FILE",
		Short:   "Save what works now, to compare with after a change",
		Example: fmt.Sprintf("  %[1]s baseline before.json\n  git push\n  %[1]s --baseline before.json --expect-version v2.9.4", a.program),
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path, flags := args[0], command.Flags()
			err := cmp.Or(refuseEmpty(flags, "namespace", "sync", "only", "ignore"), r.validate(flags, path), r.keepsKubeconfig(path), checkWritable(path), options.Validate())
			if err != nil {
				return err
			}
			return saveBaseline(command, r, options, path)
		},
	}
	options.Managed = true
	flags := command.Flags()
	addNamespaceFlag(flags, &options.Namespace)
	flags.StringVar(&options.Sync, "sync", "", syncUsage)
	flags.DurationVar(&options.Timeout, "timeout", baselineTimeout, "how long to wait for objects in progress, and for faults that may mend")
	groupScope.add(flags, "namespace", "sync")
	groupWait.add(flags, "timeout")
	addScopeFlags(flags, &options)
	r.addFlags(command)
	return command
}

// saveBaseline writes the file only if every cluster was read, and before the report says so.
func saveBaseline(command *cobra.Command, r *runner, options verify.Options, path string) error {
	var (
		mu  sync.Mutex
		all verify.Baseline
	)
	result, err := r.collect(command, func(ctx context.Context, t target) (*verify.Report, error) {
		taken, report, err := verify.TakeBaseline(ctx, t.config, t.options(options))
		if taken != nil {
			mu.Lock()
			defer mu.Unlock()
			all.Add(taken)
		}
		return report, err
	})
	if result.Reports == nil {
		return err
	}
	if result.Verdict() != verify.Pass {
		fmt.Fprintf(r.ErrOut, "%s was not written.\n", text.Clean(path))
		return errors.Join(err, r.print(result))
	}
	var content bytes.Buffer
	if _, err := all.WriteTo(&content); err != nil {
		return err
	}
	if err := writeWhole(path, content.Bytes()); err != nil {
		return err
	}
	return errors.Join(err, r.print(result))
}

func readBaseline(ctx context.Context, path string) (*verify.Baseline, error) {
	read, err := interruptibly(ctx, func() (*verify.Baseline, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return verify.ReadBaseline(file)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use the baseline %s: %w", path, err)
	}
	return read, nil
}
