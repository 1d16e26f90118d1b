package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func tarball(t *testing.T, headers ...tar.Header) string {
	var content bytes.Buffer
	zipped := gzip.NewWriter(&content)
	archive := tar.NewWriter(zipped)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	_ = archive.Close() // A header may claim content that is not there.
	must(t, zipped.Close())
	return content.String()
}

func generator(t *testing.T, fields string) (g Generator) {
	must(t, yaml.UnmarshalStrict([]byte("sources: [{alias: f, kind: GitRepository, name: fleet}, {alias: o, kind: Bucket, name: other}]\n"+fields), &g))
	return g
}

func TestGenerate(t *testing.T) {
	input := treeOf(t, files{
		"base/a.yaml": "", "base/README.md": "", "base/in/b.yaml": "", "c.yaml": "", "logo.png": "", "vendor/m": "submodule", "list": "- hunter2",
		"tar/good.tgz": tarball(t, tar.Header{Name: "./x/y"}), "bad/out.tgz": tarball(t, tar.Header{Name: "../y"}),
		"bad/huge.tgz": tarball(t, tar.Header{Name: "y", Size: 1 << 40}),
	})
	for operations, want := range map[string][]string{
		"{from: '@f/base/in', to: '@artifact/app'}":                                                     {"app/in/b.yaml from base/in/b.yaml"},
		"{from: '@f/base/in/**', to: '@artifact/'}":                                                     {"b.yaml from base/in/b.yaml"},
		"{from: '@f/base/*.yaml', to: '@artifact/app/'}":                                                {"app/base/a.yaml from base/a.yaml"},
		"{from: '@f/base/**/*.yaml', to: '@artifact/'}":                                                 {"base/in/b.yaml"},
		"{from: '@f/base/**', to: '@artifact/', exclude: ['*.md', 'in/**']}":                            {"a.yaml from base/a.yaml"},
		"{from: '@f/base', to: '@artifact/', exclude: ['**/*.{md,txt}', base/in]}":                      {"base/a.yaml"},
		"{from: '@f/c.yaml', to: '@artifact/d'}":                                                        {"d from c.yaml"},
		"{from: '@f/c.yaml', to: '@artifact/d/'}, {from: '@f/list', to: '@artifact/d'}":                 {"d/c.yaml from c.yaml", "d/list from list"},
		"{from: '@f/c.yaml', to: '@artifact/d'}, {from: '@f/list', to: '@artifact/d'}":                  {"d from list"},
		"{from: '@f/c.yaml', to: '@artifact/d'}, {from: '@f/list', to: '@artifact/d/'}":                 {"fault: d cannot be both a file and a folder"},
		"{from: '@f/logo.png', to: '@artifact/'}":                                                       nil,
		"{from: '@f/gone', to: '@artifact/'}":                                                           {"fault: @f/gone does not exist"},
		"{from: '@f/../c.yaml', to: '@artifact/'}":                                                      {"fault: @f/../c.yaml does not exist"},
		"{from: '@f/./base/**', to: '@artifact/'}":                                                      {"fault: @f/./base/** matches no file"},
		"{from: '@f/*.yaml', to: '@artifact/', exclude: [c.yaml]}":                                      {"fault: all that @f/*.yaml matches is excluded"},
		"{from: '@f/[', to: '@artifact/'}":                                                              {"fault: @f/[ is not a pattern"},
		"{from: '@f/c.yaml', to: '@artifact/../x'}":                                                     {"fault: @artifact/../x is not within @artifact/"},
		"{from: '@g/c.yaml', to: '@artifact/'}":                                                         {"fault: @g/c.yaml is in none of the generator's sources"},
		"{from: '@o/c.yaml', to: '@artifact/'}":                                                         {"error: there is no clone of Bucket other"},
		"{from: '@f/vendor/**', to: '@artifact/'}":                                                      {"m: it is a submodule"},
		"{from: '@f/vendor/*/*.yaml', to: '@artifact/'}":                                                {"error: vendor/m: it is a submodule"},
		"{from: '@f/tar/**', to: '@artifact/d/', strategy: Extract}":                                    {"d/x/y from tar/good.tgz"},
		"{from: '@f/c.yaml', to: '@artifact/', strategy: Extract}":                                      {"fault: @f/c.yaml cannot be extracted, as it is not a .tar.gz or .tgz file"},
		"{from: '@f/bad/out.tgz', to: '@artifact/', strategy: Extract}":                                 {`fault: bad/out.tgz cannot be extracted: "../y" is a link, or lies outside it`},
		"{from: '@f/bad/huge.tgz', to: '@artifact/', strategy: Extract}":                                {"error: the generator is over the limit of 1000000 copies, or 256 MiB merged and extracted"},
		"{from: '@f/c.yaml', to: '@artifact/d'}, {from: '@f/list', to: '@artifact/d', strategy: Merge}": {"fault: list cannot be merged, as it is not a YAML mapping"},
	} {
		got := describe(generator(t, "artifacts: [{name: made, copy: ["+operations+"]}]").Generate("made", map[string]*Tree{"f": input}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", operations, diff)
		}
	}
}

func TestGenerateMerges(t *testing.T) {
	input := treeOf(t, files{
		"base/values": "{a: {b: 1, c: [1]}, d: 1}", "base/in/values": "a: 1",
		"prod/values": "a: {c: [2]}\n---\ne: 2\n", "prod/in/values": "b: 2",
	})
	made, err := generator(t, "artifacts: [{name: made, copy: [{from: '@f/base/**', to: '@artifact/'}, {from: '@f/prod/**', to: '@artifact/', strategy: Merge}]}]").
		Generate("made", map[string]*Tree{"f": input})
	must(t, err)
	for name, want := range (files{"values": "a:\n  b: 1\n  c:\n  - 2\nd: 1\ne: 2\n", "in/values": "b: 2"}) {
		if got, err := made.ReadFile(name); string(got) != want {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
}

func TestUses(t *testing.T) {
	plain := generator(t, "artifacts: [{name: a, copy: [{from: '@f/a'}]}, {name: b, copy: [{from: '@o/b'}]}]")
	patterned := generator(t, "pathPattern: '@f/{app}'\nartifacts: [{name: '{app}', copy: [{from: '@o/b'}]}]")
	got := []bool{plain.Uses("a", "f"), plain.Uses("a", "o"), patterned.Uses("a", "f"), patterned.Uses("a", "o")}
	if diff := cmp.Diff([]bool{true, false, true, true}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPathPattern(t *testing.T) {
	inputs := map[string]*Tree{"f": treeOf(t, files{"apps/Web/prod/a": "", "apps/db/prod/b": "", "apps/README": "", "odd/a b/c": "", "vendor/m": "submodule"})}
	expand := func(pattern, name string) Generator {
		return generator(t, "pathPattern: '@f/"+pattern+"'\nartifacts: [{name: '"+name+"', copy: [{from: '@f/"+pattern+"/**', to: '@artifact/'}]}]")
	}
	if diff := cmp.Diff([]string{"a from apps/Web/prod/a"}, describe(expand("apps/{app}/{env}", "{app}-{env}").Generate("web-prod", inputs))); diff != "" {
		t.Error(diff)
	}
	for _, tc := range []struct{ pattern, name, want string }{
		{"apps/{app}/{env}", "{env}", "two folders"},
		{"apps/{app}", "{other}", "cannot be the name"},
		{"apps/{app}/{app}", "{app}", "repeated"},
		{"apps/{app", "a", "malformed"},
		{"odd/{app}", "{app}", "value of a label"},
	} {
		_, err := expand(tc.pattern, tc.name).Expand(inputs)
		if fault, _ := errors.AsType[Fault](err); !strings.Contains(fault.Message, tc.want) {
			t.Errorf("%v gave %v", tc, err)
		}
	}
	if _, err := expand("vendor/{m}/{app}", "{app}").Expand(inputs); !errors.Is(err, ErrSubmodule) {
		t.Errorf("a pattern that leads into a submodule gave %v", err)
	}
}
