package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

type files = map[string]string

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// treeOf takes the content "submodule" for one.
func treeOf(tb testing.TB, content files) *Tree {
	tb.Helper()
	tree := NewTree()
	for name, content := range content {
		e := NewFile(name, []byte(content))
		if content == "submodule" {
			e = Entry{Origin: name, Folder: true, Digest: "commit", Err: ErrSubmodule}
		}
		must(tb, tree.Add(name, e))
	}
	return tree
}

// describe lists the files with any other origin, the empty folders and the stand-ins, or else the error.
func describe(tree *Tree, err error) (lines []string) {
	if fault, isFault := errors.AsType[Fault](err); isFault {
		return []string{"fault: " + fault.Message}
	} else if err != nil {
		return []string{"error: " + err.Error()}
	}
	for name, e := range tree.Walk(".") {
		switch {
		case e.Err != nil:
			lines = append(lines, name+": "+e.Err.Error())
		case e.Folder && name != "." && len(tree.List(name)) == 0:
			lines = append(lines, name+"/")
		case !e.Folder && e.Origin != name:
			lines = append(lines, name+" from "+e.Origin)
		case !e.Folder:
			lines = append(lines, name)
		}
	}
	return lines
}

func TestPackGit(t *testing.T) {
	const include = "include: [{repository: {name: shared}, %s}]"
	shared := treeOf(t, files{"deploy/b": "", "deploy/c.png": ""})
	for name, tc := range map[string]struct {
		spec  string
		files files
		want  []string
	}{
		"the default list":          {"", files{"app/a": "", "app/.sops.yaml": "", "app/.github/ci": "", "caf\xe9/a": ""}, []string{"app/a", "caf\xe9/a"}},
		"a pattern turns it off":    {"", files{".sourceignore": "other", ".github/a": "", ".gitignore": ""}, []string{".github/a", ".sourceignore"}},
		"a comment leaves it on":    {"", files{".sourceignore": "# none", ".github/a": ""}, []string{".sourceignore"}},
		"a deeper file wins":        {"", files{".sourceignore": "*", "app/.sourceignore": "!a", "app/a": "", "app/b": ""}, []string{"app/a"}},
		"spec.ignore wins":          {`ignore: "/*\n!/app/b"`, files{".sourceignore": "b", "app/a": "", "app/b": ""}, []string{"app/b"}},
		"too many patterns":         {"", files{".sourceignore": strings.Repeat("a\n", 2001)}, []string{"error: the source is over the limit of 2000 ignore patterns"}},
		"a sparse prefix":           {"sparseCheckout: [./apps]", files{"apps/a": "", "apps-base/b": "", "other/c": ""}, []string{"apps/a", "apps-base/b"}},
		"a sparse folder":           {"sparseCheckout: [apps/]", files{"apps/a": "", "apps-base/b": ""}, []string{"apps/a"}},
		"sparse leaves rules out":   {"sparseCheckout: [apps]", files{"apps/a": "", ".sourceignore": "a"}, []string{"apps/a"}},
		"a sparse folder is gone":   {"sparseCheckout: [app]", files{"apps/a": ""}, []string{`fault: the sparseCheckout folder "app" is not in the repository`}},
		"a submodule":               {"", files{"m": "submodule"}, []string{"m/"}},
		"a submodule that is used":  {"recurseSubmodules: true", files{"m": "submodule"}, []string{"m: it is a submodule"}},
		"an ignored submodule":      {"{recurseSubmodules: true, ignore: m}", files{"m": "submodule"}, nil},
		"a part of a submodule":     {`{recurseSubmodules: true, ignore: "/*\n!/m/a"}`, files{"m": "submodule"}, []string{"m: it is a submodule"}},
		"an include":                {fmt.Sprintf(include, "fromPath: deploy, toPath: app/shared"), files{"app/a": ""}, []string{"app/a", "app/shared/b from deploy/b"}},
		"an include's defaults":     {fmt.Sprintf(include, ""), nil, []string{"shared/deploy/b from deploy/b"}},
		"an include onto a folder":  {fmt.Sprintf(include, "toPath: ./app"), files{"app/a": ""}, []string{`fault: cannot include shared: "app" is already in the repository`}},
		"an include onto a file":    {fmt.Sprintf(include, "fromPath: deploy/b, toPath: a"), files{"a": ""}, []string{"a from deploy/b"}},
		"an include below a file":   {fmt.Sprintf(include, "toPath: a/b"), files{"a": ""}, []string{"fault: a cannot be both a file and a folder"}},
		"an include of nothing":     {fmt.Sprintf(include, "fromPath: gone"), nil, []string{`fault: cannot include shared: it has no "gone"`}},
		"an include with no clone":  {"include: [{repository: {name: other}}]", files{"a": ""}, []string{"a", "other: it is included from other, of which there is no clone"}},
		"no clone, and no room too": {"include: [{repository: {name: other}}]", files{"other/a": ""}, []string{`fault: cannot include other: "other" is already in the repository`}},
	} {
		t.Run(name, func(t *testing.T) {
			var spec sourcev1.GitRepositorySpec
			must(t, yaml.UnmarshalStrict([]byte(tc.spec), &spec))
			var includes []*Tree
			for _, include := range spec.Include {
				includes = append(includes, map[string]*Tree{"shared": shared}[include.GitRepositoryRef.Name])
			}
			checkout := treeOf(t, tc.files)
			before := checkout.Digest(".")
			if diff := cmp.Diff(tc.want, describe(PackGit(checkout, spec, includes))); diff != "" {
				t.Error(diff)
			}
			if checkout.Digest(".") != before {
				t.Error("the checkout was changed")
			}
		})
	}
}

