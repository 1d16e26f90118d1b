package install

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

func TestParseFlags(t *testing.T) {
	env := map[string]string{"SHARD": "shard1"}
	for name, tc := range map[string]struct {
		args []string
		want map[string]string
	}{
		"equals":               {[]string{"--watch-label-selector=a=b"}, map[string]string{flagSelector: "a=b"}},
		"two words":            {[]string{"--watch-label-selector", "a in (b)"}, map[string]string{flagSelector: "a in (b)"}},
		"the last wins":        {[]string{"--enable-leader-election", "--enable-leader-election=false"}, map[string]string{"enable-leader-election": "false"}},
		"a bare switch":        {[]string{"--enable-leader-election", "false"}, map[string]string{"enable-leader-election": "true"}},
		"a variable":           {[]string{"--watch-label-selector=k=$(SHARD)"}, map[string]string{flagSelector: "k=shard1"}},
		"an unknown one":       {[]string{"--watch-label-selector=k=$(OTHER)"}, map[string]string{flagSelector: "k=$(OTHER)"}},
		"an escaped one":       {[]string{"--watch-label-selector=k=$$(SHARD)"}, map[string]string{flagSelector: "k=$(SHARD)"}},
		"through a shell":      {[]string{"sh", "-c", "exec c --watch-label-selector='!k' --enable-leader-election"}, map[string]string{flagSelector: "!k", "enable-leader-election": "true"}},
		"other values dropped": {[]string{"--password=hunter2", "--token", "-hunter2", "--dry-run=false"}, map[string]string{"password": "", "token": "true", "dry-run": "false"}},
		"gates add up":         {[]string{"--feature-gates=A=true", "--feature-gates", "B=false"}, map[string]string{flagGates: "A=true,B=false"}},
		"Go's one dash":        {[]string{"-leader-elect", "-leader-election-id", "a"}, map[string]string{"leader-elect": "true", "leader-election-id": "a"}},
	} {
		if diff := cmp.Diff(tc.want, ParseFlags(tc.args, env)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func FuzzParseFlags(f *testing.F) {
	f.Add("--storage-addr\n:$(PORT)\n--enable-leader-election=$$\n$(")
	f.Add("sh -c 'a --events-addr \"")
	f.Fuzz(func(t *testing.T, lines string) {
		for name, value := range ParseFlags(strings.Split(lines, "\n"), map[string]string{"PORT": "$(PORT)"}) {
			_, typed := profile.FlagType(name)
			if _, notBoolean := strconv.ParseBool(value); value != "" && notBoolean != nil && !typed && !slices.Contains(valuedFlags, name) && !lockFlag.MatchString(name) {
				t.Errorf("kept the value of %q", name)
			}
		}
		if !strings.Contains(lines, "$$") && Expand(lines, nil) != lines {
			t.Errorf("%q changed with nothing to expand", lines)
		}
	})
}
