package profile

import (
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestLockNames(t *testing.T) {
	for _, tc := range []struct{ controller, tag, selector, want string }{
		{"source-controller", "v0.8.1", "", "305740c0.fluxcd.io"},
		{"image-reflector-controller", "v0.7.1", "", "e189b2df.fluxcd.io"},
		{"helm-controller", "v0.9.0", "", "helm-controller-leader-election"},
		{"helm-controller", "v0.31.0", "sharding.fluxcd.io/key=shard2", "helm-controller-leader-election"},
		{"helm-controller", "v1.5.5", "sharding.fluxcd.io/key=shard2", "helm-controller-leader-election-b5f72efd"},
		{"source-controller", "v1.0.0-rc.1", "!sharding.fluxcd.io/key", "source-controller-leader-election-42da7484"},
		{"kustomize-controller", "latest", "sharding.fluxcd.io/key in (shard1)", "kustomize-controller-leader-election-7ee98f29"},
		{"notification-controller", "v1.8.4", "a=b", "notification-controller-leader-election"},
		{"flux-operator", "v0.5.0", "", "flux-controller"},
		{"flux-operator", "v0.58.1", "", "flux-operator"},
	} {
		if got := Embedded().Named(tc.controller).At(ParseVersion(tc.tag)).ShardLockName(tc.selector); got != tc.want {
			t.Errorf("%s %s with %q: got %s, want %s", tc.controller, tc.tag, tc.selector, got, tc.want)
		}
	}
}

func TestFluxProfilesAreWhole(t *testing.T) {
	for _, name := range Embedded().Names(RoleFlux) {
		if Embedded().Newest().Pins[name] == nil {
			t.Errorf("the newest release does not ship %s", name)
		}
		for _, v := range Embedded().Named(name).versions {
			if v.LockName == "" {
				t.Errorf("%s %s has no lock", name, v.since)
			}
		}
	}
}

func TestMatchesImage(t *testing.T) {
	for reference, want := range map[string]string{
		"ghcr.io/fluxcd/source-controller:v1.8.5":      SourceController,
		"source-controller":                            SourceController,
		"mirror:5000/source-controller-fips@sha256:ab": SourceController,
		"bitnami/fluxcd-source-controller:1.6.2-r0":    SourceController,
		"cgr.dev/org/flux-source-controller-fips":      SourceController,
		"example.com/kafka-source-controller:v1.8.5":   "",
		"example.com/source-controller/sidecar":        "",
		"mirror/ingress-nginx/controller:v1.15.1":      "ingress-nginx",
		"mirror/not-ingress-nginx/controller:v1.15.1":  "",
		"mirror/karpenter/controller:1.14.1":           "karpenter",
		"mirror/controller:v1.15.1":                    "",
		"jetstack/cert-manager-controller:v1.21.1":     "cert-manager",
		"jetstack/cert-manager-webhook:v1.21.1":        "cert-manager-webhook",
		"mirror/kyverno/reports-controller:v1.19.0":    "kyverno",
		"mirror/kyverno/kyvernopre:v1.19.0":            "",
		"amazon/aws-alb-ingress-controller:v2.4.5":     "aws-load-balancer-controller",
		"amazon/aws-alb-ingress-controller:v1.1.9":     "",
	} {
		var got []string
		for _, p := range Embedded().All() {
			if p.MatchesImage(ParseImage(reference)) {
				got = append(got, p.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %q", reference, got, want)
		}
	}
}

func TestTraitsCarryOverAndDefault(t *testing.T) {
	for _, tc := range []struct {
		controller, tag string
		want            Traits
	}{
		{"cert-manager", "v1.4.4", Traits{
			ElectsByDefault: true, ElectionFlag: "leader-elect", LockName: "cert-manager-controller", LockNamespace: "kube-system",
			LockNamespaceFlag: "leader-election-namespace", RetryPeriod: metav1.Duration{Duration: 15 * time.Second}, KubernetesBelow: "1.22",
		}},
		{"ingress-nginx", "v1.15.1", Traits{
			ElectsByDefault: true, NoElectionFlag: "disable-leader-election", LockName: "ingress-controller-leader",
			LockNameFlag: "election-id", RetryPeriod: metav1.Duration{Duration: 7500 * time.Millisecond},
		}},
		{"external-secrets", "latest", Traits{
			ElectionFlag: "enable-leader-election", LockName: "external-secrets-controller",
			LockNameFlag: "leader-election-id", RetryPeriod: metav1.Duration{Duration: 2 * time.Second},
		}},
	} {
		if diff := cmp.Diff(tc.want, Embedded().Named(tc.controller).At(ParseVersion(tc.tag))); diff != "" {
			t.Errorf("%s %s (-want +got):\n%s", tc.controller, tc.tag, diff)
		}
	}
}

// A refreshed catalog must come with its minor's API changes, or preflight would clear an upgrade that it knows nothing about.
func TestAPIVersionsWereReviewedForTheNewestMinor(t *testing.T) {
	const reviewed = "2.10"
	if got := Minor(Embedded().Newest().Version); got != reviewed {
		t.Errorf("the catalog reaches %s: update the apis in data/profiles, data/minors.yaml and data/changes.yaml, then this test", got)
	}
}

func TestEveryReleaseHasAKubernetesFloor(t *testing.T) {
	for _, release := range Embedded().Releases() {
		if release.RunsOn(ParseVersion("v1.15.0")) || !release.RunsOn(ParseVersion("v1.99.1-eks-abc")) {
			t.Errorf("%s: %s", release.Version, release.Kubernetes)
		}
	}
}

func TestFluxMinors(t *testing.T) {
	for _, tc := range []struct{ controller, tag, want string }{
		{"helm-controller", "v1.3.2-4", "2.6"},
		{"source-controller", "v0.9.1", "0.9 0.10"},
		{"image-reflector-controller", "v0.35.2", "2.6"},
		{"source-controller", "v1.40.0", "2.40"},
		{"source-controller", "v7.0.0", ""},
		{"source-controller", "latest", ""},
	} {
		var got []string
		for _, minor := range Embedded().FluxMinors(tc.controller, ParseVersion(tc.tag)) {
			got = append(got, Minor(minor))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s %s: got %v, want %s", tc.controller, tc.tag, got, tc.want)
		}
	}
}

func TestMinorIndex(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		want     int
	}{{"0.41.2", "2.0.0", 1}, {"2.6.4", "2.8.0", 2}, {"2.8.8", "2.40.0", 32}} {
		if got := Embedded().MinorIndex(semver.MustParse(tc.to)) - Embedded().MinorIndex(semver.MustParse(tc.from)); got != tc.want {
			t.Errorf("%s to %s: got %d, want %d", tc.from, tc.to, got, tc.want)
		}
	}
}

func TestNeededAPIVersion(t *testing.T) {
	oci := Embedded().Named(SourceController).APIs[4]
	for minor, want := range map[string]string{"0.8": "unneeded", "0.35": "", "2.5": "v1beta2", "2.6": "v1", "2.40": ""} {
		got, needed := Embedded().NeededVersion(oci, semver.MustParse(minor))
		if !needed {
			got = "unneeded"
		}
		if got != want {
			t.Errorf("%s in Flux %s: got %q, want %q", oci.CRD, minor, got, want)
		}
	}
}

func TestFluxOfChart(t *testing.T) {
	if got := FluxOfChart(semver.MustParse("2.14.1")); got == nil || got.String() != "2.4.0" {
		t.Errorf("chart 2.14.1 installs %v", got)
	}
	if got := FluxOfChart(semver.MustParse("2.8.8")); got != nil {
		t.Errorf("chart 2.8.8 does not exist, but installs %v", got)
	}
}
