package main

import (
	"fmt"
	"go/ast"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

const libraryPrefix = "github.com/fluxcd/pkg/"

// program is one version of a controller, with fluxcd/pkg as its go.mod pins it.
// It is read as syntax, since type checking would need every dependency.
type program struct {
	own, libraries *repository
	tag            string
	mod            *modfile.File
}

func newProgram(own, libraries *repository, tag string) (*program, error) {
	text, err := own.clone.Git("show", tag+":go.mod")
	if err != nil {
		return nil, err
	}
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	return &program{own: own, libraries: libraries, tag: tag, mod: mod}, nil
}

// load returns the files of the package with an import path.
func (p *program) load(importPath string) ([]*ast.File, error) {
	if within(importPath, p.mod.Module.Mod.Path) {
		return p.own.parse(p.tag, path.Clean("."+strings.TrimPrefix(importPath, p.mod.Module.Mod.Path)))
	}
	var pinned module.Version
	for _, required := range p.mod.Require {
		if within(importPath, required.Mod.Path) && len(required.Mod.Path) > len(pinned.Path) {
			pinned = required.Mod
		}
	}
	replaced := slices.ContainsFunc(p.mod.Replace, func(r *modfile.Replace) bool { return r.Old.Path == pinned.Path })
	folder, isLibrary := strings.CutPrefix(pinned.Path, libraryPrefix)
	if !isLibrary || replaced {
		return nil, fmt.Errorf("%s does not come from fluxcd/pkg", importPath)
	}
	revision := folder + "/" + pinned.Version
	if commit, err := module.PseudoVersionRev(pinned.Version); err == nil {
		revision = commit
	}
	return p.libraries.parse(revision, strings.TrimPrefix(importPath, libraryPrefix))
}

func within(importPath, module string) bool {
	return strings.HasPrefix(importPath+"/", module+"/")
}

// functions returns the functions and methods of a package.
func (p *program) functions(importPath string) ([]function, error) {
	files, err := p.load(importPath)
	if err != nil {
		return nil, err
	}
	var found []function
	for _, file := range files {
		for _, declaration := range file.Decls {
			if decl, ok := declaration.(*ast.FuncDecl); ok && decl.Body != nil {
				found = append(found, function{scope: scope{program: p, importPath: importPath, file: file}, FuncDecl: decl})
			}
		}
	}
	return found, nil
}

// value returns what a package's constant or variable is declared as.
func (p *program) value(importPath, name string) (scope, ast.Expr, error) {
	files, err := p.load(importPath)
	if err != nil {
		return scope{}, nil, err
	}
	for _, file := range files {
		for _, declaration := range file.Decls {
			if _, isGeneral := declaration.(*ast.GenDecl); !isGeneral {
				continue
			}
			for spec := range nodes[*ast.ValueSpec](declaration) {
				if i := slices.IndexFunc(spec.Names, named(name)); i >= 0 && i < len(spec.Values) {
					return scope{program: p, importPath: importPath, file: file}, spec.Values[i], nil
				}
			}
		}
	}
	return scope{}, nil, fmt.Errorf("%s declares no %s", importPath, name)
}
