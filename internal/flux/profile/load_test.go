package profile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

const (
	header     = "formatVersion: 1\n"
	addon      = header + "profiles:\n- name: example\n  role: addon\n  versions: [{since: v1.0.0, lockName: example-leader}]\n"
	oldRelease = header + `releases: [{version: v2.8.8, kubernetes: ">=1.20.0-0", controllers: {source-controller: v1.8.9}}]`
)

func write(t *testing.T, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, paths ...string) *Registry {
	t.Helper()
	r, err := Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLoadLaysFilesOverTheEmbedded(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "a.yaml", addon+"---\n# Nothing.\n---\n"+oldRelease)
	write(t, folder, "b.yml", strings.ReplaceAll(addon, "example-leader", "later"))
	write(t, folder, "c.json", `{"formatVersion": 1, "minors": [{"version": "2.8", "kubernetesMin": "1.20", "kubernetesTested": "1.21"}]}`)
	write(t, folder, "README.md", "Not a profile.")
	write(t, folder, ".#a.yaml", "Nor this.")
	r := load(t, folder, write(t, t.TempDir(), "no-extension", strings.ReplaceAll(addon, "example", "kyverno")))

	for name, want := range map[string]string{"example": "later", "kyverno": "kyverno-leader", SourceController: "source-controller-leader-election"} {
		if got := r.Named(name).At(nil).LockName; got != want {
			t.Errorf("%s: got the lock %q, want %q", name, got, want)
		}
	}
	flux := ParseVersion("v2.8.8")
	if release, _ := r.FindRelease(flux); Tag(release.Pins[SourceController]) != "v1.8.9" || len(r.Releases()) != len(Embedded().Releases()) {
		t.Errorf("the release was not replaced: %+v", release)
	}
	if support, _ := r.KubernetesSupport(flux); Minor(support.Min) != "1.20" {
		t.Errorf("the minor was not replaced: %+v", support)
	}
	if Embedded().Named("example") != nil || Embedded().Named("kyverno").At(nil).LockName != "" {
		t.Error("the embedded registry changed")
	}
}

func TestLoadDecodesText(t *testing.T) {
	windows := strings.ReplaceAll(oldRelease+"\n---\n"+addon, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"CRLF": windows, "BOM": "\ufeff" + addon, "UTF-16": utf16} {
		if load(t, write(t, t.TempDir(), "a.yaml", content)).Named("example") == nil {
			t.Errorf("%s: the profile is missing", name)
		}
	}
}

