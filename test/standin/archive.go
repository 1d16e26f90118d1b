package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
)

// pack returns the artifact of a repository whose one file holds the manifests.
func pack(manifests []byte) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	members := tar.NewWriter(zipped)
	err := members.WriteHeader(&tar.Header{Name: "cluster.yaml", Mode: 0o644, Size: int64(len(manifests))})
	_, writeErr := members.Write(manifests)
	err = errors.Join(err, writeErr, members.Close(), zipped.Close())
	return archive.Bytes(), err
}

func unpack(archive []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	members := tar.NewReader(unzipped)
	if _, err := members.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(members)
}
