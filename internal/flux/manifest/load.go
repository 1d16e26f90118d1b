package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

// StandardInput is the file name that stands for Sources.Stdin.
const StandardInput = "-"

// ErrNoObjects is returned for input that is empty, or only comments.
var ErrNoObjects = errors.New("there are no objects")

// UnbuiltError is returned for a kustomization that was given as manifests.
type UnbuiltError struct{ Folder string }

func (*UnbuiltError) Error() string { return "it is a kustomization, not manifests" }

// Sources is kubectl's -f, -R and -k.
type Sources struct {
	// Files are files, folders or StandardInput.
	Files         []string
	Recursive     bool
	Kustomization string
	Stdin         io.Reader
}

// Load returns the objects of all sources in order, with Lists flattened. It
// reads nothing from the network.
func Load(sources Sources) ([]*unstructured.Unstructured, error) {
	var l loader
	for _, path := range sources.Files {
		if err := l.addPath(path, sources); err != nil {
			return nil, err
		}
	}
	if folder := sources.Kustomization; folder != "" {
		content, err := build(folder)
		if err == nil {
			err = l.add(folder, bytes.NewReader(content))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot build %s: %w", folder, err)
		}
	}
	return l.decode()
}

// Read is Load for one stream.
func Read(r io.Reader) ([]*unstructured.Unstructured, error) {
	var l loader
	if err := l.add("the manifests", r); err != nil {
		return nil, err
	}
	return l.decode()
}

// loader opens files itself, since resource.Builder would read them without a
// limit. It measures them all before it decodes any.
type loader struct {
	budget safeyaml.Budget
	inputs []input
}

type input struct {
	name    string
	content []byte
}

func (l *loader) add(name string, r io.Reader) error {
	content, err := l.budget.Read(r)
	l.inputs = append(l.inputs, input{name, content})
	return err
}

func (l *loader) addPath(root string, sources Sources) error {
	if root == StandardInput {
		return unusable("standard input", l.add("standard input", sources.Stdin))
	}
	if strings.Contains(root, "://") {
		return unusable(root, errors.New("only local files are read; download it first"))
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return l.addFile(root)
	}
	// The separator makes the walk follow a root that is a symbolic link.
	root += string(filepath.Separator)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && !sources.Recursive:
			return filepath.SkipDir
		case entry.IsDir() || !slices.Contains(resource.FileExtensions, filepath.Ext(path)):
			return nil
		default:
			return l.addFile(path)
		}
	})
}

func (l *loader) addFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if isKustomizationFile(path) {
		return unusable(path, &UnbuiltError{Folder: filepath.Dir(path)})
	}
	return unusable(path, l.add(path, file))
}

func (l *loader) decode() ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, in := range l.inputs {
		decoded, err := in.decode()
		if err != nil {
			return nil, unusable(in.name, err)
		}
		objects = append(objects, decoded...)
	}
	if len(objects) == 0 {
		return nil, ErrNoObjects
	}
	return objects, nil
}

func (in input) decode() ([]*unstructured.Unstructured, error) {
	infos, err := resource.NewLocalBuilder().Unstructured().Stream(bytes.NewReader(in.content), "the next document").Flatten().Do().Infos()
	if err != nil {
		// An error about a missing kind goes on to quote the document, which could be a Secret.
		reason, _, _ := strings.Cut(err.Error(), " in '")
		return nil, fmt.Errorf("it is not valid after its first %d objects: %s", len(infos), reason)
	}
	var objects []*unstructured.Unstructured
	for _, info := range infos {
		object, ok := info.Object.(*unstructured.Unstructured)
		switch {
		case !ok:
			return nil, fmt.Errorf("%q is not a Kubernetes object", info.Name)
		case object.GroupVersionKind().Group == "kustomize.config.k8s.io":
			return nil, &UnbuiltError{Folder: filepath.Dir(in.name)}
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func unusable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use %s: %w", name, err)
}
