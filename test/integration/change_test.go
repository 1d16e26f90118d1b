package integration

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// fleet is a clone whose last commit the root has applied.
type fleet struct {
	*gitfixture.Repository
	applier flux.ServerSide
	files   gitfixture.Files
}

const fleetFolder = "clusters/test/"

// newFleet commits and applies the manifests of testdata/fleet, in Flux's own namespace.
func (c *cluster) newFleet() *fleet {
	c.t.Helper()
	f := &fleet{Repository: gitfixture.New(c.t, c.t.TempDir()), files: gitfixture.Files{}}
	var err error
	f.applier, err = flux.NewServerSide(c.server.Config())
	must(c.t, err)
	paths, err := filepath.Glob("testdata/fleet/*.yaml")
	must(c.t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(c.t, err)
		manifest := strings.ReplaceAll(string(content), "NAMESPACE", c.flux.Namespace)
		f.files[fleetFolder+filepath.Base(path)] = manifest
		must(c.t, f.applier.Apply(c.t.Context(), c.flux.Namespace, c.flux.Namespace, manifest))
	}
	// Other tests' sources have the default address, and the clone would stand for those too.
	c.flux.Sync.SetURL("https://git.example.com/" + c.flux.Namespace)
	c.push(f.Commit("Add the apps", f.files))
	return f
}

func (f *fleet) edit(file, from, to string) {
	f.Write(gitfixture.Files{fleetFolder + file: strings.ReplaceAll(f.files[fleetFolder+file], from, to)})
}

func TestPreflightOfAClone(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	f := c.newFleet()
	if v := c.preflight("--fetch=false", "--repo", f.Dir).expectPass(); v.Changes == nil || len(v.Changes) > 0 {
		t.Errorf("an unchanged tree has the changes %v", v.Changes)
	}

	f.edit("deployment.yaml", "{app: web}", "{app: renamed}")
	f.edit("service.yaml", "{app: web}", "{app: renamed}")
	f.edit("secret.yaml", "one", "private-7351")
	f.Write(gitfixture.Files{fleetFolder + "kustomization.yaml": "commonLabels: {}\nresources: [" + strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(f.files)), ", "), fleetFolder, "") + "]"})
	recording := filepath.Join(t.TempDir(), "recording")
	v := c.preflight("--fetch=false", "--repo", f.Dir, "--record", recording)
	v.expectFail("ApplyFailed").about(c.deployment("web")).mentions("immutable", "deployment.yaml")
	if strings.Contains(v.stderr, "deprecated") {
		t.Errorf("kustomize wrote to standard error: %s", v.stderr)
	}
	v.recording = recording
	expectSameOnReplay(t, v)
	if recorded, _ := os.ReadFile(recording); strings.Contains(string(recorded)+v.stdout, "private-7351") {
		t.Error("a Secret's value is in the report or the recording")
	}
	expectEqual(t, "requests for Secrets", len(c.link.Requests(link.Resource("secrets"))), 0)

	c.with(t, link.Rule{Match: link.Resource("deployments"), Fault: link.Forbid}).preflight("--fetch=false", "--repo", f.Dir).expectInconclusive("AccessDenied")

	other := gitfixture.New(t, t.TempDir())
	other.Commit("Start", gitfixture.Files{"a": "b"})
	c.runWithFlags("preflight", "--repo", other.Dir).expectUsageError("another repository")
	c.runWithFlags("preflight", "--repo", t.TempDir()).expectUsageError("not a Git clone")
	c.runWithFlags("--repo", f.Dir, "--since", "HEAD~5").expectUsageError("HEAD~5", "no such commit")
}

var (
	mutationSeed = flag.Uint64("mutation-seed", 1, "the seed of the random edits")
	mutations    = flag.Int("mutations", 30, "how many random edits to try")
)

// A dry run must agree with the real apply. Reads alone may miss a refusal, and must invent none.
func TestPredictionsAgreeWithTheRealApply(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	f, random := c.newFleet(), rand.New(rand.NewPCG(*mutationSeed, 0))
	refusal := func(mode verify.DryRun) string {
		report, err := verify.Run(t.Context(), c.server.Config(), verify.Options{Namespace: c.flux.Namespace, Repo: f.Dir, Preflight: true, NoFetch: true, DryRun: mode, Timeout: patience})
		must(t, err)
		if report.Verdict == verify.Inconclusive {
			t.Fatalf("%s is inconclusive: %v", mode, report.Causes)
		}
		for _, found := range report.Causes {
			if found.Code == "ApplyFailed" || found.Code == "BuildFailed" {
				return found.Evidence[0]
			}
		}
		return ""
	}
	files, refused, foundByReads := slices.DeleteFunc(slices.Sorted(maps.Keys(f.files)), func(name string) bool { return strings.Contains(name, "secret") }), 0, 0
	for range *mutations {
		file := files[random.IntN(len(files))]
		mutated, edit := mutate(t, random, f.files[file])
		f.Write(gitfixture.Files{file: mutated})
		byServer, byReads := refusal(verify.DryRunServer), refusal(verify.DryRunClient)

		err := f.applier.Apply(t.Context(), c.flux.Namespace, c.flux.Namespace, mutated)
		if (err != nil) != (byServer != "") || (err == nil && byReads != "") {
			t.Errorf("%s, %s:\nthe apply: %v\nwith a dry run: %q\nby reads: %q", file, edit, err, byServer, byReads)
		}
		if f.Write(gitfixture.Files{file: f.files[file]}); err == nil {
			must(t, f.applier.Delete(t.Context(), f.files[file]))
			must(t, f.applier.Apply(t.Context(), c.flux.Namespace, c.flux.Namespace, f.files[file]))
		} else if refused++; byReads != "" {
			foundByReads++
		}
	}
	t.Logf("of %d edits the API server refused %d, and reads alone found %d of those", *mutations, refused, foundByReads)
	if refused == 0 || refused == *mutations {
		t.Error("the edits do not try both answers")
	}
}

// mutate makes one random edit below the top of a manifest, and leaves its identity alone.
func mutate(t *testing.T, random *rand.Rand, manifest string) (mutated, edit string) {
	var object map[string]any
	must(t, yaml.Unmarshal([]byte(manifest), &object))
	type field struct {
		path, name string
		in         map[string]any
	}
	var fields []field
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if list, ok := value.([]any); ok {
			for i, item := range list {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		}
		in, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(in)) {
			if path != "" || !slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
				fields = append(fields, field{path + "." + name, name, in})
				walk(path+"."+name, in[name])
			}
		}
	}
	walk("", object)

	chosen := fields[random.IntN(len(fields))]
	value := chosen.in[chosen.name]
	switch list, isList := value.([]any); random.IntN(4) {
	case 0:
		delete(chosen.in, chosen.name)
		edit = "removed"
	case 1:
		delete(chosen.in, chosen.name)
		chosen.in[chosen.name+"x"], edit = value, "misspelt"
	default:
		others := []any{"other", "Not A Name!", "7", 7, -1, true, nil, []any{}, map[string]any{}}
		if isList {
			others = append(others, slices.Concat(list, list), slices.Concat(list, list))
		}
		chosen.in[chosen.name] = others[random.IntN(len(others))]
		edit = fmt.Sprintf("set to %#v", chosen.in[chosen.name])
	}
	content, err := yaml.Marshal(object)
	must(t, err)
	return string(content), chosen.path + " " + edit
}
