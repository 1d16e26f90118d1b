package convert

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

type inventory struct {
	Entries []inventoryEntry `json:"entries"`
}

type inventoryEntry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

// UnmarshalJSON also takes an ArtifactGenerator's, which is a list of its ExternalArtifacts.
func (i *inventory) UnmarshalJSON(content []byte) error {
	if !bytes.HasPrefix(content, []byte("[")) {
		type plain inventory
		return json.Unmarshal(content, (*plain)(i))
	}
	var artifacts []model.Ref
	err := json.Unmarshal(content, &artifacts)
	for _, artifact := range artifacts {
		kind := schema.GroupKind{Group: model.KindExternalArtifact.Group, Kind: model.KindExternalArtifact.Name}
		i.Entries = append(i.Entries, inventoryEntry{object.ObjMetadata{Namespace: artifact.Namespace, Name: artifact.Name, GroupKind: kind}.String(), "v1"})
	}
	return err
}

// entries is nil if there is no inventory.
func (i *inventory) entries() *[]model.Entry {
	if i == nil {
		return nil
	}
	entries := make([]model.Entry, 0, len(i.Entries))
	for _, entry := range i.Entries {
		if id, err := object.ParseObjMetadata(entry.ID); err == nil {
			ref := model.Ref{Group: id.GroupKind.Group, Kind: id.GroupKind.Kind, Namespace: id.Namespace, Name: id.Name}
			entries = append(entries, model.Entry{Ref: ref, Version: entry.Version})
		}
	}
	return &entries
}
