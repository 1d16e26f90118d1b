package artifact

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// digestLength is enough to tell that a file has changed.
const digestLength = 12

// outlineOf copies only the fields that the model names. Any other, in any file, could end up in a Secret.
func outlineOf(tree *source.Tree) []model.OutlinedFile {
	outline := []model.OutlinedFile{}
	for name, entry := range tree.Walk(".") {
		content, err := tree.ReadFile(name)
		if err != nil {
			continue // A folder.
		}
		file := model.OutlinedFile{Name: name, Digest: entry.Digest[:digestLength]}
		switch base := path.Base(name); {
		case base == source.AllowFile:
			file.Allows = source.AllowedIn(content)
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), base):
			file.Documents = outlineDocuments(content, asKustomizationFile)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(base)):
			file.Documents = outlineDocuments(content, asObject)
		}
		outline = append(outline, file)
	}
	return outline
}

func outlineDocuments(content []byte, keep func(model.OutlinedDocument) (model.OutlinedDocument, bool)) (documents []model.OutlinedDocument) {
	for raw, err := range new(safeyaml.Budget).Documents(bytes.NewReader(content)) {
		if err != nil {
			break
		}
		var read model.OutlinedDocument
		_ = json.Unmarshal(raw, &read) // A field of another type spoils only itself.
		if document, ok := keep(read); ok {
			documents = append(documents, document)
		}
	}
	return documents
}

func asObject(read model.OutlinedDocument) (model.OutlinedDocument, bool) {
	object := model.OutlinedDocument{APIVersion: read.APIVersion, Kind: read.Kind, Metadata: read.Metadata}
	if read.Kind == model.KindKustomization.Name && path.Dir(read.APIVersion) == model.KindKustomization.Group {
		object.Spec = read.Spec
	}
	return object, read.APIVersion != "" && read.Kind != "" && read.Metadata.Name != ""
}

func asKustomizationFile(read model.OutlinedDocument) (model.OutlinedDocument, bool) {
	// A URL can hold a login.
	isRemote := func(resource string) bool { return strings.ContainsAny(resource, ":?@") }
	return model.OutlinedDocument{
		APIVersion: read.APIVersion, Kind: read.Kind, Namespace: read.Namespace, NamePrefix: read.NamePrefix, NameSuffix: read.NameSuffix,
		Resources: slices.DeleteFunc(read.Resources, isRemote), Components: slices.DeleteFunc(read.Components, isRemote),
	}, true
}

// fromOutline takes the files that have not changed from a later tree, and writes out the outlines of the others.
func fromOutline(outline []model.OutlinedFile, later *source.Tree) (*source.Tree, error) {
	tree := source.NewTree()
	for _, file := range outline {
		name := source.Clean(file.Name)
		entry, err := later.Stat(name)
		if err != nil || entry.Folder || !strings.HasPrefix(entry.Digest, file.Digest) {
			lines := slices.Clone(file.Allows)
			for _, document := range file.Documents {
				written, err := json.Marshal(document)
				if err != nil {
					return nil, err
				}
				lines = append(lines, "---", string(written))
			}
			entry = source.NewFile(name, []byte(strings.Join(lines, "\n")))
		}
		if err := tree.Add(name, entry); err != nil {
			return nil, err
		}
	}
	return tree, nil
}
