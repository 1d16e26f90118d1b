package profile

import (
	"regexp"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestKubernetesSupport(t *testing.T) {
	for flux, want := range map[string]string{"v2.4.0": "1.29.0 1.31", "v2.10.7": "1.35.2 1.37", "v2.1.2": "1.25.0 1.28", "v0.41.2": "", "v2.40.0": "", "latest": ""} {
		var got string
		if support, known := Embedded().KubernetesSupport(ParseVersion(flux)); known {
			got = support.Min.String() + " " + Minor(support.Tested)
		}
		if got != want {
			t.Errorf("Flux %s: got %q, want %q", flux, got, want)
		}
	}
}

func TestEveryReleaseAcceptsWhatWasAnnounced(t *testing.T) {
	for _, release := range Embedded().Releases() {
		support, known := Embedded().KubernetesSupport(release.Version)
		if release.Version.Major() > 0 && (!known || !release.RunsOn(support.Min)) {
			t.Errorf("%s asks for %s, and was announced for %+v", release.Version, release.Kubernetes, support)
		}
	}
}

func TestRetiredGates(t *testing.T) {
	retired := []string{"ObjectLevelWorkloadIdentity"}
	for _, tc := range []struct {
		controller, flux string
		want             []string
	}{
		{SourceController, "v2.9.4", nil}, {SourceController, "v2.10.0", retired}, {KustomizeController, "v2.11.1", retired},
		{"source-watcher", "v2.10.0", nil}, {SourceController, "latest", nil},
	} {
		if got := Embedded().RetiredGates(tc.controller, ParseVersion(tc.flux)); !slices.Equal(got, tc.want) {
			t.Errorf("%s in Flux %s: got %v, want %v", tc.controller, tc.flux, got, tc.want)
		}
	}
}

func TestArguments(t *testing.T) {
	for _, tc := range []struct {
		controller, tag, name string
		want                  bool
	}{
		{"image-reflector-controller", "v0.35.2", "aws-autologin-for-ecr", true},
		{"image-reflector-controller", "v1.0.1", "aws-autologin-for-ecr", false},
		{SourceController, "v1.8.5", "storage-adv-addr", true},
		{SourceController, "v1.8.5", "interval-jitter-percentage", true},
		{SourceController, "v1.5.0", "ObjectLevelWorkloadIdentity", false},
		{SourceController, "v1.6.0", "ObjectLevelWorkloadIdentity", true},
		{KustomizeController, "v1.7.2", "DisableConfigWatchers", false},
		{KustomizeController, "v1.7.3", "DisableConfigWatchers", true},
		{"notification-controller", "v1.8.4", "watch-configs-label-selector", true},
		{"notification-controller", "v1.8.4", "watch-label-selector", false},
	} {
		arguments, read := Embedded().Arguments(tc.controller, ParseVersion(tc.tag))
		if got := arguments.Flags.Has(tc.name) || arguments.Gates.Has(tc.name); !read || got != tc.want {
			t.Errorf("%s %s: read is %v, and having %s is %v", tc.controller, tc.tag, read, tc.name, got)
		}
	}
	for _, tag := range []string{"v1.2.4", "v1.8.99", "v1.40.0", "latest"} {
		if _, read := Embedded().Arguments(SourceController, ParseVersion(tag)); read {
			t.Errorf("%s counts as read", tag)
		}
	}
}

func TestEveryControllerOfAReleaseHasItsCommonArguments(t *testing.T) {
	release, _ := Embedded().FindRelease(semver.MustParse("v2.8.8"))
	for controller, version := range release.Pins {
		arguments, _ := Embedded().Arguments(controller, version)
		if !arguments.Flags.HasAll("enable-leader-election", "feature-gates", "log-level", "watch-all-namespaces") || arguments.Gates.Len() == 0 {
			t.Errorf("%s %s: got %v", controller, version, arguments)
		}
	}
}

func TestChanges(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		want     []string
	}{
		{"v2.8.8", "v2.9.0", []string{"2.9 Kustomization", "2.9 HelmRelease", "2.9 Receiver"}},
		{"v2.6.0", "v2.8.3", []string{"2.7 ImageUpdateAutomation", "2.8 HelmRelease", "2.8 HelmRelease", "2.8 HelmRelease", "2.8 HelmChart"}},
		{"v2.9.0", "v2.9.3", nil},
		{"v2.9.3", "v2.9.4", []string{"2.9 Bucket", "2.9 ImageUpdateAutomation"}},
		{"v2.9.4", "v2.9.6", []string{"2.9 Kustomization", "2.9 HelmRelease"}},
		{"v2.9.0", "v2.8.8", nil},
		{"latest", "v2.9.0", nil},
	} {
		var got []string
		for _, change := range Embedded().Changes(ParseVersion(tc.from), ParseVersion(tc.to)) {
			got = append(got, Minor(change.Since)+" "+change.Kind)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s to %s: got %v, want %v", tc.from, tc.to, got, tc.want)
		}
	}
}

