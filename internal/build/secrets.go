package build

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const masked = "***"

var word = regexp.MustCompile(`[\pL\pN]+`)

// secrets has the words of all secret values. Going by words finds a value
// however a message has quoted, folded or cut it.
type secrets map[string]bool

// secrets errs on the side of too many: a patch for a Secret need not say that it is one.
func (b *bundle) secrets() secrets {
	found := secrets{}
	var relevant bool
	for _, f := range b.files {
		relevant = relevant || mentionsSecret(f.content)
	}
	for _, f := range b.files {
		if f.role == roleSecretData {
			found.addValue(string(f.content))
		} else if relevant && f.role != roleData {
			found.addYAML(f.content, f.role == roleResource)
		}
	}
	return found
}

func (s secrets) addYAML(content []byte, onlySecrets bool) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		var object struct{ Kind string }
		if !onlySecrets || document.Decode(&object) != nil || object.Kind == "Secret" || strings.HasSuffix(object.Kind, "List") {
			s.addNode(&document, false)
		}
	}
}

func (s secrets) addNode(node *yaml.Node, secret bool) {
	if secret && node.Alias != nil {
		s.addNode(node.Alias, true)
	} else if secret {
		s.addValue(node.Value)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			s.addNode(child, secret)
		} else if i%2 == 1 {
			switch node.Content[i-1].Value {
			case "data", "stringData", "literals", "value":
				s.addNode(child, true)
			case "patch", "patches", "patchesStrategicMerge", "jsonOp", "generators", "transformers":
				s.addInline(child)
				s.addNode(child, secret)
			default:
				s.addNode(child, secret)
			}
		}
	}
}

// addInline looks into a string of YAML, or a list of them.
func (s secrets) addInline(node *yaml.Node) {
	for _, text := range append([]*yaml.Node{node}, node.Content...) {
		if text.Kind == yaml.ScalarNode && new(cost).addYAML("", []byte(text.Value)) == nil {
			s.addYAML([]byte(text.Value), false)
		}
	}
}

// addValue also notes a value as a generator would encode it.
func (s secrets) addValue(value string) {
	texts := []string{value, base64.StdEncoding.EncodeToString([]byte(value))}
	for line := range strings.Lines(value) {
		if _, literal, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			texts = append(texts, base64.StdEncoding.EncodeToString([]byte(strings.Trim(literal, `"'`))))
		}
	}
	for _, w := range word.FindAllString(strings.Join(texts, " "), -1) {
		s[w] = true
	}
}

func (s secrets) mask(message string) string {
	return word.ReplaceAllStringFunc(message, func(w string) string {
		if s[w] {
			return masked
		}
		return w
	})
}
