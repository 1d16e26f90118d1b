package text

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMaskRandomHidesGeneratedKeys(t *testing.T) {
	const keys = 1000
	for name, test := range map[string]struct {
		encode func([]byte) string
		// A random key can happen to read like words.
		mayStay int
	}{
		"hex":       {hex.EncodeToString, keys / 100},
		"base64":    {base64.StdEncoding.EncodeToString, keys / 100},
		"base64url": {base64.RawURLEncoding.EncodeToString, keys / 100},
		"base32":    {base32.StdEncoding.EncodeToString, keys / 100},
		"UUID":      {func(b []byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16]) }, 0},
	} {
		random, stayed := rand.NewChaCha8([32]byte{}), 0
		for i := range keys {
			key := make([]byte, 16+i%17)
			_, _ = random.Read(key)
			if strings.TrimRight(MaskRandom("connecting with "+test.encode(key)), "=") != "connecting with "+mask {
				stayed++
			}
		}
		if stayed > test.mayStay {
			t.Errorf("%s: %d of %d keys stayed", name, stayed, keys)
		}
	}
}

func TestMaskRandomKeepsWhatExplainsAFailure(t *testing.T) {
	for _, line := range []string{
		"Pod/flux-system/kustomize-controller-54cd597856-x7k2p is forbidden",
		`no matches for kind "AWSManagedControlPlaneTemplate" in version "controlplane.cluster.x-k8s.io/v1beta2"`,
		`unable to load feature gates: unknown feature gate DisableStatusPollerCache, OOMWatch, AdditiveCELDependencyCheck`,
		"java.lang.ArrayIndexOutOfBoundsException at org.springframework.AbstractAutowireCapableBeanFactory.getUserByIdentifier",
		"open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
		"KeyError: SPRING_DATASOURCE_JDBC_URL, AWS_S3_KMS_KEY_ID, ERR_SSL_WRONG_VERSION_NUMBER, ECONNREFUSED",
		"backup-20260102T030405Z failed at 1767323045000000006",
		"revision main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd",
		"GET http://source-controller./gitrepository/flux-system/fleet/bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd.tar.gz",
		"listen tcp 0.0.0.0:80800: unknown flag: --concurrent-reconciles",
		`cannot list resource "validatingwebhookconfigurations", "horizontalpodautoscalers", "persistentvolumeclaims" or "customresourcedefinitions"`,
		`cannot list resource "endpointslices", "poddisruptionbudgets", "mutatingwebhookconfigurations" or "certificatesigningrequests"`,
		`cannot list resource "volumesnapshotclasses", "backendtlspolicies", "csistoragecapacities" or "priorityclasses"`,
	} {
		if got := MaskRandom(line); got != line {
			t.Errorf("got  %s\nwant %s", got, line)
		}
	}
}
