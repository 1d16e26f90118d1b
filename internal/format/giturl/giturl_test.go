package giturl

import "testing"

func TestSame(t *testing.T) {
	const fleet = "https://github.com/org/fleet"
	for _, tc := range []struct {
		a, b string
		want bool
	}{
		{fleet, "ssh://git@github.com/org/fleet.git", true},
		{fleet, "git@github.com:Org/Fleet.git", true},
		{fleet, "https://user:token@GitHub.com/org/fleet.git/", true},
		{fleet, "ssh://git@ssh.github.com:443/org/fleet", true},
		{"https://dev.azure.com/org/project/_git/fleet", "git@ssh.dev.azure.com:v3/org/project/fleet", true},
		{"/srv/fleet.git", "file:///srv/fleet", true},
		{fleet, "https://github.com/org/fleet2", false},
		{fleet, "git@github.com:fork/fleet", false},
		{fleet, "https://gitlab.com/org/fleet", false},
		{"", "", false},
	} {
		if got := Same(tc.a, tc.b); got != tc.want {
			t.Errorf("Same(%q, %q) = %v", tc.a, tc.b, got)
		}
	}
}
