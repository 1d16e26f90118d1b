package profile

import (
	"strings"
	"testing"
)

func TestParseImage(t *testing.T) {
	for reference, want := range map[string]Image{
		"ghcr.io/fluxcd/helm-controller:v1.5.5":  {Repository: "ghcr.io/fluxcd/helm-controller", Tag: "v1.5.5"},
		"mirror:5000/helm-controller":            {Repository: "mirror:5000/helm-controller"},
		"mirror:5000/helm-controller@sha256:abc": {Repository: "mirror:5000/helm-controller", Digest: "sha256:abc"},
		"helm-controller:v1.5.5-10@sha256:abc":   {Repository: "helm-controller", Tag: "v1.5.5-10", Digest: "sha256:abc"},
	} {
		if got := ParseImage(reference); got != want || got.Name() != "helm-controller" {
			t.Errorf("%s: got %+v, want %+v", reference, got, want)
		}
	}
}

func TestSameTag(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		want bool
	}{
		{"v1.7.4", "v1.7.4-10", true}, {"v1.7.4", "1.7.4_fips", true}, {"nightly", "nightly", true},
		{"v1.7.4", "v1.7.40", false}, {"v1.0.0", "v1.0.0-rc.5", false}, {"", "", false},
	} {
		if got := SameTag(tc.a, tc.b); got != tc.want {
			t.Errorf("SameTag(%q, %q) = %v", tc.a, tc.b, got)
		}
	}
}

func TestParseWanted(t *testing.T) {
	for input, exact := range map[string]bool{"v2.8.8": true, "2.8.8": true, "=2.8.8": true, "2.8": false, "2.8.x": false, ">=2.7": false} {
		wanted, err := ParseWanted(input)
		if err != nil || (wanted.Exact != nil) != exact || !wanted.Allows(ParseVersion("v2.8.8")) || wanted.Allows(ParseVersion("v2.6.4")) {
			t.Errorf("%s: got %+v, %v", input, wanted, err)
		}
	}
	for _, input := range []string{"", " ", "latest", "2.8.8.8"} {
		if _, err := ParseWanted(input); err == nil {
			t.Errorf("%q was accepted", input)
		}
	}
}

func TestRevision(t *testing.T) {
	const status = "main@sha1:0a1b2c3d4e"
	for input, want := range map[string]bool{
		status: true, "0a1b2c3": true, "0A1B2C3": true, "sha1:0a1b": true, "main/0a1b2c3": true, "refs/heads/main@sha1:0a1b": true,
		"dev@sha1:0a1b2c3": false, "1b2c3d": false, "0a1b2c3d4e5f": false,
	} {
		revision, err := ParseRevision(input)
		if err != nil || revision.Matches(status) != want || revision.Matches("") {
			t.Errorf("%s: want a match to be %v; error %v", input, want, err)
		}
	}
	for _, input := range []string{"", "main", "v1.2.3", "0a1"} {
		if _, err := ParseRevision(input); err == nil {
			t.Errorf("%q was accepted", input)
		}
	}
}

func FuzzImageAndVersion(f *testing.F) {
	f.Add("mirror:5000/a/b:v1.2.3-4@sha256:ff")
	f.Add("a:v1.18446744073709551615.0")
	f.Add(">=2.7 || 0.x")
	f.Fuzz(func(t *testing.T, input string) {
		image := ParseImage(input)
		if !strings.HasPrefix(input, image.Repository) || strings.ContainsAny(image.Tag, "/@") {
			t.Errorf("%q split into %+v", input, image)
		}
		if version := image.Version(); version != nil && !ParseVersion(Tag(version)).Equal(version) {
			t.Errorf("%q does not survive being written", input)
		}
		for _, minor := range Embedded().FluxMinors(SourceController, image.Version()) {
			if Embedded().MinorIndex(minor) < 0 {
				t.Errorf("%q has a negative index", input)
			}
		}
		if wanted, err := ParseWanted(input); err == nil && wanted.Exact != nil && !wanted.Allows(wanted.Exact) {
			t.Errorf("%q does not allow itself", input)
		}
		if revision, err := ParseRevision(input); err == nil && !revision.Matches(input) {
			t.Errorf("%q does not match itself", input)
		}
	})
}
