package build

import (
	"errors"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

// Limits of a whole build.
const (
	maxKustomizations = 5_000
	maxTotalObjects   = 200_000
	// maxRounds bounds how deep Kustomizations apply or configure each other.
	maxRounds = 32
	// maxFiles and maxIgnorePatterns are for one source.
	maxFiles          = 200_000
	maxIgnorePatterns = 2_000
)

// Limits of one Kustomization. A base counts each time that it is used.
const (
	// maxDepth is for folders in folders, and for bases of bases.
	maxDepth     = 64
	maxFolders   = 2_000
	maxDocuments = 10_000
	maxBytes     = 64 << 20
	// A parser needs a hundred times the size of a small value, so bytes alone do not bound its memory.
	maxValues = 1_000_000
	// maxGrowth is what variables may add to an object.
	maxGrowth    = 8 << 20
	maxBuildTime = 2 * time.Minute
)

func init() {
	// Each copy in a JSON patch can double an object, and kustomize has no option for this.
	jsonpatch.AccumulatedCopySizeLimit = 1 << 20
}

// cost is the work that kustomize would have with some files.
type cost struct{ folders, documents, bytes, values int }

func (c *cost) add(file string, more cost) error {
	*c = cost{c.folders + more.folders, c.documents + more.documents, c.bytes + more.bytes, c.values + more.values}
	const exceeded = "the build is over the limit of %d %s, where a base counts each time that it is used"
	switch {
	case c.folders > maxFolders:
		return overLimit(file, exceeded, maxFolders, "folders")
	case c.documents > maxDocuments:
		return overLimit(file, exceeded, maxDocuments, "YAML documents")
	case c.bytes > maxBytes:
		return overLimit(file, exceeded, maxBytes>>20, "MiB")
	case c.values > maxValues:
		return overLimit(file, exceeded, maxValues, "YAML values")
	}
	return nil
}

// addYAML measures YAML before a parser that has no limits sees it.
func (c *cost) addYAML(file string, content []byte) error {
	if err := c.add(file, cost{bytes: len(content), values: safeyaml.CountValues(content)}); err != nil {
		return err
	}
	// A syntax error is for kustomize to word.
	repeated, err := safeyaml.MeasureAliases(content)
	if err != nil && !errors.Is(err, safeyaml.ErrSyntax) {
		return overLimit(file, "%v", err)
	}
	return c.add(file, cost{bytes: repeated.Bytes, values: repeated.Values})
}
