package render

import (
	"encoding/json"
	"errors"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

func asJSON(document any) (string, error) {
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(document)
	return text.DefuseQuoted(content.String()), err
}

func asYAML(document any) (string, error) {
	plain, err := yaml.Marshal(document)
	if err != nil || !text.HasCommand(string(plain)) {
		return string(plain), err
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(plain, &root); err != nil {
		return "", err
	}
	quoteCommands(&root)
	var content strings.Builder
	encoder := yamlv3.NewEncoder(&content)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return text.DefuseQuoted(content.String()), err
}

// quoteCommands asks for double quotes, the only style of YAML that has escapes.
func quoteCommands(node *yamlv3.Node) {
	if text.HasCommand(node.Value) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteCommands(child)
	}
}
