package source

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyAddedLinesAllowARemoval(t *testing.T) {
	const old = "PersistentVolumeClaim/apps/old\n"
	before, errBefore := TreeOf(map[string]string{AllowFile: old + "Namespace/again\n", "team/" + AllowFile: "Namespace/team\n"})
	after, errAfter := TreeOf(map[string]string{
		AllowFile:           old + "Namespace/again\n# moved to S3\n*/apps/books  # all of it\r\n[/a/b\nwords\nNamespace/again\n",
		"team/" + AllowFile: "Namespace/team\n",
		"new/" + AllowFile:  "Namespace/new",
		"notes":             "Namespace/notes",
	})
	if errBefore != nil || errAfter != nil {
		t.Fatal(errBefore, errAfter)
	}
	if diff := cmp.Diff([]string{"*/apps/books", "Namespace/again", "Namespace/new"}, NewlyAllowed(before, after)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
