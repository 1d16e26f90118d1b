package build

import (
	"crypto/sha256"
	"io"
	"os"
	"slices"
)

// Files are sorted names of files, relative to the root of a tree.
type Files []string

// AnyIn reports whether a file is at or under a path, such as the chart of a HelmRelease.
func (f Files) AnyIn(path string) bool {
	path = within(path)
	if _, found := slices.BinarySearch(f, path); found || path == "." {
		return len(f) > 0
	}
	next, _ := slices.BinarySearch(f, path+"/")
	return next < len(f) && isIn(path, f[next])
}

// ChangedFiles returns the files that were added, edited or removed between two
// trees. If before is "", that is every file.
func ChangedFiles(before, after string) (Files, error) {
	earlier, err := digests(before)
	if err != nil {
		return nil, err
	}
	later, err := digests(after)
	if err != nil {
		return nil, err
	}
	var changed Files
	for name, digest := range later {
		if earlier[name] != digest {
			changed = append(changed, name)
		}
		delete(earlier, name)
	}
	for name := range earlier {
		changed = append(changed, name)
	}
	slices.Sort(changed)
	return changed, nil
}

func digests(root string) (map[string]string, error) {
	if root == "" {
		return nil, nil
	}
	tree, err := readTree(root)
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for name, e := range tree.entries {
		if !e.folder {
			if all[name], err = digestOf(e.disk); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
