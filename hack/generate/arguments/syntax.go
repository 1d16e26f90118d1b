package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
)

// scope is the file in which names are looked up.
type scope struct {
	program    *program
	importPath string
	file       *ast.File
}

// imported returns the path of the package that an expression names, or nothing.
func (s scope) imported(expr ast.Expr) string {
	for _, spec := range s.file.Imports {
		importPath := strings.Trim(spec.Path.Value, `"`)
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if isIdent(expr, name) {
			return importPath
		}
	}
	return ""
}

// qualify returns the package and name of Name, pkg.Name or a pointer to either.
func (s scope) qualify(expr ast.Expr) (importPath, name string) {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return s.qualify(expr.X)
	case *ast.Ident:
		return s.importPath, expr.Name
	case *ast.SelectorExpr:
		return s.imported(expr.X), expr.Sel.Name
	}
	return "", ""
}

// text evaluates a string constant.
func (s scope) text(expr ast.Expr) (string, error) {
	if literal, ok := expr.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		return strconv.Unquote(literal.Value)
	}
	importPath, name := s.qualify(expr)
	if importPath == "" {
		return "", fmt.Errorf("%s is not a plain constant", types.ExprString(expr))
	}
	declaredIn, value, err := s.program.value(importPath, name)
	if err != nil {
		return "", err
	}
	return declaredIn.text(value)
}

type function struct {
	scope
	*ast.FuncDecl
}

// receiver returns the name of a method's type, or nothing.
func (f function) receiver() string {
	if f.Recv == nil {
		return ""
	}
	_, name := f.qualify(f.Recv.List[0].Type)
	return name
}

// typeOf returns the declared type of a receiver, a parameter or a local variable.
func (f function) typeOf(variable ast.Expr) (importPath, name string) {
	ident, ok := variable.(*ast.Ident)
	if !ok {
		return "", ""
	}
	for field := range nodes[*ast.Field](f.FuncDecl) {
		if slices.ContainsFunc(field.Names, named(ident.Name)) {
			return f.qualify(field.Type)
		}
	}
	for spec := range nodes[*ast.ValueSpec](f.Body) {
		if slices.ContainsFunc(spec.Names, named(ident.Name)) {
			return f.qualify(spec.Type)
		}
	}
	return "", ""
}

// callee returns the function or method that a call runs.
func (f function) callee(call *ast.CallExpr) (function, error) {
	importPath, name := f.qualify(call.Fun)
	var receiver string
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && importPath == "" {
		importPath, receiver = f.typeOf(method.X)
	}
	if importPath != "" {
		candidates, err := f.program.functions(importPath)
		if err != nil {
			return function{}, err
		}
		for _, candidate := range candidates {
			if candidate.Name.Name == name && candidate.receiver() == receiver {
				return candidate, nil
			}
		}
	}
	return function{}, fmt.Errorf("cannot follow the call of %s", types.ExprString(call.Fun))
}

// nodes yields the nodes of one type under root.
func nodes[T ast.Node](root ast.Node) iter.Seq[T] {
	return func(yield func(T) bool) {
		for node := range ast.Preorder(root) {
			if typed, ok := node.(T); ok && !yield(typed) {
				return
			}
		}
	}
}

func named(name string) func(*ast.Ident) bool {
	return func(ident *ast.Ident) bool { return ident.Name == name }
}

func isIdent(expr ast.Expr, name string) bool {
	ident, ok := expr.(*ast.Ident)
	return ok && ident.Name == name
}
