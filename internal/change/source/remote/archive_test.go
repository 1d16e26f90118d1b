package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
)

func TestUnpackHoldsToItsLimit(t *testing.T) {
	for name, tc := range map[string]struct {
		header tar.Header
		count  int
		want   string
	}{
		"a file that is too large": {tar.Header{Name: "a", Size: 1 << 40}, 1, "error: its files are over the limit…"},
		"too many empty files":     {tar.Header{Name: "a"}, 3000, "error: its files are over the limit…"},
		"too many folders":         {tar.Header{Name: "a/"}, 3000, "error: its files are over the limit…"},
		"a long name":              {tar.Header{Name: strings.Repeat("a/", 5000) + "a"}, 1, "error: the name of a file is over the limit…"},
		"a file that is cut off":   {tar.Header{Name: "a", Size: 1}, 1, "error: the archive is damaged: unexpected EOF"},
		"a link":                   {tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "/etc"}, 1, "[{a [] true}]"},
	} {
		t.Run(name, func(t *testing.T) {
			var archive bytes.Buffer
			zipped := gzip.NewWriter(&archive)
			members := tar.NewWriter(zipped)
			for range tc.count {
				must(t, members.WriteHeader(&tc.header))
			}
			must(t, zipped.Close())
			var u Unpacker
			must(t, u.Count(MaxArchiveSize-1<<20))
			files, err := u.Unpack(archive.Bytes())
			expect(t, tc.want, outcome(fmt.Sprint(files), err))
		})
	}
}
