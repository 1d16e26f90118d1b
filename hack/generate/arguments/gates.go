package main

import (
	"errors"
	"go/ast"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Each controller keeps its gates in one map of one package.
const (
	gatesPackage = "/internal/features"
	gatesMap     = "features"
)

// gates returns the keys that the map of gates is declared with, or gains in init.
func (p *program) gates() (sets.Set[string], error) {
	importPath := p.mod.Module.Mod.Path + gatesPackage
	declaredIn, value, err := p.value(importPath, gatesMap)
	if err != nil {
		return nil, err
	}
	if _, isLiteral := value.(*ast.CompositeLit); !isLiteral {
		return nil, errors.New("the map of gates is not a literal")
	}
	names := sets.New[string]()
	for entry := range nodes[*ast.KeyValueExpr](value) {
		name, err := declaredIn.text(entry.Key)
		if err != nil {
			return nil, err
		}
		names.Insert(name)
	}
	functions, err := p.functions(importPath)
	if err != nil {
		return nil, err
	}
	for _, f := range functions {
		if f.Name.Name != "init" {
			continue
		}
		if err := f.collectGates(gatesMap, names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// collectGates follows a map through every call that it is passed to.
func (f function) collectGates(variable string, names sets.Set[string]) error {
	for entry := range nodes[*ast.IndexExpr](f.Body) {
		if !isIdent(entry.X, variable) {
			continue
		}
		name, err := f.text(entry.Index)
		if err != nil {
			return err
		}
		names.Insert(name)
	}
	for call := range nodes[*ast.CallExpr](f.Body) {
		position := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return isIdent(arg, variable) })
		if position < 0 {
			continue
		}
		callee, err := f.callee(call)
		if err != nil {
			return err
		}
		var parameters []*ast.Ident
		for _, field := range callee.Type.Params.List {
			parameters = append(parameters, field.Names...)
		}
		if err := callee.collectGates(parameters[position].Name, names); err != nil {
			return err
		}
	}
	return nil
}
