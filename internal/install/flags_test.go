package install

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseFlags(t *testing.T) {
	env := map[string]string{"SHARD": "shard1"}
	for name, tc := range map[string]struct {
		args []string
		want map[string]string
	}{
		"equals":          {[]string{"--watch-label-selector=a=b"}, map[string]string{flagSelector: "a=b"}},
		"two words":       {[]string{"--watch-label-selector", "a in (b)"}, map[string]string{flagSelector: "a in (b)"}},
		"the last wins":   {[]string{"--enable-leader-election", "--enable-leader-election=false"}, map[string]string{"enable-leader-election": "false"}},
		"a bare switch":   {[]string{"--enable-leader-election", "false"}, map[string]string{"enable-leader-election": "true"}},
		"a variable":      {[]string{"--watch-label-selector=k=$(SHARD)"}, map[string]string{flagSelector: "k=shard1"}},
		"an unknown one":  {[]string{"--watch-label-selector=k=$(OTHER)"}, map[string]string{flagSelector: "k=$(OTHER)"}},
		"an escaped one":  {[]string{"--watch-label-selector=k=$$(SHARD)"}, map[string]string{flagSelector: "k=$(SHARD)"}},
		"through a shell": {[]string{"sh", "-c", "exec c --watch-label-selector='!k' --enable-leader-election"}, map[string]string{flagSelector: "!k", "enable-leader-election": "true"}},
		"others dropped":  {[]string{"--password=hunter2", "--watch-configs-label-selector=a", "--storage-addr"}, map[string]string{}},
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
		for name := range ParseFlags(strings.Split(lines, "\n"), map[string]string{"PORT": "$(PORT)"}) {
			if !slices.Contains(switches, name) && !slices.Contains(valuedFlags, name) {
				t.Errorf("kept the flag %q", name)
			}
		}
		if !strings.Contains(lines, "$$") && Expand(lines, nil) != lines {
			t.Errorf("%q changed with nothing to expand", lines)
		}
	})
}
