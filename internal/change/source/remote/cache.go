package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxCacheSize = 512 << 20
	// blockSize is what a file takes of a disk at the least.
	blockSize = 4 << 10

	answersFolder = "answers"
	contentFolder = "sha256"
)

// cache keeps content by its digest, and for each question the digest of the last answer. Files are put in place whole
// and checked when read, so runs share it without a lock. Whatever goes wrong with it is a miss.
type cache struct {
	// dir is empty if there is nowhere to keep a cache.
	dir   string
	limit int64

	mu sync.Mutex
	// room is what may be written before the size is looked at again.
	room int64
}

// answer is what a host has said.
type answer struct {
	Content []byte `json:"-"`
	// SHA256 is that of the content.
	SHA256 string `json:"sha256"`
	ETag   string `json:"etag,omitempty"`
}

func newCache(dir string) *cache {
	if dir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(base, "kubectl-fluxverify")
		}
	}
	return &cache{dir: dir, limit: maxCacheSize}
}

func sha256Of(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// load returns the last answer to a question. Questions are hashed, as a URL may hold a password.
func (c *cache) load(question string) (answer, bool) {
	var a answer
	record, ok := c.read(answersFolder, sha256Of([]byte(question)))
	if !ok || json.Unmarshal(record, &a) != nil {
		return answer{}, false
	}
	if a.Content, ok = c.read(contentFolder, a.SHA256); !ok || sha256Of(a.Content) != a.SHA256 {
		return answer{}, false
	}
	return a, true
}

func (c *cache) store(question string, a answer) {
	a.SHA256 = sha256Of(a.Content)
	record, err := json.Marshal(a)
	if err != nil || c.dir == "" || c.write(contentFolder, a.SHA256, a.Content) != nil || c.write(answersFolder, sha256Of([]byte(question)), record) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room -= int64(len(a.Content)) + 2*blockSize; c.room < 0 {
		c.room = c.limit / 8
		c.trim(c.limit - c.room)
	}
}

func (c *cache) read(folder, name string) ([]byte, bool) {
	if c.dir == "" || !isCacheFile(name) {
		return nil, false
	}
	path := filepath.Join(c.dir, folder, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxArchiveSize {
		return nil, false
	}
	content, err := os.ReadFile(path)
	_ = os.Chtimes(path, time.Time{}, time.Now()) // What is in use is trimmed last.
	return content, err == nil
}

func (c *cache) write(folder, name string, content []byte) error {
	dir := filepath.Join(c.dir, folder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// isCacheFile tells our files, finished or not, from any others in a folder that the user chose.
func isCacheFile(name string) bool {
	digest, suffix, _ := strings.Cut(name, ".")
	return len(digest) == 2*sha256.Size && strings.Trim(digest+suffix, "0123456789abcdef") == ""
}

// trim removes what was used longest ago, until the rest fits a size.
func (c *cache) trim(size int64) {
	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	for _, folder := range []string{answersFolder, contentFolder} {
		entries, _ := os.ReadDir(filepath.Join(c.dir, folder))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && isCacheFile(entry.Name()) {
				files = append(files, file{filepath.Join(c.dir, folder, entry.Name()), info})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if size -= max(f.Size(), blockSize); size < 0 {
			_ = os.Remove(f.path)
		}
	}
}
