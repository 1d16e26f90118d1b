package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream/upstreamtest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

const (
	goMod   = "module example.com/controller\nrequire github.com/fluxcd/pkg/kit v0.1.0\n"
	library = `package options
import "github.com/spf13/pflag"
const (
	Shared = "shared"
	Gate   = "FromHelper"
)
type Used struct{}
type Unused struct{}
func (u *Unused) Bind(fs *pflag.FlagSet) { fs.Bool("unused", false, "") }
func (u *Used) Bind(fs *pflag.FlagSet)   { u.bind(fs) }
func (u *Used) bind(set *pflag.FlagSet)  { set.Var(u, "feature-gates", "") }
func AddGates(gates map[string]bool)     { gates[Gate] = false }`
	mainFile = `package main
import (
	flag "github.com/spf13/pflag"
	kit "github.com/fluxcd/pkg/kit/options"
)
func main() {
	var used kit.Used
	flag.IntVarP(&n, "own", "o", 0, "")
	flag.CommandLine.String(kit.Shared, "", "")
	used.Bind(flag.CommandLine)
	flag.Parse()
}`
	gatesFile = `package features
import "github.com/fluxcd/pkg/kit/options"
const Own = "OwnGate"
var features = map[string]bool{Own: true}
func init() { options.AddGates(features) }`
)

func TestReadArguments(t *testing.T) {
	libraries, own := upstreamtest.New(t), upstreamtest.New(t)
	upstreamtest.Release(t, libraries, "kit/v0.1.0", map[string]string{"kit/options/options.go": library})
	upstreamtest.Release(t, libraries, "kit/v0.2.0", map[string]string{"kit/options/options.go": strings.Replace(library, "shared", "renamed", 1)})
	read := func(tag, mod, main string) (profile.Arguments, error) {
		upstreamtest.Release(t, own, tag, map[string]string{"go.mod": mod, "main.go": main, "internal/features/features.go": gatesFile})
		return readArguments(newRepository(own), newRepository(libraries), tag)
	}

	got, err := read("v1.0.0", goMod, mainFile)
	want := profile.Arguments{
		Flags: sets.New("own", "shared", "feature-gates"), Types: flagTypes{"own": "int"}, Gates: sets.New("OwnGate", "FromHelper"),
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}

	for tag, tc := range map[string]struct{ mod, main string }{
		"missing-library":  {strings.Replace(goMod, "v0.1.0", "v0.3.0", 1), mainFile},
		"replaced-library": {goMod + "replace github.com/fluxcd/pkg/kit => ../kit\n", mainFile},
		"computed-name":    {goMod, strings.Replace(mainFile, `"own"`, "name()", 1)},
		"foreign-flags":    {goMod, strings.Replace(mainFile, "flag.Parse()", "flag.CommandLine.AddGoFlagSet(other)", 1)},
		"unknown-callee":   {goMod, strings.Replace(mainFile, "used.Bind", "other.Bind", 1)},
	} {
		if got, err := read(tag, tc.mod, tc.main); err == nil {
			t.Errorf("%s: got %v and no error", tag, got)
		}
	}
}

func TestTabulate(t *testing.T) {
	got := tabulate("c", []reading{
		{"1.0.0", profile.Arguments{Flags: sets.New("always", "returns")}},
		{"1.1.0", profile.Arguments{Flags: sets.New("always"), Gates: sets.New("Late")}},
		{"1.2.0", profile.Arguments{Flags: sets.New("always", "returns", "wait"), Types: flagTypes{"wait": "duration"}, Gates: sets.New("Late")}},
	})
	want := [][]string{
		{"c", "read", "", "1.0.0 || 1.1.0 || 1.2.0"},
		{"c", "duration", "wait", "1.2.0 - 1.2.0"},
		{"c", "flag", "always", "1.0.0 - 1.2.0"},
		{"c", "flag", "returns", "1.0.0 - 1.0.0 || 1.2.0 - 1.2.0"},
		{"c", "gate", "Late", "1.1.0 - 1.2.0"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
