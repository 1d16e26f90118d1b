package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream/upstreamtest"
)

func TestRemovalsFollowTheLastReleaseWithTheKind(t *testing.T) {
	removed := func(kind string, minor int) string {
		return fmt.Sprintf("func (in *%s) APILifecycleRemoved() (major, minor int) {\n\treturn 1, %d\n}\n", kind, minor)
	}
	const replacement = "func (in *PutOff) APILifecycleReplacement() schema.GroupVersionKind {\n" +
		`	return schema.GroupVersionKind{Group: "new.k8s.io", Version: "v1", Kind: "PutOff"}` + "\n}\n"
	clone := upstreamtest.New(t)
	release := func(tag, kinds, lifecycles string) {
		upstreamtest.Release(t, clone, tag, map[string]string{
			"old/v1beta1/" + registerFile:  `const GroupName = "old.k8s.io"` + "\n" + kinds,
			"old/v1beta1/" + lifecycleFile: lifecycles,
		})
	}
	release("v0.20.0", "&PutOff{}, &PutOffList{}, &Early{}, &Late{}, &Unmarked{}, &Stays{}", removed("PutOff", 22)+removed("Early", 30)+removed("Late", 20))
	release("v0.21.0", "&PutOff{}, &Stays{}", removed("PutOff", 25)+replacement)

	releases, err := readClone(clone, []string{"*/v*/*.go"})
	if err != nil {
		t.Fatal(err)
	}
	got := tabulate(releases)
	slices.SortFunc(got, slices.Compare)
	want := [][]string{
		{"old.k8s.io/v1beta1", "Early", "1.21", ""},
		{"old.k8s.io/v1beta1", "Late", "1.20", ""},
		{"old.k8s.io/v1beta1", "PutOff", "1.25", "new.k8s.io/v1"},
		{"old.k8s.io/v1beta1", "Unmarked", "1.21", ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
