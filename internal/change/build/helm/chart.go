package helm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// loadedChart is a chart with all that is worked out once for every release of it.
type loadedChart struct {
	root *chartv2.Chart
	// err is why Helm would not load it.
	err error

	// schemas are keyed by the address of their text, which every clone shares.
	schemas    map[*byte]compiledSchema
	crdFiles   map[*common.File]*crdFile
	defaults   func() map[string]any
	vocabulary func() *vocabulary
	storedSize func() int
	// allRead are the shapes of values in which an experiment found none without effect.
	allRead sets.Set[build.Key]
}

func load(files map[string][]byte) *loadedChart {
	var buffered []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// Helm drops a byte order mark as it reads an archive.
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(files[name], []byte("\ufeff"))})
	}
	c := &loadedChart{schemas: map[*byte]compiledSchema{}, crdFiles: map[*common.File]*crdFile{}, allRead: sets.New[build.Key]()}
	c.root, c.err = loader.LoadFiles(buffered)
	c.vocabulary = sync.OnceValue(func() *vocabulary { return readVocabulary(c.root) })
	c.storedSize = sync.OnceValue(func() int { return compressedSize(c.root) })
	c.defaults = sync.OnceValue(func() map[string]any {
		defaults, _ := util.MergeValues(c.root, nil) // A render meets the same error.
		return defaults
	})
	return c
}

// clone copies what Helm changes as it resolves dependencies, and puts them in a fixed order.
func clone(c *chartv2.Chart) *chartv2.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range c.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	copied.SetDependencies()
	for _, child := range slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chartv2.Chart) int { return cmp.Compare(a.Name(), b.Name()) }) {
		copied.AddDependency(clone(child))
	}
	return &copied
}

// family returns a chart and all its subcharts.
func family(c *chartv2.Chart) []*chartv2.Chart {
	all := []*chartv2.Chart{c}
	for _, child := range c.Dependencies() {
		all = append(all, family(child)...)
	}
	return all
}

// crdFile is a file of a crds folder.
type crdFile struct {
	key         string
	manifests   [][]byte
	apiVersions []string
	// others are not CRDs. helm-controller does not apply them, but fails if their API is not served.
	others []metav1.TypeMeta
}

func (c *loadedChart) crdFile(crd chartv2.CRD) (*crdFile, error) {
	if file := c.crdFiles[crd.File]; file != nil {
		return file, nil
	}
	file := &crdFile{key: fmt.Sprintf("%x", sha256.Sum256(crd.File.Data))}
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(crd.File.Data), 4096); ; {
		var manifest json.RawMessage
		err := decoder.Decode(&manifest)
		if errors.Is(err, io.EOF) {
			c.crdFiles[crd.File] = file
			return file, nil
		}
		if err == nil && len(manifest) > 0 && string(manifest) != "null" {
			err = file.add(manifest)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not valid: %w", crd.Filename, err)
		}
	}
}

func (f *crdFile) add(manifest []byte) error {
	var crd struct {
		metav1.TypeMeta
		Items []json.RawMessage
		Spec  struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	err := json.Unmarshal(manifest, &crd)
	if crd.GroupVersionKind().GroupKind() != apiextensionsv1.Kind("CustomResourceDefinition") {
		if !strings.HasSuffix(crd.Kind, "List") {
			f.others = append(f.others, crd.TypeMeta)
		}
		for _, item := range crd.Items {
			if err := f.add(item); err != nil {
				return err
			}
		}
		return nil
	}
	f.manifests = append(f.manifests, manifest)
	for _, version := range crd.Spec.Versions {
		if api := crd.Spec.Group + "/" + version.Name; version.Served {
			f.apiVersions = append(f.apiVersions, api, api+"/"+crd.Spec.Names.Kind)
		}
	}
	return err
}

// listCRDs returns the CRDs of every valid file. One that is not is a fault only of a release that applies it.
func (c *loadedChart) listCRDs() map[string][][]byte {
	files := map[string][][]byte{}
	for _, crd := range c.root.CRDObjects() {
		if file, err := c.crdFile(crd); err == nil {
			files[file.key] = file.manifests
		}
	}
	return files
}
