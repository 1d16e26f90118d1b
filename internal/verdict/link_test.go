package verdict

import (
	"slices"
	"strconv"
	"testing"
)

var broken = &Code{Name: "Broken", Status: Fail}

// chain has each of n failures depend on the next, and the last on the one at loopTo, if any.
func chain(n, loopTo int) []Finding {
	group := func(i int) Group { return Topic(strconv.Itoa(i)) }
	findings := make([]Finding, n)
	for i := range findings {
		findings[i] = Finding{Links: Links{Group: group(i)}}.WithCode(broken, "").DependingOn(group(i + 1))
	}
	findings[n-1].DependsOn = []Group{group(loopTo)}
	return findings
}

func TestLinkingEndsAtOneRoot(t *testing.T) {
	const long = 100_000
	for name, tc := range map[string]struct {
		findings []Finding
		root     int
	}{
		"a long chain":          {chain(long, -1), long - 1},
		"one that needs itself": {chain(1, 0), 0},
		"a cycle":               {chain(3, 0), 0},
		"a chain into a cycle":  {chain(long, 5), 5},
	} {
		if roots := slices.Compact(link(tc.findings).root); !slices.Equal(roots, []int{tc.root}) {
			t.Errorf("%s: the roots are %v, want %d", name, roots[:min(len(roots), 5)], tc.root)
		}
	}
}

func TestWhatOnlyWarnsExplainsNoFailure(t *testing.T) {
	findings := chain(2, -1)
	findings[1].Weight = Advisory
	if roots := link(findings).root; !slices.Equal(roots, []int{0, 1}) {
		t.Errorf("the roots are %v", roots)
	}
}

func BenchmarkLink(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		findings := chain(n, 0)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				link(findings)
			}
		})
	}
}
