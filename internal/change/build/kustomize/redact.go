package kustomize

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
)

// standIn takes the place of a secret value. It is valid base64, and a valid name.
const standIn = "redacted"

var (
	secretMark = pattern(`(?i)kind["']?\s*:[\s"']*([&!]\S*\s+)*secret\b|secretGenerator|stringData|/data\b`)
	// dataCopy is in a replacement or a var that may read a Secret's value.
	dataCopy = pattern(`(?i)fieldPath["']?\s*:[\s"']*\.?(data|stringData)\b`)
)

// mentionsSecret is for text that may not parse. It errs on the side of yes.
func mentionsSecret(content []byte) bool {
	return secretMark().Match(bytes.ReplaceAll(content, []byte{0}, nil))
}

// maySelectSecret takes the kind of a patch's target, which is a pattern.
func maySelectSecret(kind string) bool {
	matched, err := regexp.MatchString("(?i)^(?:"+kind+")$", "Secret")
	return kind == "" || matched || err != nil
}

// scramble keeps nothing of a text but its punctuation, which is all that most errors of syntax depend on.
func scramble(content []byte) []byte {
	return bytes.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII {
			return 'z'
		}
		return r
	}, content)
}

// redacted returns the bundle without its secrets, and whether it had any.
func (b *bundle) redacted() (_ *bundle, changed bool) {
	clean := *b
	clean.Files = maps.Clone(b.Files)
	for name, f := range b.Files {
		if content := redact(f.Content, f.Use); !bytes.Equal(content, f.Content) {
			clean.Files[name], changed = &file{Origin: f.Origin, Content: content, Use: f.Use}, true
		}
	}
	return &clean, changed
}

// hideCopiedSecrets puts a stand-in wherever a replacement has copied a Secret's value into another object. It reports whether it could.
func (b *bundle) hideCopiedSecrets(manifests []manifest) bool {
	if !slices.ContainsFunc(b.names(), func(name string) bool {
		return b.Files[name].Use.has(asKustomization|asConfig|asPlugin) && dataCopy().Match(b.Files[name].Content)
	}) {
		return true
	}
	redacted, changed := b.redacted()
	if !changed {
		return true
	}
	others, err := redacted.run()
	if err != nil || len(others) != len(manifests) {
		return false
	}
	// A generated name ends in a hash of the values.
	var renames []string
	for i, m := range manifests {
		if m.Generated && m.id.Name != others[i].id.Name && hashSuffix().MatchString(m.id.Name) {
			renames = append(renames, others[i].id.Name, m.id.Name)
		}
	}
	renamer := strings.NewReplacer(renames...)
	for i, m := range manifests {
		if other := []byte(renamer.Replace(string(others[i].JSON))); !m.Secret && !bytes.Equal(other, m.JSON) {
			manifests[i].JSON, manifests[i].Unknown = other, differences(other, m.JSON)
		}
	}
	return true
}

// redact returns a file with, of its Secrets, only their names and their valid keys.
func redact(content []byte, as use) []byte {
	switch {
	case as.has(forSecret) && as.has(asEnv):
		return redactEnv(content)
	case as.has(forSecret) && as.has(asData):
		return []byte(standIn)
	case as.has(asData|asEnv) && !as.has(asResource|asConfig|asPlugin|asKustomization):
		return content
	}
	var parts [][]byte
	changed, mentioned := false, as.has(forSecret) || mentionsSecret(content)
	for _, d := range splitDocuments(content) {
		part, r := d.content, redactor{}
		var root yaml.Node
		switch err := yaml.Unmarshal(part, &root); {
		case err != nil && mentioned:
			part = scramble(part)
		case err != nil || len(root.Content) == 0:
		case as.has(forSecret):
			r.patch(root.Content[0])
		case mentioned && !as.has(asKustomization|asConfig) && child(root.Content[0], "kind") == nil:
			// It may be what a stray separator has cut off a Secret.
			r.all(root.Content[0])
		case as.has(asKustomization):
			r.kustomization(root.Content[0])
		default:
			r.search(root.Content[0])
		}
		if len(r) > 0 {
			part, _ = yaml.Marshal(withoutComments(&root)) // Nothing at all is as safe.
		}
		parts, changed = append(parts, part), changed || !bytes.Equal(part, d.content)
	}
	if !changed {
		return content
	}
	return bytes.Join(parts, []byte("---\n"))
}

func withoutComments(node *yaml.Node) *yaml.Node {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, below := range node.Content {
		withoutComments(below)
	}
	return node
}

// redactor has the nodes that it has been through, as aliases may lead in a circle.
type redactor map[*yaml.Node]bool

// kustomization also takes an unknown field that follows a secret for the rest of it, which has lost its indentation.
func (r redactor) kustomization(node *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		r.search(node)
		return
	}
	afterSecret := false
	for pair := range slices.Chunk(node.Content, 2) {
		if afterSecret && new(types.Kustomization).Unmarshal(fmt.Appendf(nil, "%q:", pair[0].Value)) != nil {
			r.all(pair[0])
			r.all(pair[1])
			continue
		}
		before := len(r)
		r.search(&yaml.Node{Kind: yaml.MappingNode, Content: pair})
		afterSecret = len(r) > before
	}
}

