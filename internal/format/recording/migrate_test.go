package recording

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyAnEarlierPreflightDoesWithoutItsLists(t *testing.T) {
	const content = `{"kind":"Recording","formatVersion":%d,"expectations":{"upgrade":{"to":"v2.9.0","kubernetes":%q}}}
{"look":{"estate":{"listings":[{"of":{"kind":"Kustomization"},"error":{"reason":"Forbidden"}}]}}}
`
	for _, test := range []struct {
		version    int
		kubernetes string
		listings   int
	}{{1, "", 0}, {2, "", 0}, {2, "1.35", 1}, {3, "", 1}} {
		reader, err := NewReader(strings.NewReader(fmt.Sprintf(content, test.version, test.kubernetes)))
		if err != nil {
			t.Fatal(err)
		}
		if _, entry, err := reader.Read(); err != nil || len(entry.Reading.Objects.Listings) != test.listings {
			t.Errorf("%+v: got %+v, %v", test, entry.Reading, err)
		}
	}
}
