package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// MaxArchiveSize is the limit of an archive, packed or unpacked. It is Helm's own.
const MaxArchiveSize = 100 << 20

const maxNameLength = 4096

// ErrTooLarge is for an archive that is over the limit.
var ErrTooLarge = fmt.Errorf("its files are over the limit of %d MiB", MaxArchiveSize>>20)

// File is a member of an archive. Its name is as the archive has it, so may lead anywhere.
type File struct {
	Name    string
	Content []byte
	// Link is set for a symbolic link, which has no content.
	Link bool
}

// Unpacker reads archives, and holds them to MaxArchiveSize together, as one may lie within another.
type Unpacker struct{ used int64 }

// Count adds a file that comes from no archive.
func (u *Unpacker) Count(size int64) error {
	if u.used += size; u.used > MaxArchiveSize {
		return ErrTooLarge
	}
	return nil
}

// Unpack returns the files of a gzipped tar archive.
func (u *Unpacker) Unpack(archive []byte) ([]File, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("it is not a gzipped archive: %w", err)
	}
	// Headers count too, or an archive could have no end of empty files.
	stream := &io.LimitedReader{R: unzipped, N: MaxArchiveSize - u.used}
	defer func() { u.used = MaxArchiveSize - stream.N }()
	var files []File
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if err == nil && !header.FileInfo().IsDir() && header.Typeflag != tar.TypeXGlobalHeader {
			if header.Size > stream.N {
				return nil, ErrTooLarge
			}
			if len(header.Name) > maxNameLength {
				return nil, fmt.Errorf("the name of a file is over the limit of %d bytes", maxNameLength)
			}
			file := File{header.Name, make([]byte, max(header.Size, 0)), header.Typeflag == tar.TypeSymlink}
			left := stream.N - header.Size
			_, err = io.ReadFull(members, file.Content)
			stream.N = min(stream.N, left) // A sparse file is larger than what was read for it.
			if files = append(files, file); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		}
		switch {
		case stream.N <= 0:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, fmt.Errorf("the archive is damaged: %w", err)
		}
	}
}
