package model

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Write is a request that one of Flux's controllers would make, for a dry run.
type Write struct {
	Object *unstructured.Unstructured
	// Manager is the name under which the controller owns fields.
	Manager string
	// PatchType is empty for a create. Patch is the body of any patch but a server-side apply, which sends Object.
	PatchType types.PatchType
	Patch     []byte
}

// Verb is the right that the request takes.
func (w Write) Verb() string {
	if w.PatchType == "" {
		return "create"
	}
	return "patch"
}