func TestPackKeepsWhatFluxsMatcherKeeps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folder := func() string { return path.Join(pick(".", "a", "b", ".github", "x.zip"), pick(".", "a", "b", ".git")) }
	patterns := func() string {
		return pick("", "", "!") + pick("a", "/a", "b/", "a/b", "**/f", "*", "/*", "*.png", "a/**", ".gitignore", "#") + "\n"
	}
	for range 150 {
		content, dir := files{}, t.TempDir()
		for range 12 {
			content[path.Join(folder(), pick("f", "g.png", ".sops.yaml", ".gitignore"))] = ""
		}
		for range random.IntN(3) {
			content[path.Join(strings.TrimSuffix(folder(), ".git"), ".sourceignore")] = patterns() + patterns()
		}
		for name, text := range content {
			must(t, os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		ignore := pick("", patterns())
		loaded, err := sourceignore.LoadIgnorePatterns(dir, nil)
		must(t, err)
		matcher := sourceignore.NewDefaultMatcher(nil, nil)
		if loaded = append(loaded, sourceignore.ReadPatterns(strings.NewReader(ignore), nil)...); len(loaded) > 0 {
			matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), loaded...))
		}
		packed, err := Pack(treeOf(t, content), &ignore)
		must(t, err)
		for _, name := range slices.Sorted(maps.Keys(content)) {
			if _, err := packed.Stat(name); (err != nil) != matcher.Match(strings.Split(name, "/"), false) {
				t.Fatalf("%s gave %v with %q in %q", name, err, ignore, content)
			}
		}
	}
}

func TestSub(t *testing.T) {
	tree := treeOf(t, files{"sub/a/b": "", "sub-other/c": "", "m": "submodule"})
	if diff := cmp.Diff([]string{"a/b from sub/a/b"}, describe(tree.Sub("./sub/"))); diff != "" {
		t.Error(diff)
	}
	for folder, want := range map[string]error{"gone": fs.ErrNotExist, "sub/a/b": fs.ErrNotExist, "m/a": ErrSubmodule, ".": nil} {
		if _, err := tree.Sub(folder); !errors.Is(err, want) {
			t.Errorf("%s gave %v", folder, err)
		}
	}
}

func BenchmarkPackGit(b *testing.B) {
	content := files{}
	for i := range 50_000 {
		content[fmt.Sprintf("apps/%d/%d/%d.yaml", i/1000, i/10, i)] = ""
	}
	tree := treeOf(b, content)
	for b.Loop() {
		_, err := PackGit(tree, sourcev1.GitRepositorySpec{}, nil)
		must(b, err)
	}
}
