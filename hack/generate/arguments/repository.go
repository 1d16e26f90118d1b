package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream"
)

// repository parses the packages of a clone, each once.
type repository struct {
	clone  upstream.Clone
	parsed map[string][]*ast.File
}

func newRepository(clone upstream.Clone) *repository {
	return &repository{clone: clone, parsed: map[string][]*ast.File{}}
}

// parse returns the files of the package in a folder, tests aside.
func (r *repository) parse(revision, folder string) ([]*ast.File, error) {
	key := revision + ":" + folder
	if files, found := r.parsed[key]; found {
		return files, nil
	}
	texts, err := r.clone.Files(revision, path.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, texts[name], parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	r.parsed[key] = files
	return files, nil
}
