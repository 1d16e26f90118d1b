package build

import (
	"bytes"
	"errors"
	"io"
	"time"

	"go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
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
	// maxGrowth is what aliases may add to a file, and variables to an object.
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
	// Counting the marks that can introduce a value errs on the high side.
	size := cost{bytes: len(content)}
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\r", "-\n"} {
		size.values += bytes.Count(content, []byte(mark))
	}
	if err := c.add(file, size); err != nil || !bytes.ContainsRune(content, '&') || !bytes.ContainsRune(content, '*') {
		return err
	}
	var repeated aliases
	if !repeated.measure(content) {
		// kustomize parses each document by itself, and so may get further.
		for document := range bytes.SplitSeq(content, []byte("\n---")) {
			repeated.measure(document)
		}
	}
	if repeated.exceeded() {
		return overLimit(file, "YAML aliases expand to more than the limit of %d MiB", maxGrowth>>20)
	}
	return c.add(file, cost(repeated))
}

// aliases is what the aliases of a file repeat.
type aliases cost

func (a *aliases) exceeded() bool {
	const bytesPerValue = 64
	return a.bytes+a.values*bytesPerValue > maxGrowth
}

// measure reports whether it could parse all of the content.
func (a *aliases) measure(content []byte) bool {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return errors.Is(err, io.EOF)
		}
		a.expand(&document, false)
	}
}

// expand stops at the limit, so it ends even if an alias holds itself.
func (a *aliases) expand(node *yaml.Node, repeated bool) {
	if a.exceeded() {
		return
	}
	if repeated {
		a.values++
		a.bytes += len(node.Value)
	}
	if node.Alias != nil {
		a.expand(node.Alias, true)
	}
	for _, child := range node.Content {
		a.expand(child, repeated)
	}
}
