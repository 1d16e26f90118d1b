package state

import (
	"crypto/sha256"
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// digest tells whether the inputs of two builds are the same, without building.
type digest [sha256.Size]byte

// digestOf takes values that came from JSON, or are plain, so encoding them cannot fail.
func digestOf(values ...any) digest {
	encoded, _ := json.Marshal(values)
	return sha256.Sum256(encoded)
}

// joined is digestOf for digests, which each round takes for every applier.
func joined(digests ...digest) digest {
	var all []byte
	for _, d := range digests {
		all = append(all, d[:]...)
	}
	return sha256.Sum256(all)
}

// whenAndHowLong are the fields of Flux's specs that have no bearing on what is applied.
var whenAndHowLong = []string{
	"interval", "retryInterval", "timeout", "dependsOn", "wait", "waitStrategy", "healthChecks", "healthCheckExprs",
	"maxHistory", "driftDetection", "install", "upgrade", "test", "rollback", "uninstall", "secretRef", "certSecretRef",
}

func digestOfSpec(manifest *unstructured.Unstructured) digest {
	spec, _ := manifest.Object["spec"].(map[string]any)
	spec = maps.Clone(spec)
	for _, name := range whenAndHowLong {
		delete(spec, name)
	}
	return digestOf(spec)
}

// digestOfData is for a ConfigMap or a Secret, which may be nil.
func (b *Builder) digestOfData(o *build.Object) digest {
	if o == nil {
		return digest{}
	}
	d, _ := b.data.Get(o.Manifest, func() (digest, error) {
		var data []any
		for _, name := range dataFields {
			data = append(data, o.Manifest.Object[name])
		}
		return digestOf(data...), nil
	})
	return d
}
