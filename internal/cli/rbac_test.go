package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestRolesAreNamedAfterTheirSubject(t *testing.T) {
	owners := map[string]string{}
	for _, subject := range []string{"--service-account=ci/verify", "--service-account=ci/preflight", "--user=ci:verify", "--user=ci/verify", "--user=ci"} {
		code, stdout, stderr := run("flux-verify", "rbac", "--dry-run=client", subject)
		if code != exitPass || strings.Contains(stdout, "patch") {
			t.Fatalf("%s: exit code %d: %s%s", subject, code, stdout, stderr)
		}
		for _, name := range regexp.MustCompile(`name: fluxverify.*`).FindAllString(stdout, -1) {
			if owner, taken := owners[name]; (taken && owner != subject) || strings.Contains(name, "/") {
				t.Errorf("%s gets the %s, as does %q", subject, name, owner)
			}
			owners[name] = subject
		}
	}
	if owners["name: fluxverify:ci:verify"] != "--service-account=ci/verify" {
		t.Errorf("the names are %v", owners)
	}
}

func TestRBACRefusesBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"--name=a/b":                             "may not contain",
		"--service-account=ci/Deployer":          "[NAMESPACE/]NAME",
		"--dry-run":                              "either --user or --service-account",
		"--dry-run --user=a --service-account=b": "either --user or --service-account",
		"--dry-run --user=a --notify":            "another subject",
		"--dry-run --user=a --all-contexts":      "one cluster",
	} {
		if code, stdout, stderr := run(strings.Fields("flux-verify rbac " + args)...); code != exitUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d: %s", args, code, stderr)
		}
	}
}
