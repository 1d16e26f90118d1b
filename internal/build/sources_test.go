package build

import "testing"

func TestArtifacts(t *testing.T) {
	a, b := configMap("a", ""), configMap("b", "")
	const fromGenerator = "sourceRef: {kind: ExternalArtifact, name: made}"
	generated := func(operations string) string {
		return object(sourceGroup+"/v1", "ExternalArtifact", "made", "spec: {sourceRef: {kind: ArtifactGenerator, name: g}}") +
			object(generatorGroup+"/v1beta1", "ArtifactGenerator", "g",
				"spec: {sources: [{alias: f, kind: GitRepository, name: fleet}], artifacts: [{name: made, copy: ["+operations+"]}]}")
	}
	for name, tc := range map[string]struct {
		root, live string
		files      tree
		want       []string
	}{
		"the default list": {
			files: tree{"app/a.yaml": a, "app/.sops.yaml": "rules: []", "app/.github/ci.yaml": "on: push"},
			want:  []string{"app: ConfigMap/a in app/a.yaml"},
		},
		"any pattern turns the default list off": {
			files: tree{".sourceignore": "other", "app/.github/a.yaml": a},
			want:  []string{"app: ConfigMap/a in app/.github/a.yaml"},
		},
		"a deeper .sourceignore wins": {
			files: tree{".sourceignore": "*.yaml", "app/.sourceignore": "!a.yaml", "app/a.yaml": a, "app/b.yaml": b},
			want:  []string{"app: ConfigMap/a in app/a.yaml"},
		},
		"spec.ignore wins": {
			live:  fleetSource(`ignore: "/*\n!/app/b.yaml"`),
			files: tree{".sourceignore": "b.yaml", "app/a.yaml": a, "app/b.yaml": b},
			want:  []string{"app: ConfigMap/b in app/b.yaml"},
		},
		"the build's own source wins": {
			live:  fleetSource(""),
			files: tree{"app/a.yaml": a, "app/source.yaml": fleetSource("ignore: a.yaml")},
			want:  []string{"app: GitRepository/fleet in app/source.yaml"},
		},
		"sparseCheckout": {
			live:  fleetSource("sparseCheckout: [./app/in]"),
			files: tree{"app/in/a.yaml": a, "app/b.yaml": b},
			want:  []string{"app: ConfigMap/a in app/in/a.yaml"},
		},
		"include": {
			live:  fleetSource("include: [{repository: {name: shared}, fromPath: deploy, toPath: app/shared}]"),
			files: tree{"app/a.yaml": a},
			want:  []string{"app: ConfigMap/a in app/a.yaml", "app: ConfigMap/b in deploy/b.yaml"},
		},
		"an include with no tree": {
			live:  fleetSource("include: [{repository: {name: other}}]"),
			files: tree{"app/kustomization.yaml": "resources: [../other/a.yaml]"},
			want:  []string{"app: not checked other: it is included from other, of which there is no clone"},
		},
		"an unused include with no tree": {
			live:  fleetSource("include: [{repository: {name: other}}]"),
			files: tree{"app/a.yaml": a},
			want:  []string{"app: ConfigMap/a in app/a.yaml"},
		},
		"an include of itself": {
			live: fleetSource("include: [{repository: {name: fleet}}]"),
			want: []string{"app: BuildFailed GitRepository/ns/fleet includes itself"},
		},
		"a submodule": {
			live:  fleetSource("recurseSubmodules: true"),
			files: tree{"app/a.yaml": a, ".gitmodules": "[submodule \"m\"]\n\tpath = app/m\n"},
			want:  []string{"app: not checked app/m: it is a submodule"},
		},
		"an ArtifactGenerator": {
			root: layer("app", fromGenerator), live: generated("{from: '@f/base/**', to: '@artifact/app/'}, {from: '@f/b.yaml', to: '@artifact/app/'}, {from: '@f/app', to: '@artifact/'}"),
			files: tree{"base/a.yaml": a, "b.yaml": b, "app/c.yaml": configMap("c", "")},
			want:  []string{"app: ConfigMap/a in base/a.yaml", "app: ConfigMap/b in b.yaml", "app: ConfigMap/c in app/c.yaml"},
		},
		"an ArtifactGenerator that merges": {
			root: layer("app", fromGenerator), live: generated("{from: '@f/b.yaml', to: '@artifact/app/', strategy: Merge}"),
			want: []string{"app: not checked the copy from @f/b.yaml has a strategy, an exclusion or a pattern other than FOLDER/**"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.root == "" {
				tc.root = layer("app")
			}
			input := inputFor(t, tc.root, tc.live, map[string]tree{"fleet": tc.files, "shared": {"deploy/b.yaml": b}})
			equal(t, tc.want, summarize(mustBuild(t, new(Builder), input)))
		})
	}
}
