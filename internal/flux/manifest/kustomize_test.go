package manifest

import (
	"os"
	"strings"
	"testing"
)

func TestKustomizationIsBuiltAsFluxWould(t *testing.T) {
	inFolderWith(t, map[string]string{
		"outside.yaml": configMap("outside"), "clone/.git/HEAD": "", "clone/.sourceignore": "ignored.yaml",
		"clone/common.yaml": configMap("common"), "clone/logo/logo@2x.png": "\x89PNG",
		"clone/logo/kustomization.yaml": "resources: [../common.yaml]\n" +
			"configMapGenerator: [{name: logo, files: [logo.png=logo@2x.png], options: {disableNameSuffixHash: true}}]",
		"clone/plain/a.yaml": configMap("a"), "clone/plain/deep/b.yml": configMap("b"), "clone/plain/deep/ignored.yaml": "[",
		"clone/plain/sub/kustomization.yaml": "resources: [c.yaml]\nnamePrefix: sub-", "clone/plain/sub/c.yaml": configMap("c"),
		"clone/wide/a.yaml":                                 "\xff\xfea\x00",
		"clone/up/kustomization.yaml":                       "resources: [../../outside.yaml]",
		"clone/linked/kustomization.yaml":                   "resources: [link.yaml]",
		"clone/literal/kustomization.yaml":                  "secretGenerator: [{name: s, literals: [private]}]",
		"clone/deep/" + strings.Repeat("d/", 70) + "a.yaml": configMap("a"),
	})
	if err := os.Symlink("../../outside.yaml", "clone/linked/link.yaml"); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]string{
		"logo":    "common logo",
		"plain":   "a b sub-c",
		"wide":    "clone/wide/a.yaml: the file is in UTF-16",
		"up":      "outside the tree",
		"linked":  "symbolic link out of the tree",
		"literal": "a literal that is not KEY=VALUE",
		"deep":    "nested deeper than the limit",
	} {
		objects, err := Load(Sources{Kustomization: "clone/" + folder})
		var names []string
		for _, object := range objects {
			names = append(names, object.GetName())
		}
		if got := strings.Join(names, " "); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q and %v, want %q", folder, got, err, want)
		}
	}
	if entries, _ := os.ReadDir("clone/plain"); len(entries) != 3 {
		t.Errorf("the folder now has %v", entries)
	}
}
