package verify

import (
	"context"
	"errors"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// PreflightWithoutCluster judges a pull request from Git alone. It returns a report for each root that the
// change reaches, with the root's folder as its Cluster.Context, or else one that says that it reaches none.
//
// Options.Preflight is implied. Of the other options it takes the clones, Base, Paths, the targets of an
// upgrade, Namespace, Profiles, Strict and those on fetching.
func PreflightWithoutCluster(ctx context.Context, options Options) ([]*Report, error) {
	options.Preflight, options.noCluster = true, true
	if err := options.Validate(); err != nil {
		return nil, err
	}
	want, startedAt := options.expectations(), time.Now()
	workspace, err := options.openClones(ctx)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	request := options.request(want)
	request.Since = options.Base
	results, err := workspace.CompareWithoutCluster(ctx, request, options.Paths)
	if ctx.Err() != nil {
		results = []change.OfRoot{{}}
	} else if err != nil {
		return nil, err
	}
	return each(results, func(result change.OfRoot) *Report {
		s := newSession(want, request.Registry, Caller{Program: options.Caller.Program, Context: result.Path}, startedAt)
		if result.Change != nil {
			s.last = &model.Snapshot{Change: result.Change}
			s.judged = s.judge.Step(s.judged, s.last)
			s.judged.Done = true // There is nothing to wait for.
		}
		return s.report(s.ending(result.Change == nil), time.Since(startedAt))
	}), nil
}

func (o *Options) validateNoCluster() error {
	switch {
	case !o.noCluster && (o.Base != "" || len(o.Paths) > 0):
		return errors.New("--base and --path are of use only with --no-cluster")
	case !o.noCluster:
		return nil
	case o.Repo == "":
		return errors.New("--no-cluster needs the clone that bootstraps the clusters; pass --repo DIR")
	case o.DryRun == DryRunServer:
		return errors.New("--dry-run server needs a cluster")
	case o.Record != nil || o.Manifests != nil || o.Sync != "" || len(o.Addons)+len(o.Components)+len(o.ExtraComponents)+len(o.Skip) > 0:
		return errors.New("--no-cluster reads no cluster, so it takes no option about what runs there, and makes no recording")
	}
	return nil
}
