//go:build e2e

package e2e

import (
	"errors"
	"regexp"
	"testing"
)

// A bare API server collects no garbage, so this part of `rbac --dry-run` is tested here.
func TestRoleGoesWithAPolicyThatIsRemovedByForce(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"validatingadmissionpolicy", "validatingadmissionpolicybinding"} {
		kubectl := func(stdin string, args ...string) string { return command(t, stdin, "kubectl", args...) }
		var printed string
		for range 2 {
			printed = command(t, "", pluginPath(), "rbac", "--namespace=default", "--dry-run", "--user=without-"+kind)
			kubectl(printed, "apply", "--filename=-")
		}
		name := regexp.MustCompile(`fluxverify-dry-runs-\S+`).FindString(printed)

		kubectl("", "patch", kind, name, "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
		kubectl("", "delete", kind, name)

		eventually(t, func() error {
			if kubectl("", "get", "clusterrole", name, "--ignore-not-found") != "" {
				return errors.New("the role outlasts its " + kind)
			}
			return nil
		})
	}
}
