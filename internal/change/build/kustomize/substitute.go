package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// templates are manifests that have variables to replace.
type templates struct {
	Variables variables
	Manifests []manifest
}

// substitution is a manifest with its variables replaced.
type substitution struct {
	Manifest       manifest
	Unknown, Unset []string
	// Failure says why there is no manifest. OfStandIn is set if another value of an unknown variable would mend it.
	Failure   string
	OfStandIn bool
}

func hasVariables(content []byte) bool {
	return bytes.Contains(content, []byte("${")) || bytes.Contains(content, []byte("$$"))
}

func (t *templates) substitute() ([]substitution, error) {
	results, written := make([]substitution, len(t.Manifests)), 0
	for i, m := range t.Manifests {
		if err := results[i].replace(m, &t.Variables); err != nil {
			results[i].Failure = err.Error()
		}
		if written += len(results[i].Manifest.JSON); written > maxBytes {
			return nil, overLimit(maxBytes>>20, "MiB once its variables are replaced")
		}
	}
	return results, nil
}

// replace takes the steps of Flux's SubstituteVariables. That one stops at the first unset variable, and knows no unknown one.
func (s *substitution) replace(m manifest, v *variables) error {
	text, err := yaml.JSONToYAML(m.JSON)
	if err != nil {
		return errors.New("cannot be written as YAML")
	}
	tree, err := parse.Parse(string(text))
	if err != nil {
		// This parser's errors are constants.
		return fmt.Errorf("has a variable that is not well formed: %w", err)
	}
	u := usage{variables: v, unknown: map[string]bool{}, unset: map[string]bool{}}
	u.visit(tree.Root)
	s.Unknown, s.Unset = slices.Sorted(maps.Keys(u.unknown)), slices.Sorted(maps.Keys(u.unset))

	s.Manifest = m
	s.Manifest.JSON, err = evaluate(text, func(name string) string {
		found, _ := v.get(name)
		return found.Value
	})
	if len(s.Unknown) > 0 {
		// Whatever an expression does to a value, a field rests on it if another value gives another field.
		other, otherErr := evaluate(text, func(name string) string {
			if found, _ := v.get(name); found.Unknown {
				return strings.Repeat("q", len(found.Value)+64)
			}
			return v.Values[name].Value
		})
		s.OfStandIn = otherErr == nil
		s.Manifest.Unknown = append(s.Manifest.Unknown, differences(s.Manifest.JSON, other)...)
	}
	const invalid = "is not valid YAML once its variables are replaced"
	switch {
	case err == nil:
		return nil
	case m.Secret || mentionsSecret(text):
		return errors.New(invalid)
	}
	return fmt.Errorf("%s: %s", invalid, oneLine(err.Error()))
}

func evaluate(text []byte, value func(name string) string) (replaced []byte, err error) {
	defer recoverAs(&err)
	evaluated, err := envsubst.Eval(string(text), func(name string) (string, bool) { return value(name), true })
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON([]byte(evaluated))
}

// differences returns the fields that two manifests do not share.
func differences(manifest, other []byte) (paths []field.Path) {
	var a, b any
	if json.Unmarshal(manifest, &a) != nil || json.Unmarshal(other, &b) != nil {
		return nil
	}
	for _, difference := range field.Compare(a, b) {
		paths = append(paths, difference.Path)
	}
	return paths
}

// usage notes the variables that a text uses.
type usage struct {
	*variables
	unknown, unset map[string]bool
}

func (u usage) visit(node parse.Node) {
	var children []parse.Node
	switch node := node.(type) {
	case *parse.ListNode:
		children = node.Nodes
	case *parse.FuncNode:
		children = node.Args
		found, set := u.get(node.Param)
		if hasDefault := strings.ContainsAny(node.Name, "-+=?"); !set && !hasDefault {
			u.unset[node.Param] = true
		} else if found.Unknown {
			u.unknown[node.Param] = true
		}
	}
	for _, child := range children {
		u.visit(child)
	}
}
