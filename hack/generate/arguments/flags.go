package main

import (
	"errors"
	"fmt"
	"go/ast"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

const pflagPath = "github.com/spf13/pflag"

// inertMethods are those of a flag set that define nothing.
var inertMethods = sets.New("Parse", "Changed", "Lookup", "MarkDeprecated", "MarkHidden", "Set")

// flagTypes holds each flag's type as pflag names it, in lower case.
type flagTypes map[string]profile.ValueType

// flags returns the flags that the main package defines, or has others define.
func (p *program) flags() (flagTypes, error) {
	functions, err := p.mainPackage()
	if err != nil {
		return nil, err
	}
	found := flagTypes{}
	for _, f := range functions {
		if err := f.collectFlags(found); err != nil {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, errors.New("it defines no flag with pflag")
	}
	return found, nil
}

func (p *program) mainPackage() ([]function, error) {
	for _, folder := range []string{"", "/cmd"} {
		if functions, err := p.functions(p.mod.Module.Mod.Path + folder); err == nil {
			return functions, nil
		}
	}
	return nil, errors.New("it has no package at its root or in cmd")
}

// collectFlags follows the flag set through every call that it is passed to.
func (f function) collectFlags(found flagTypes) error {
	for call := range nodes[*ast.CallExpr](f.Body) {
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && (f.imported(method.X) == pflagPath || f.isFlagSet(method.X)) {
			if inertMethods.Has(method.Sel.Name) {
				continue
			}
			name, err := f.definedFlag(method.Sel.Name, call.Args)
			if err != nil {
				return err
			}
			found[name] = definedType(method.Sel.Name)
		} else if slices.ContainsFunc(call.Args, f.isFlagSet) {
			callee, err := f.callee(call)
			if err != nil {
				return err
			}
			if err := callee.collectFlags(found); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f function) isFlagSet(expr ast.Expr) bool {
	if importPath, name := f.qualify(expr); importPath == pflagPath {
		return name == "CommandLine"
	}
	importPath, name := f.typeOf(expr)
	return importPath == pflagPath && name == "FlagSet"
}

// definedFlag returns the name in a call such as String(name, …) or StringVar(&v, name, …).
func (f function) definedFlag(method string, args []ast.Expr) (string, error) {
	method = strings.TrimSuffix(method, "P")
	if strings.HasSuffix(method, "Var") {
		return f.text(args[1])
	}
	if _, defines := reflect.TypeFor[*pflag.FlagSet]().MethodByName(method + "Var"); defines {
		return f.text(args[0])
	}
	return "", fmt.Errorf("cannot tell which flags %s defines", method)
}

// definedType returns "duration" for Duration, DurationP, DurationVar and DurationVarP.
func definedType(method string) profile.ValueType {
	return profile.ValueType(strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(method, "P"), "Var")))
}
