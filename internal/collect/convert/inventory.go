package convert

import (
	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

type inventory struct {
	Entries []struct {
		ID      string `json:"id"`
		Version string `json:"v"`
	} `json:"entries"`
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
