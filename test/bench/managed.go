package main

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	fewTenants, manyTenants                         = 20, 200 // tenants
	workloadsPerApplier                             = 10
	servicesPerTenant, customPerTenant, customKinds = 25, 10, 20
	flakyManagedRuns                                = 200
	// A wait is counted for long enough to hold several readings.
	managedWindow = 15 * time.Second
)

func (s *simulation) managed(ctx context.Context) ([]row, error) {
	r, err := s.openRoute(link.Options{RoundTrip: roundTrip}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()
	verify := s.verify("--managed")
	byHand := command{"sh", "-c", `{ "$0" get all -A && kubectl get deploy,sts,ds,job -A -o json; } >/dev/null`, s.flux}

	if err := s.growTo(ctx, s.scaled(fewTenants)); err != nil {
		return nil, err
	}
	small, err := s.alternate(ctx, r, verify)
	if err != nil {
		return nil, err
	}
	tenth := fmt.Sprintf("%d Flux objects", len(s.tenants)*flux.ObjectsPerTenant)

	if err := s.growTo(ctx, s.scaled(manyTenants)); err != nil {
		return nil, err
	}
	large, err := s.alternate(ctx, r, verify, byHand)
	if err != nil {
		return nil, err
	}
	before := len(r.links[0].Requests(link.All))
	pass, err := s.runToPass(ctx, r, verify)
	if err != nil {
		return nil, err
	}
	requests := len(r.links[0].Requests(link.All)) - before

	measure := fmt.Sprintf("`--managed` on %d Flux objects, %d workloads, %d Services and %d custom resources, 100 ms round trip",
		len(s.tenants)*flux.ObjectsPerTenant, len(s.tenants)*flux.AppliersPerTenant*workloadsPerApplier,
		len(s.tenants)*servicesPerTenant, len(s.tenants)*customPerTenant)
	rows := []row{
		ratioRow(measure, inSeconds, large[0].seconds, large[1].seconds, "`flux get`, `kubectl get`", 0.5),
		limitRow("Its peak memory", "MiB", large[0].mebibytes, 250),
		limitRow("Its requests", "requests", float64(requests), 130),
		ratioRow("Its time, against a tenth of the estate", inSeconds, large[0].seconds, small[0].seconds, tenth, 10),
		ratioRow("Its memory, against a tenth of the estate", inMebibytes, large[0].mebibytes, small[0].mebibytes, tenth, 10),
	}
	rate, err := s.rateWhileOneAppFails(ctx, r, warmUp+2*pass.duration)
	if err != nil {
		return rows, err
	}
	return append(rows, limitRow("Its requests while waiting for one app", "a second", rate, 10)), nil
}

// rateWhileOneAppFails counts from when the first reading must be over.
func (s *simulation) rateWhileOneAppFails(ctx context.Context, r *route, firstReading time.Duration) (float64, error) {
	if err := s.tenants[0].BreakApp(ctx); err != nil {
		return 0, err
	}
	from := time.Now().Add(firstReading)
	until := from.Add(managedWindow)
	run, err := s.run(ctx, r, s.verify("--managed", "--fail-fast=false", fmt.Sprint("--timeout=", firstReading+managedWindow)))
	if err == nil && run.exitCode != 1 {
		err = fmt.Errorf("with a broken app, the plugin exited with %d:\n%s", run.exitCode, run.output)
	}
	requests := r.links[0].Requests(func(r link.Request) bool { return r.Arrived.After(from) && r.Arrived.Before(until) })
	return float64(len(requests)) / managedWindow.Seconds(), err
}

func (s *simulation) managedFlaky(ctx context.Context) ([]row, error) {
	if err := s.growTo(ctx, 2); err != nil {
		return nil, err
	}
	runs := s.scaled(flakyManagedRuns)
	healthy, err := s.passesRow(ctx, "`--managed` on a healthy estate", true, s.verify("--managed", "--timeout=1m"), runs)
	if err != nil {
		return nil, err
	}
	if err := s.tenants[0].BreakApp(ctx); err != nil {
		return nil, err
	}
	// The deadline leaves room for the partial readings that follow a failure.
	broken, err := s.passesRow(ctx, "`--managed` with one broken app", false, s.verify("--managed", "--timeout=3s"), runs)
	if err != nil {
		return nil, err
	}
	return []row{healthy, broken}, nil
}