func TestLoadNamesTheFileAndItsFault(t *testing.T) {
	profileWith := func(old, with string) string { return strings.Replace(addon, old, with, 1) }
	releaseWith := func(old, with string) string { return strings.Replace(oldRelease, old, with, 1) }
	for _, tc := range []struct{ content, want string }{
		{"", "it is empty"},
		{"# Only a comment.\n", "it is empty"},
		{header, "it holds no profiles"},
		{"- a\n", "it must be a mapping"},
		{"a: [", "yaml: line 1"},
		{"\x00\x01", "control characters"},
		{strings.Repeat("#", MaxFileBytes+1), "larger than 1 MiB"},
		{"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 20_000) + "]", "aliases expand to more than 8 MiB"},
		{"name: example\n", "must state formatVersion: 1"},
		{"formatVersion: 2\nnovelty: true\n", "formatVersion 2, and this plugin reads only 1"},
		{addon + "  role: flux\n", `"role" already set`},
		{addon + "---\n" + header + "other: 1", `document 2: unknown field "other"`},
		{profileWith("lockName", "lockNmae"), `unknown field "profiles[0].versions[0].lockNmae"`},
		{profileWith("lockName", "lockname"), `unknown field "profiles[0].versions[0].lockname"`},
		{profileWith("addon", "plugin"), `profiles[0].role: Unsupported value: "plugin"`},
		{profileWith("example", SourceController), "must stay flux"},
		{profileWith("example", "a,b"), "profiles[0].name: Invalid value"},
		{profileWith("v1.0.0", "one"), `profiles[0].versions[0].since: Invalid value: "one"`},
		{profileWith("since: v1.0.0,", ""), "versions[0].since: Required value"},
		{profileWith("}]", "}, {since: v0.9.0}]"), "must be later than the entry before it"},
		{profileWith("[{since: v1.0.0, lockName: example-leader}]", "[]"), "profiles[0].versions: Required value"},
		{profileWith("}]", ", kubernetesMin: 1.30}]"), "kubernetesMin: a number must be in quotes"},
		{profileWith("}]", ", kubernetesBelow: soon}]"), "kubernetesBelow: Invalid value"},
		{profileWith("}]", ", retryPeriod: 0s}]"), "must be a positive duration"},
		{profileWith("}]", ", electionFlag: --elect}]"), "without its dashes"},
		{profileWith("lockName: example-leader", "lockIsConfigMap: true"), "lockName: Required value"},
		{addon + "  images: [a/b:v1]\n", "images[0]: Invalid value"},
		{addon + "  images: a\n", "images: unexpected string"},
		{addon + "  probePaths: [{path: /readyz}]\n", "probePaths[0].since: Required value"},
		{addon + "  apis: [{crd: examples}]\n", "must be a resource and its group"},
		{addon + strings.TrimPrefix(addon, header+"profiles:\n"), `profiles[1].name: Duplicate value: "example"`},
		{releaseWith(">=1.20.0-0", "recent"), "releases[0].kubernetes: Invalid value"},
		{releaseWith("v2.8.8", "v2.8"), "must be a stable release"},
		{releaseWith("v1.8.9", "latest"), "controllers[source-controller]: Invalid value"},
		{releaseWith("source-", "sauce-"), `"sauce-controller": must name a profile`},
		{releaseWith("v2.8.8", "v2.99.0"), "v2.99.0 is the newest release, so its controllers must include helm-controller"},
		{header + `minors: [{version: "2.8", kubernetesMin: "1.33", kubernetesTested: "1.30"}]`, "must not be before kubernetesMin"},
	} {
		path := write(t, t.TempDir(), "mine.yaml", tc.content)
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

func TestLoadRefusesAPathWithNothingInIt(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.yaml")} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestOverridesRebuildTheRegistry(t *testing.T) {
	// An empty flag differs from an absent one, which takes the default.
	loaded := load(t, write(t, t.TempDir(), "a.yaml", strings.Replace(addon, "}]", `, electionFlag: ""}]`, 1)+"---\n"+oldRelease))
	rebuilt, err := FromOverrides(loaded.Overrides())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(loaded, rebuilt, cmp.AllowUnexported(Registry{}, Profile{}, traitsSince{}, announcement{})); diff != "" {
		t.Errorf("(-loaded +rebuilt):\n%s", diff)
	}
	if overrides := load(t).Overrides(); overrides != nil {
		t.Errorf("the embedded registry has the overrides %s", overrides)
	}
	for _, none := range []json.RawMessage{nil, json.RawMessage("null")} {
		if r, err := FromOverrides(none); r != Embedded() || err != nil {
			t.Errorf("%q is not the embedded registry: %v", none, err)
		}
	}
	for _, damaged := range []string{"{}", "[", "[null]", `[{"formatVersion": 2}]`} {
		if _, err := FromOverrides(json.RawMessage(damaged)); err == nil {
			t.Errorf("%s was accepted", damaged)
		}
	}
}

func TestTheExampleInTheDocsLoads(t *testing.T) {
	page, err := os.ReadFile("../../../docs/profiles.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(page)
	if load(t, write(t, t.TempDir(), "a.yaml", string(example[1]))).Named("example-controller") == nil {
		t.Error("its profile is missing")
	}
}

func FuzzLoadedDataIsSafeToUse(f *testing.F) {
	f.Add(addon)
	f.Add(oldRelease)
	f.Add(string(must(data.ReadFile("data/minors.yaml"))))
	f.Add(string(must(data.ReadFile("data/profiles/source-controller.yaml"))))
	f.Fuzz(func(_ *testing.T, content string) {
		sources, err := parseSources(new(safeyaml.Budget), "fuzz", []byte(content))
		if err != nil {
			return
		}
		r, err := overridden(sources)
		if err != nil {
			return
		}
		version := ParseVersion("v1.30.0")
		for _, p := range r.All() {
			p.MatchesImage(ParseImage("a:v1.0.0"))
			p.At(version).BrokenBy(version)
			r.FluxMinors(p.Name, version)
			r.RetiredGates(p.Name, r.Newest().Version)
			for _, api := range p.APIs {
				r.NeededVersion(api, r.Newest().Version)
			}
		}
		for _, release := range r.Releases() {
			release.RunsOn(version)
			r.EndOfLife(release.Version)
			r.KubernetesSupport(release.Version)
		}
	})
}

func BenchmarkStartUp(b *testing.B) {
	for b.Loop() {
		must(newRegistry(readEmbedded()))
	}
}
