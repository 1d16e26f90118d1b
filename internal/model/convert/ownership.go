package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// owned returns the fields that an entry owns below a path of field names.
func owned(entry metav1.ManagedFieldsEntry, path ...string) *fieldpath.Set {
	set := fieldpath.NewSet()
	if encoded, err := json.Marshal(entry.FieldsV1); err != nil || set.FromJSON(bytes.NewReader(encoded)) != nil {
		return fieldpath.NewSet()
	}
	for _, name := range path {
		set = set.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	return set
}

// ImageWriters returns the field managers that own the image of a workload's container.
func ImageWriters(entries []metav1.ManagedFieldsEntry) []model.Writer {
	var writers []model.Writer
	for _, entry := range entries {
		ownsImage := false
		owned(entry, "spec", "template", "spec", "containers").Iterate(func(path fieldpath.Path) {
			ownsImage = ownsImage || (len(path) == 2 && ptr.Deref(path[1].FieldName, "") == "image")
		})
		if ownsImage {
			writers = append(writers, model.Writer{Manager: entry.Manager, At: ptr.Deref(entry.Time, metav1.Time{}).UTC()})
		}
	}
	return writers
}

// lastWrite dates one field. It ignores the entries of others, which anyone can freshen with an annotation.
func lastWrite(entries []metav1.ManagedFieldsEntry, path ...string) time.Time {
	var last time.Time
	parent, field := path[:len(path)-1], fieldpath.MakePathOrDie(path[len(path)-1])
	for _, entry := range entries {
		if entry.Time != nil && entry.Time.After(last) && owned(entry, parent...).Has(field) {
			last = entry.Time.UTC()
		}
	}
	return last
}

func statusWritten(object metav1.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "status" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.UTC()
		}
	}
	return last
}

// specWritten dates the last write to anything but the metadata and the status, as far as managedFields can.
func specWritten(object metav1.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource != "" || entry.Time == nil || !entry.Time.After(last) {
			continue
		}
		if all := owned(entry); all.Size() > owned(entry, "metadata").Size() {
			last = entry.Time.UTC()
		}
	}
	return last
}

// ValuesWritten dates the data of a ConfigMap.
func ValuesWritten(configMap *metav1.PartialObjectMetadata) time.Time {
	return cmp.Or(specWritten(configMap), configMap.CreationTimestamp.UTC())
}