func TestChangesAreWhole(t *testing.T) {
	fieldForm := regexp.MustCompile(`^spec(\.\w+)+(=\w+)?$`)
	kinds, gates := sets.New[string](), sets.New("")
	for _, api := range Embedded().FluxAPIs() {
		kinds.Insert(api.Kind)
	}
	for _, row := range argumentRows() {
		if row[1] == "gate" {
			gates.Insert(row[2])
		}
	}
	for _, change := range knownChanges() {
		if !kinds.Has(change.Kind) || !gates.Has(change.UnlessGate) || change.Summary == "" || change.Advice == "" || change.Source == "" {
			t.Errorf("incomplete or misspelt: %+v", change)
		}
		for _, path := range slices.Concat(change.Fields, change.Unless) {
			if !fieldForm.MatchString(path) {
				t.Errorf("%s is not a field", path)
			}
		}
	}
	if !slices.IsSortedFunc(knownChanges(), func(a, b Change) int { return a.Since.Compare(b.Since) }) {
		t.Error("the changes are out of order")
	}
}

func TestWatchedFields(t *testing.T) {
	want := []string{"spec.provider=aws", "spec.provider=azure", "spec.provider=gcp", "spec.provider=generic", "spec.serviceAccountName"}
	if diff := cmp.Diff(want, Embedded().WatchedFields("OCIRepository")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestKubernetesRemoval(t *testing.T) {
	for _, tc := range []struct{ apiVersion, kind, want string }{
		{"extensions/v1beta1", "Deployment", "1.16 apps/v1"},
		{"extensions/v1beta1", "Ingress", "1.22 networking.k8s.io/v1"},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "1.22 apiextensions.k8s.io/v1"},
		{"apiregistration.k8s.io/v1beta1", "APIService", "1.22 apiregistration.k8s.io/v1"},
		{"policy/v1beta1", "PodSecurityPolicy", "1.25 "},
		{"node.k8s.io/v1beta1", "RuntimeClass", "1.25 node.k8s.io/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", "1.26 autoscaling/v2"},
		{"flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.32 flowcontrol.apiserver.k8s.io/v1"},
		{"storage.k8s.io/v1beta1", "VolumeAttributesClass", "1.37 storage.k8s.io/v1"},
		{"apps/v1", "Deployment", ""},
		{"example.com/v1beta1", "Ingress", ""},
	} {
		var got string
		if removal, removed := KubernetesRemoval(schema.FromAPIVersionAndKind(tc.apiVersion, tc.kind)); removed {
			got = Minor(removal.In) + " " + removal.Replacement
		}
		if got != tc.want {
			t.Errorf("%s %s: got %q, want %q", tc.apiVersion, tc.kind, got, tc.want)
		}
	}
}

// An update of k8s.io/api that brings or moves a removal must come with a refreshed table.
func TestRemovalsAgreeWithTheCompiledTypes(t *testing.T) {
	for gvk := range scheme.Scheme.AllKnownTypes() {
		object, err := scheme.Scheme.New(gvk)
		if err != nil {
			t.Fatal(err)
		}
		lifecycle, stated := object.(interface{ APILifecycleRemoved() (major, minor int) })
		if !stated || meta.IsListType(object) || gvk.Group == "extensions" {
			continue
		}
		_, minor := lifecycle.APILifecycleRemoved()
		if removal, found := KubernetesRemoval(gvk); !found || removal.In.Minor() != uint64(minor) {
			t.Errorf("%s goes in 1.%d, and the table says %v: run removals, and raise NewestKubernetes", gvk, minor, removal.In)
		}
	}
}
