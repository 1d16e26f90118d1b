package kustomize

import (
	"maps"
	"slices"
	"testing"
)

const (
	decryption   = "decryption: {provider: sops}"
	sopsMetadata = "\nsops: {mac: 'ENC[AES256_GCM,data:a,type:str]', age: [{recipient: age1}]}"
)

func TestEncryptedManifests(t *testing.T) {
	content := files{"app/s.yaml": secret("stringData: {a: 'ENC[AES256_GCM,data:a]', b_unencrypted: b}" + sopsMetadata)}
	const built = "Secret/s in app/s.yaml unknown[stringData.a]"
	want(t, inputFor(t, content, decryption), built)
	want(t, inputFor(t, content), built, "DecryptionMissing app/s.yaml: Secret/ns/s is encrypted")
	if object := mustBuild(t, inputFor(t, content, decryption)).Objects[0]; !object.Encrypted || object.Manifest.Object["sops"] != nil {
		t.Errorf("got %+v", object.Manifest)
	}

	whole := object("'ENC[AES256_GCM,data:a/b/c]'", "'ENC[a]'", "'ENC[a]'", sopsMetadata)
	want(t, inputFor(t, files{"app/s.yaml": whole}, decryption), "gap app/s.yaml: SOPS hides the kind")
	want(t, inputFor(t, files{"app/s.yaml": whole}), "DecryptionMissing app/s.yaml")
	patch := files{root: "patches: [{path: p.yaml}]", "app/p.yaml": "apiVersion: ENC[a]\nkind: ENC[a]\nmetadata:\n  name: ENC[a]" + sopsMetadata}
	want(t, inputFor(t, patch, decryption), "gap app/p.yaml: SOPS hides what the patch is for")
	want(t, inputFor(t, patch), "BuildFailed app/kustomization.yaml: no resource matches")
}

// The name that Flux gives the Secret has a hash of what it has decrypted.
func TestSecretFromEncryptedFiles(t *testing.T) {
	result := mustBuild(t, inputFor(t, files{
		root:         "resources: [a.yaml]\nsecretGenerator: [{name: s, namespace: ns, envs: [env], files: [f], literals: [plain=a]}]",
		"app/a.yaml": object("v1", "Pod", "a", "spec: {containers: [{envFrom: [{secretRef: {name: s}}]}]}"),
		"app/env":    "A=ENC[AES256_GCM,data:a]\nsops_version=3.9.0\nsops_mac=ENC[AES256_GCM,data:a]\n", "app/f": `{"data": "ENC[a]", "sops": {"mac": "ENC[a]"}}`,
	}, decryption))
	generated := result.Objects[1]
	equal(t, []string{
		"Pod/a in app/a.yaml unknown[spec.containers[0].envFrom[0].secretRef.name]",
		"Secret/" + generated.Ref.Name + " in app/kustomization.yaml unknown[data.A data.f metadata.name]",
	}, summarize(result, nil))
	equal(t, []string{"A", "f", "plain"}, slices.Sorted(maps.Keys(generated.Manifest.Object["data"].(map[string]any))))
}
