package build

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	"sigs.k8s.io/yaml"
)

// substitution is a manifest with its variables replaced.
type substitution struct {
	json           []byte
	unknown, unset []string
}

// substitute takes the steps of Flux's SubstituteVariables. That one stops at
// the first unset variable, knows no unknown one, and has no limits.
func (v variables) substitute(m manifest) (substitution, error) {
	result := substitution{json: m.json}
	if !v.enabled || !bytes.ContainsRune(m.json, '$') {
		return result, nil
	}
	text, err := yaml.JSONToYAML(m.json)
	if err != nil {
		return result, failure(m.file, "the object cannot be written as YAML")
	}
	// The parser recurses at each ${.
	if bytes.Count(text, []byte("${")) > maxValues/10 {
		return result, overLimit(m.file, "the object is over the limit of %d variables", maxValues/10)
	}
	tree, err := parse.Parse(string(text))
	if err != nil {
		return result, failure(m.file, "variable substitution failed: %v", err)
	}
	u := usage{variables: v, unknown: map[string]bool{}, unset: map[string]bool{}}
	if u.size(tree.Root) > len(text)+maxGrowth {
		return result, overLimit(m.file, "variables expand to more than the limit of %d MiB", maxGrowth>>20)
	}
	result.unknown, result.unset = slices.Sorted(maps.Keys(u.unknown)), slices.Sorted(maps.Keys(u.unset))
	replaced, err := v.replace(string(text))
	if err := new(cost).addYAML(m.file, []byte(replaced)); err != nil {
		return result, err
	}
	var json []byte
	if err == nil {
		json, err = yaml.YAMLToJSON([]byte(replaced))
	}
	switch {
	case err == nil:
		result.json = json
	case len(result.unknown) == 0:
		// The parser's words could quote a Secret.
		return result, failure(m.file, "the object is not valid YAML once its variables are replaced")
	}
	return result, nil
}

func (v variables) replace(text string) (replaced string, err error) {
	defer recoverAs(&err)
	return envsubst.Eval(text, func(name string) (string, bool) {
		found, _ := v.get(name)
		return found.value, true
	})
}

// usage notes the variables that a text uses.
type usage struct {
	variables
	unknown, unset map[string]bool
}

// size returns a bound on the length of a node once it is evaluated.
func (u usage) size(node parse.Node) int {
	size := 0
	switch node := node.(type) {
	case *parse.TextNode:
		size = len(node.Value)
	case *parse.ListNode:
		for _, child := range node.Nodes {
			size += u.size(child)
		}
	case *parse.FuncNode:
		found, set := u.get(node.Param)
		if hasDefault := strings.ContainsAny(node.Name, "-+=?"); !set && !hasDefault && u.strict {
			u.unset[node.Param] = true
		} else if found.unknown {
			u.unknown[node.Param] = true
		}
		for _, argument := range node.Args {
			size += u.size(argument)
		}
		if node.Name == "//" {
			size = min(size, 2*maxBytes) * (len(found.value) + 1)
		}
		size += len(found.value)
	}
	return min(size, 2*maxBytes)
}
