package verify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func TestValidate(t *testing.T) {
	objects, err := manifest.Read(strings.NewReader(`apiVersion: apps/v1
kind: Deployment
metadata: {name: a, labels: {app.kubernetes.io/version: v2.8.8}}
spec: {template: {spec: {containers: [{name: helm-controller}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	manifests, err := verify.NewManifests(objects, nil)
	if err != nil {
		t.Fatal(err)
	}
	addon := []string{"aws-load-balancer-controller"}
	for want, options := range map[string]verify.Options{
		"not a valid name":          {Namespace: "Flux/System"},
		"cannot be skipped":         {Skip: []string{"access"}},
		"skipping every check":      {Skip: strings.Fields("components readiness lease probes version crds services sync")},
		`unknown check "leases"`:    {Skip: []string{"leases"}},
		`unknown component "helm"`:  {ExtraComponents: []string{"helm"}},
		`unknown add-on "alb"`:      {Addons: []string{"alb"}},
		"without an add-on":         {Components: []string{"none"}},
		"cannot be combined":        {Components: []string{"none", "helm-controller"}, Addons: addon},
		"cannot be negative":        {Timeout: -time.Second},
		"shorter than the timeout":  {Timeout: time.Minute, StableFor: time.Minute},
		"[NAMESPACE/]NAME":          {Sync: "a/b/c"},
		"when the sync is left out": {Sync: "none", Reconcile: true},
		"nor a commit SHA":          {ExpectRevision: "main"},
		"without a clone":           {Since: "HEAD~1"},
		"NAMESPACE/NAME=DIR":        {Preflight: true, SourceRepos: []verify.SourceRepo{{Source: "fleet", Dir: "."}}},
		"given two clones":          {Preflight: true, SourceRepos: []verify.SourceRepo{{Source: "a/b", Dir: "."}, {Source: "a/b", Dir: ".."}}},
		"a clone is of use only":    {Repo: "."},
		"a dry run is of use only":  {DryRun: verify.DryRunClient, UpgradeTo: "v2.8.8"},
		`unknown dry run "none"`:    {Preflight: true, Repo: ".", DryRun: "none"},
		"cannot wait for one":       {Preflight: true, Repo: ".", Since: "HEAD~1"},
		"nor a range":               {ExpectVersion: "latest"},
		"version check is skipped":  {ExpectVersion: "v2.8.8", Skip: []string{"version"}},
		"is not a release":          {UpgradeTo: "2.9.x"},
		"of Flux v2.8.8, not 2.9.x": {ExpectVersion: "2.9.x", Manifests: manifests},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, options := range []verify.Options{{}, {Components: []string{"none"}, Addons: addon}, {ExpectVersion: "2.8.x", Manifests: manifests, Sync: "a/b"}} {
		if err := options.Validate(); err != nil {
			t.Errorf("%+v: %v", options, err)
		}
	}
}