// search looks for secrets in what is none itself.
func (r redactor) search(node *yaml.Node) {
	switch kind := text(child(node, "kind")); {
	// A reference to a Secret has a kind too, and a name beside it.
	case strings.EqualFold(kind, "Secret") && slices.ContainsFunc([]string{"metadata", "data", "stringData"}, func(key string) bool { return child(node, key) != nil }):
		r.secret(node)
		return
	case kind == "SecretGenerator":
		r.generator(node)
		return
	case node.Kind == yaml.ScalarNode && strings.ContainsAny(node.Value, "\n{") && mentionsSecret([]byte(node.Value)):
		r.inline(node, asConfig)
	}
	if generators := child(node, "secretGenerator"); generators != nil && generators.Kind == yaml.SequenceNode {
		for _, generator := range generators.Content {
			r.generator(generator)
		}
	} else if generators != nil {
		r.generator(generators)
	}
	if target := child(node, "target"); target != nil && maySelectSecret(text(child(target, "kind"))) {
		for _, key := range []string{"patch", "jsonOp"} {
			if patch := child(node, key); patch != nil {
				r.inline(patch, asConfig|forSecret)
			}
		}
	}
	for _, below := range node.Content {
		r.search(below)
	}
}

// inline redacts YAML that is held in a string.
func (r redactor) inline(node *yaml.Node, as use) {
	if node.Kind != yaml.ScalarNode {
		r.all(node)
	} else if clean := string(redact([]byte(node.Value), as)); clean != node.Value {
		node.Value, r[node] = clean, true
	}
}

// fields calls a function for each known field of a mapping, and redacts the others whole. A nil function keeps a field.
func (r redactor) fields(node *yaml.Node, known map[string]func(*yaml.Node)) {
	if node = resolve(node); node.Kind != yaml.MappingNode {
		r.all(node)
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		if visit, isKnown := known[node.Content[i].Value]; !isKnown {
			r.all(node.Content[i])
			r.all(node.Content[i+1])
		} else if visit != nil {
			visit(resolve(node.Content[i+1]))
		}
	}
}

func (r redactor) secret(node *yaml.Node) {
	r.fields(node, map[string]func(*yaml.Node){
		"apiVersion": nil, "kind": nil, "type": nil, "immutable": nil, "$patch": nil, "data": r.values, "stringData": r.values,
		"metadata": func(metadata *yaml.Node) {
			// kubectl keeps a copy of the whole Secret in an annotation.
			if applied := child(child(metadata, "annotations"), "kubectl.kubernetes.io/last-applied-configuration"); applied != nil {
				r.all(applied)
			}
		},
	})
}

// values keeps the valid keys of a Secret's data.
func (r redactor) values(node *yaml.Node) {
	known := map[string]func(*yaml.Node){}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if key := node.Content[i].Value; isValidKey(key) && node.Content[i+1].Value != "" {
			known[key] = r.all
		}
	}
	r.fields(node, known)
}

func (r redactor) generator(node *yaml.Node) {
	// What names a file was found to be one before kustomize runs.
	r.fields(node, map[string]func(*yaml.Node){
		"apiVersion": nil, "kind": nil, "metadata": nil, "name": nil, "namespace": nil, "behavior": nil, "type": nil, "options": nil,
		"files": r.paths, "envs": r.paths, "env": r.paths,
		"literals": func(literals *yaml.Node) {
			if literals.Kind != yaml.SequenceNode {
				r.all(literals)
			}
			for _, literal := range literals.Content {
				if literal = resolve(literal); r[literal] {
					continue
				}
				key, bad := checkPair(literal.Value, true)
				if r.all(literal); !bad {
					literal.Value = key + "=" + standIn
				} else if literal.Kind == yaml.ScalarNode {
					literal.Value += "="
				}
			}
		},
	})
}

// paths keeps plain strings, which no parser's error quotes.
func (r redactor) paths(node *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			r.paths(item)
		}
	} else if key, path, keyed := strings.Cut(node.Value, "="); node.Tag != "!!str" {
		r.all(node)
	} else if keyed && !isValidKey(key) {
		r.all(node)
		node.Value += "=" + path
	}
}

// patch redacts a patch that may be for a Secret.
func (r redactor) patch(node *yaml.Node) {
	if node.Kind != yaml.SequenceNode {
		if kind := text(child(node, "kind")); kind == "" || strings.EqualFold(kind, "Secret") || child(node, "data") != nil || child(node, "stringData") != nil {
			r.secret(node)
		}
		return
	}
	for _, operation := range node.Content {
		pointer := text(child(operation, "path"))
		section, key, _ := strings.Cut(strings.TrimPrefix(pointer, "/"), "/")
		known := map[string]func(*yaml.Node){"op": nil, "from": nil, "path": nil, "value": r.all}
		switch {
		case section == "metadata" || section == "spec":
			known["value"] = nil
		case key == "" && slices.Contains(secretSections, section):
			known["value"] = r.values
		case key != "" && !isValidKey(key):
			known["path"] = r.all
		}
		r.fields(operation, known)
	}
}

// all keeps nothing but the shape.
func (r redactor) all(node *yaml.Node) {
	if node = resolve(node); r[node] || node.Tag == "!!null" && node.Value == "" {
		return
	}
	r[node] = true
	if node.Tag = ""; node.Kind == yaml.ScalarNode {
		// Keys must not become the same.
		node.Value, node.Style = standIn+strconv.Itoa(1000+len(r)), 0
	}
	for _, below := range node.Content {
		r.all(below)
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// child returns a field of a mapping, or nil. kustomize does not mind the case of a kustomization's fields.
func child(node *yaml.Node, key string) *yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(node.Content); i += 2 {
		if strings.EqualFold(node.Content[i].Value, key) {
			return resolve(node.Content[i+1])
		}
	}
	return nil
}

func text(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	return node.Value
}
