package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

// maxMergeSize is small because a parser needs a hundred times the size of a small value.
const maxMergeSize = 4 << 20

// merge lays the documents of a file over those of one that is there, as Helm does with values.
func (s *staging) merge(input *Tree, from, to string) error {
	if s.tree.entries[to].Folder {
		return Faultf("%s cannot be merged into the folder %s", from, to)
	}
	base, err := s.tree.readValues(to)
	if err != nil {
		return err
	}
	overlay, err := input.readValues(from)
	if err != nil {
		return err
	}
	content, err := yaml.Marshal(mergeValues(base, overlay))
	if err != nil {
		return err
	}
	s.written += int64(len(content))
	return s.tree.Put(to, NewFile(input.entries[from].Origin, content))
}

func (t *Tree) readValues(name string) (map[string]any, error) {
	content, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	origin := t.entries[name].Origin
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB for a merge", origin, maxMergeSize>>20)
	if len(content) > maxMergeSize {
		return nil, tooLarge
	}
	if repeated, err := safeyaml.MeasureAliases(content); err != nil && !errors.Is(err, safeyaml.ErrSyntax) || repeated.Bytes > maxMergeSize {
		return nil, tooLarge
	}
	values := map[string]any{}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content))); ; {
		var more map[string]any
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil || yaml.Unmarshal(document, &more) != nil {
			// The parser's words may quote a secret.
			return nil, Faultf("%s cannot be merged, as it is not a YAML mapping", origin)
		}
		mergeValues(values, more)
	}
}

func mergeValues(base, overlay map[string]any) map[string]any {
	for key, value := range overlay {
		below, isMap := base[key].(map[string]any)
		if above, isMapToo := value.(map[string]any); isMap && isMapToo {
			value = mergeValues(below, above)
		}
		base[key] = value
	}
	return base
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// extract unpacks a tarball into a folder. Its files have the tarball as their origin.
func (s *staging) extract(input *Tree, from, to string) error {
	content, err := input.ReadFile(from)
	if err != nil {
		return err
	}
	origin := input.entries[from].Origin
	if err := s.tree.Put(to, Entry{Origin: path.Dir(origin), Folder: true}); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return Faultf("%s cannot be extracted: %v", origin, err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return Faultf("%s cannot be extracted: %v", origin, err)
		}
		s.copies, s.written = s.copies+1, s.written+min(max(header.Size, 0), maxWritten+1)
		if err := s.checkLimits(); err != nil {
			return err
		}
		name, mode := path.Clean(header.Name), header.FileInfo().Mode()
		if Clean(name) != name || !mode.IsDir() && !mode.IsRegular() {
			return Faultf("%s cannot be extracted: %q is a link, or lies outside it", origin, header.Name)
		}
		e := Entry{Origin: origin, Folder: true}
		if mode.IsRegular() {
			file := make([]byte, header.Size)
			if _, err := io.ReadFull(archive, file); err != nil {
				return Faultf("%s cannot be extracted: %v", origin, err)
			}
			e = NewFile(origin, file)
		}
		if err := s.tree.Put(path.Join(to, name), e); err != nil {
			return err
		}
	}
}
