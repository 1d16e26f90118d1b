package change

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestHistories(t *testing.T) {
	ledger, removed := files{"apps/c.yaml": claim("")}, files{"apps/c.yaml": ""}
	paused, resumed := files{appsLayer: layer("apps", "suspend: true")}, files{appsLayer: layer("apps", "")}
	broken := files{"apps/c.yaml": "", "apps/bad.yaml": "["}
	apps, readme := []string{"apps"}, files{"README.md": "a"}
	check(t, map[string]scenario{
		"resumed after a removal":         {before: ledger, history: []commit{{files: paused}, {files: removed, notTaken: apps}}, after: resumed, want: "DataPruned ledger"},
		"with no cluster":                 {mode: NoCluster, before: ledger, history: []commit{{files: paused}, {files: removed}}, after: resumed, want: "DataPruned ledger"},
		"after the merge":                 {mode: Merged, before: ledger, history: []commit{{files: paused}, {files: removed, notTaken: apps}}, after: resumed, want: "DataPruned ledger"},
		"that came before the suspension": {mode: NoCluster, before: ledger, history: []commit{{files: removed}, {files: paused}}, after: resumed, changes: "update apps"},
		"that stays suspended":            {before: ledger, history: []commit{{files: paused}, {files: removed, notTaken: apps}}, after: files{"infra/s.yaml": settings("", "")}, changes: "create settings"},
		"a stuck layer is mended":         {before: ledger, history: []commit{{files: broken}}, after: files{"apps/bad.yaml": ""}, want: "DataPruned ledger"},
		"or is left alone":                {before: ledger, history: []commit{{files: broken}}, after: files{"infra/s.yaml": settings("", "")}, want: "~BuildFailed apps", changes: "create settings"},
		"its dependency is touched":       {before: ledger, history: []commit{{files: removed, notTaken: apps}}, after: files{"infra/s.yaml": settings("", "")}, want: "DataPruned ledger"},
		"nothing is touched":              {before: ledger, history: []commit{{files: removed, notTaken: apps}}, after: readme, changes: "none"},
		"the claim is put back":           {before: ledger, history: []commit{{files: removed, notTaken: apps}}, after: ledger, changes: "none"},
		"a layer ahead of the root":       {history: []commit{{files: ledger, notTaken: []string{"flux-system"}}}, after: removed, want: "DataPruned ledger"},
		"a branch that is behind":         {history: []commit{{files: ledger}}, behind: true, after: readme, changes: "none"},
		"and conflicts":                   {history: []commit{{files: files{"apps/web.yaml": web("replicas: 2", "")}}}, behind: true, after: files{"apps/web.yaml": web("replicas: 3", "")}, want: "ExpectationUnverifiable flux-system", says: "apps/web.yaml"},
		"a refusal that is not ours":      {history: []commit{{files: files{"apps/web.yaml": strings.ReplaceAll(web("", ""), "app: web", "app: www")}, notTaken: apps}}, after: files{"apps/s.yaml": settings("", "")}, want: "~ApplyFailed web"},
		"the source is ahead of the clone": {
			cluster: func(c *fakeCluster) {
				c.set(fleet, "main@sha1:"+strings.Repeat("1", 40), "status", "artifact", "revision")
			},
			after: readme, want: "ExpectationUnverifiable flux-system",
		},
	})
}

func TestTrailerOfACommitThatIsYetToBeTaken(t *testing.T) {
	t.Parallel()
	summary := scenario{
		before: files{"apps/c.yaml": claim("")}, after: files{"infra/s.yaml": settings("", "")},
		history: []commit{{files: files{"apps/c.yaml": ""}, message: "Retire it\n\nFluxverify-Ignore: PersistentVolumeClaim/apps/ledger\nSee: ", notTaken: []string{"apps"}}},
	}.run(t)
	if !slices.Equal(summary.Trailers, []string{"PersistentVolumeClaim/apps/ledger"}) {
		t.Errorf("the trailers are %q", summary.Trailers)
	}
}

// Whatever a layer has missed and whichever commit the branch began at, a change that has it apply must
// name just the claims that the cluster has and that the merge lacks.
func TestRandomHistoriesNameTheClaimsThatGo(t *testing.T) {
	t.Parallel()
	file := func(i int) string { return fmt.Sprintf("apps/c%d.yaml", i) }
	manifest := func(i int) string { return object(fmt.Sprintf("v1 PersistentVolumeClaim apps/c%d", i)) }
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			s := scenario{before: files{}, after: files{"apps/s.yaml": settings("", "")}, behind: random.IntN(2) == 0}
			var inGit, inCluster [6]bool
			toggle := func(i int, in files) {
				if inGit[i] = !inGit[i]; inGit[i] {
					in[file(i)] = manifest(i)
				} else {
					in[file(i)] = ""
				}
			}
			for _, i := range []int{0, 1, 4, 5} {
				toggle(i, s.before)
			}
			inCluster = inGit
			// The layer takes some commits, and is then suspended, stuck or behind for the rest. Only the change touches the last two claims.
			taken, how := random.IntN(3), random.IntN(3)
			for n := range 3 {
				c := commit{files: files{}}
				if toggle(random.IntN(4), c.files); n < taken {
					inCluster = inGit
				} else {
					c.notTaken = []string{"apps"}
				}
				if n == taken && how == 0 && !s.behind {
					c.files[appsLayer], s.after[appsLayer] = layer("apps", "suspend: true"), base[appsLayer]
				} else if n == taken && how == 1 && !s.behind {
					c.files["apps/bad.yaml"], s.after["apps/bad.yaml"] = "[", ""
				}
				s.history = append(s.history, c)
			}
			if random.IntN(2) == 0 {
				toggle(4, s.after)
			}
			var want, got []string
			for i := range inGit {
				if inCluster[i] && !inGit[i] {
					want = append(want, fmt.Sprint("c", i))
				}
			}
			for _, f := range s.run(t).Predictions {
				if f.Code != cause.DataPruned.Name || f.Old || !f.Subject.Is(model.KindClaim) {
					t.Errorf("there is another fault: %+v", f)
				}
				got = append(got, f.Subject.Name)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%v would go, want %v, in %+v", got, want, s)
			}
		})
	}
}
