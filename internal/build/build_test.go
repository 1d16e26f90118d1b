package build

import (
	"context"
	"errors"
	"testing"
)

func TestBuildFollowsKustomizations(t *testing.T) {
	const sops = "stringData: {KEY: 'ENC[AES256_GCM,data:x]'}\nsops: {mac: 'ENC[AES256_GCM,data:y]'}"
	for name, tc := range map[string]struct {
		files tree
		want  []string
	}{
		"from the root down": {
			tree{"root/a.yaml": layer("a"), "a/b.yaml": layer("b"), "b/deep/c.yml": configMap("c", ""), "b/README.md": "["},
			[]string{"root: Kustomization/a in root/a.yaml", "a: Kustomization/b in a/b.yaml", "b: ConfigMap/c in b/deep/c.yml"},
		},
		"two that apply each other": {
			tree{"root/a.yaml": layer("a"), "a/root.yaml": layer("root")},
			[]string{"root: Kustomization/a in root/a.yaml", "a: Kustomization/root in a/root.yaml"},
		},
		"a root that redefines itself": {
			tree{"root/root.yaml": layer("root", "path: moved"), "moved/c.yaml": configMap("c", "")},
			[]string{"root: ConfigMap/c in moved/c.yaml"},
		},
		"origins in bases and generators": {
			tree{
				"root/kustomization.yaml": "resources: [../base, ../loose.yaml]\nnamePrefix: x-\nsecretGenerator: [{name: s, options: {disableNameSuffixHash: true}}]",
				"base/kustomization.yml":  "resources: [a.yaml]\nconfigMapGenerator: [{name: g, files: [../data], options: {disableNameSuffixHash: true}}]",
				"base/a.yaml":             configMap("a", ""), "loose.yaml": configMap("b", ""), "data": "[",
			},
			[]string{
				"root: ConfigMap/x-a in base/a.yaml", "root: ConfigMap/x-g in base/kustomization.yml",
				"root: ConfigMap/x-b in loose.yaml", "root: Secret/x-s in root/kustomization.yaml",
			},
		},
		"a missing path": {
			tree{"root/a.yaml": layer("a")},
			[]string{"root: Kustomization/a in root/a.yaml", "a: PathNotFound root/a.yaml: the path a is not in the source"},
		},
		"a spec of the wrong type": {
			tree{"root/a.yaml": layer("a", "path: [a]")},
			[]string{"root: Kustomization/a in root/a.yaml", "a: BuildFailed root/a.yaml: spec.path of Kustomization/ns/a has the wrong type"},
		},
		"a source with no tree": {
			tree{"root/a.yaml": layer("a", "sourceRef: {kind: OCIRepository, name: other}")},
			[]string{"root: Kustomization/a in root/a.yaml", "a: not checked there is no clone of OCIRepository/ns/other"},
		},
		"another cluster": {
			tree{"root/a.yaml": layer("a", "kubeConfig: {secretRef: {name: edge}}"), "a/b.yaml": layer("b")},
			[]string{"root: Kustomization/a in root/a.yaml", "a: Kustomization/b in a/b.yaml", "a: not checked it applies to another cluster"},
		},
		"encrypted, with decryption": {
			tree{"root/a.yaml": layer("a", "decryption: {provider: sops}"), "a/s.yaml": object("v1", "Secret", "s", sops)},
			[]string{"root: Kustomization/a in root/a.yaml", "a: Secret/s in a/s.yaml", "a: not checked a/s.yaml: it is encrypted with SOPS"},
		},
		"encrypted, without decryption": {
			tree{"root/s.yaml": object("v1", "Secret", "s", sops)},
			[]string{"root: Secret/s in root/s.yaml", "root: DecryptionMissing root/s.yaml: Secret/ns/s is encrypted with SOPS, and the Kustomization has no spec.decryption"},
		},
		"generated from an encrypted file": {
			tree{"root/kustomization.yaml": "secretGenerator: [{name: s, envs: [env], options: {disableNameSuffixHash: true}}]", "root/env": "A=ENC[x]\nsops_mac=ENC[y]"},
			[]string{"root: Secret/s in root/kustomization.yaml", "root: not checked root/kustomization.yaml: it is encrypted with SOPS"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, tc.want, summarize(mustBuild(t, new(Builder), inputFor(t, layer("root"), "", map[string]tree{"fleet": tc.files}))))
		})
	}
}

func TestBuildEndsIfItNeverSettles(t *testing.T) {
	files := tree{"root/root.yaml": layer("root", "path: other"), "other/root.yaml": layer("root")}
	_, err := new(Builder).Build(t.Context(), inputFor(t, layer("root"), "", map[string]tree{"fleet": files}))
	if fault, _ := errors.AsType[Fault](err); fault.Reason != LimitExceeded {
		t.Errorf("got %v", err)
	}
}

func TestBuildStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(Builder).Build(ctx, inputFor(t, layer("root"), "", nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBuilderBuildsOnlyWhatDiffers(t *testing.T) {
	const fromSettings = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}"
	files := tree{
		"root/a.yaml": layer("a", fromSettings), "root/settings.yaml": configMap("settings", "A: a"),
		"a/x.yaml": configMap("x", ""), "a/sub/kustomization.yaml": "resources: [../../base.yaml]", "base.yaml": configMap("base", ""),
	}
	for name, tc := range map[string]struct {
		edits  tree
		reused bool
	}{
		"a file that it does not load": {tree{"a/README.md": "a", "a/sub/unlisted.yaml": "a"}, true},
		"its parent":                   {tree{"root/more.yaml": configMap("more", "")}, true},
		"a base":                       {tree{"base.yaml": configMap("base", "a: b")}, false},
		"a new file":                   {tree{"a/z.yaml": configMap("z", "")}, false},
		"a variable":                   {tree{"root/settings.yaml": configMap("settings", "A: b")}, false},
		"its spec":                     {tree{"root/a.yaml": layer("a", fromSettings, "namePrefix: p")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var b Builder
			before := mustBuild(t, &b, inputFor(t, layer("root"), "", map[string]tree{"fleet": files}))
			after := mustBuild(t, &b, inputFor(t, layer("root"), "", map[string]tree{"fleet": files.with(tc.edits)}))
			equal(t, tc.reused, before.Kustomizations[1].Objects[0] == after.Kustomizations[1].Objects[0])
		})
	}
}
