package kustomize

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

var (
	// sopsMAC is in every file that SOPS has encrypted, whatever its format.
	sopsMAC = pattern(`mac"?\s*[:=]\s*"?ENC\[`)
	// hiddenTarget is in a patch of which SOPS has encrypted more than the values that it sets.
	hiddenTarget = pattern(`(?m)^\s*"?(apiVersion|kind)"?: "?ENC\[`)
	hashSuffix   = pattern(`-[2456789bcdfghkmt]{10}$`)
)

func isCiphertext(value string) bool { return strings.HasPrefix(value, "ENC[") }

// encryptedPatch returns a patch that kustomize can use only once Flux has decrypted it, if there is one.
func (b *bundle) encryptedPatch() string {
	for _, name := range b.names() {
		if f := b.Files[name]; b.Decrypts && f.Use.has(asConfig) && hiddenTarget().Match(f.Content) {
			return f.Origin
		}
	}
	return ""
}

// markEncrypted notes what SOPS hides, and drops what it adds. Like Flux, it refuses only a Secret that is itself an encrypted manifest.
func markEncrypted(object *build.Object, decrypts bool) []build.Fault {
	manifest := object.Manifest.Object
	isSecret := ssautils.IsSecret(object.Manifest)
	if isSecret {
		markEncryptedFiles(object, decrypts)
	}
	if _, encrypted := field.NewPath("sops", "mac").Get(manifest); !encrypted {
		return nil
	}
	delete(manifest, "sops")
	object.Encrypted, object.Unknown = true, append(object.Unknown, field.Find(manifest, isCiphertext)...)
	if decrypts || !isSecret || strings.EqualFold(object.Manifest.GetAnnotations()[kustomizev1.GroupVersion.Group+"/decrypt"], kustomizev1.DisabledValue) {
		return nil
	}
	return []build.Fault{{Reason: build.DecryptionMissing, Object: object.Ref, File: object.File,
		Message: fmt.Sprintf("%s is encrypted with SOPS, and the Kustomization has no spec.decryption", object.Ref)}}
}

// markEncryptedFiles is for a Secret that was generated from encrypted files.
func markEncryptedFiles(secret *build.Object, decrypts bool) {
	data, _ := secret.Manifest.Object["data"].(map[string]any)
	if _, isEnvFile := data["sops_mac"]; isEnvFile && decrypts {
		data = maps.Clone(data)
		maps.DeleteFunc(data, func(key string, _ any) bool { return strings.HasPrefix(key, "sops_") })
		secret.Manifest.Object["data"], secret.Encrypted = data, true
	}
	for key, value := range data {
		encoded, _ := value.(string)
		if plain, _ := base64.StdEncoding.DecodeString(encoded); bytes.HasPrefix(plain, []byte("ENC[")) || sopsMAC().Match(plain) {
			secret.Encrypted, secret.Unknown = true, append(secret.Unknown, field.NewPath("data", key))
		}
	}
}
