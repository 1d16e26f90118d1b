package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

var listKind = pattern(`kind["']?\s*:\s*["']?\w*List\b`)

// IsManifest reports whether a file holds a Kubernetes object, other than a kustomization or what is only for kustomize.
func IsManifest(content []byte) bool {
	for document, err := range new(safeyaml.Budget).Documents(bytes.NewReader(content)) {
		var object struct {
			metav1.TypeMeta
			Metadata struct{ Name string }
			Items    []struct{}
		}
		if err != nil || json.Unmarshal(document, &object) != nil || object.APIVersion == "" || object.Kind == "" {
			continue
		}
		forKustomize := object.APIVersion == "builtin" || strings.HasPrefix(object.APIVersion, "kustomize.config.k8s.io/")
		if !forKustomize && (object.Metadata.Name != "" || len(object.Items) > 0) {
			return true
		}
	}
	return false
}

func parseResources(content []byte) (resources []*resource.Resource, err error) {
	defer recoverAs(&err)
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(content)
}

// document is a part of a file that kustomize parses by itself.
type document struct {
	content []byte
	// line is the number of its first line.
	line int
}

// splitDocuments splits a file where kustomize does. A separator that kustomize refuses stays in its document.
func splitDocuments(content []byte) (documents []document) {
	start, end, first, number := 0, 0, 1, 0
	for line := range bytes.Lines(content) {
		number++
		if rest, ok := bytes.CutPrefix(line, []byte("---")); ok && end > start && bytes.HasSuffix(rest, []byte("\n")) && isBlank(rest) {
			documents = append(documents, document{content[start:end], first})
			start, first = end+len(line), number+1
		}
		end += len(line)
	}
	return append(documents, document{content[start:], first})
}

// isBlank reports whether a line has at most a comment.
func isBlank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

func mayHoldList(content []byte) bool {
	return bytes.Contains(content, []byte("items")) && bytes.Contains(content, []byte("List")) && listKind().Match(content)
}

// countDocuments parses only what may be a List.
func (b *bundle) countDocuments() (count int) {
	for _, f := range b.Files {
		if f.Times == 0 {
			continue
		}
		for _, d := range splitDocuments(f.Content) {
			var root yaml.Node
			if mayHoldList(d.content) && yaml.Unmarshal(d.content, &root) == nil && len(root.Content) > 0 {
				count += f.Times * countItems(root.Content[0])
			} else {
				count += f.Times
			}
		}
	}
	return count
}

func countItems(object *yaml.Node) (count int) {
	items := child(object, "items")
	if items == nil || !strings.HasSuffix(text(child(object, "kind")), "List") {
		return 1
	}
	for _, item := range items.Content {
		count += countItems(item)
	}
	return count
}

// misread names the files that Flux reads without an error, and otherwise than they were meant.
func (b *bundle) misread() (faults []build.Fault) {
	for _, name := range b.names() {
		f, message := b.Files[name], ""
		switch {
		case isLFSPointer(f.Content):
			message = lfsMessage
		case f.Use.has(asData|asEnv) || !losesDocuments(f.Content):
			continue
		case isUTF16(f.Content):
			message = "the file is in UTF-16, of which Flux reads only the first document; save it as UTF-8"
		default:
			message = "Flux reads only some of its documents; separate them with a line of --- that ends in a line feed"
		}
		faults = append(faults, build.Fault{Reason: build.Misread, File: f.Origin, Message: message})
	}
	return faults
}

const lfsMessage = "the file is kept in Git LFS, and Flux reads the pointer in place of its content"

func isLFSPointer(content []byte) bool {
	return len(content) < 1024 && bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/"))
}

func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff})
}

// losesDocuments reports whether a YAML parser finds more than kustomize, which takes one document from between two separators.
func losesDocuments(content []byte) bool {
	for _, d := range splitDocuments(content) {
		if !isUTF16(d.content) && !bytes.Contains(d.content, []byte("\r---")) && !bytes.Contains(d.content, []byte("\n...")) {
			continue
		}
		decoder := yaml.NewDecoder(bytes.NewReader(d.content))
		for i := 0; ; i++ {
			var root yaml.Node
			err := decoder.Decode(&root)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil || i > 0 && len(root.Content[0].Content) > 0 {
				return i > 0
			}
		}
	}
	return false
}
