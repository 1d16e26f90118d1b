package kustomize

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

var secretSections = []string{"data", "stringData"}

var (
	// plainName is what may stand alone on a line of an env file, for an empty value.
	plainName  = pattern(`^([A-Z][A-Z0-9]*(_[A-Z0-9]*)+|[A-Z]{1,15})$`)
	base64Text = pattern(`^[A-Za-z0-9]+={1,2}$`)
)

// badKey is a key of a Secret that is more likely a part of a value, and so must not be shown.
type badKey struct {
	Key, File string
	Line      int
}

func isValidKey(key string) bool { return len(validation.IsConfigMapKey(key)) == 0 }

func (k badKey) fault(secret string, reason build.Reason) build.Fault {
	message := "%s would get a key that is not valid: a key has only letters, digits, '-', '_' and '.', and a value must be on one line"
	if isValidKey(k.Key) {
		message = "%s would get a key with no value, from what looks like a part of a value: write KEY=VALUE on one line"
	}
	return build.Fault{Reason: reason, File: k.File, Message: atLine(k.Line, fmt.Sprintf(message, secret))}
}

// checkPair splits off the key of KEY=VALUE. Base64 has no = but its padding, so its lines pass for keys with no value.
// If wary is set, as it is after a bad line, no key without a value is trusted.
func checkPair(pair string, wary bool) (key string, bad bool) {
	key, value, hasValue := strings.Cut(pair, "=")
	switch {
	case !isValidKey(key):
		return key, true
	case !hasValue:
		return key, wary || !plainName().MatchString(key)
	case !base64Text().MatchString(pair):
		return key, false
	}
	isRandom := len(key) > 20 && strings.ContainsFunc(key, unicode.IsDigit) && strings.ContainsFunc(key, unicode.IsLower) && strings.ContainsFunc(key, unicode.IsUpper)
	return key, value == "=" || len(pair)%4 == 0 && (wary || isRandom)
}

// envKeys calls a function for each key of an env file.
func envKeys(content []byte, visit func(key string, line int, bad bool)) {
	number, wary := 0, false
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		number++
		line = strings.TrimLeftFunc(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), unicode.IsSpace)
		if line == "" || line[0] == '#' || line[0] == '=' {
			continue
		}
		key, bad := checkPair(line, wary)
		visit(key, number, bad)
		wary = bad || strings.Contains(line, "-----BEGIN")
	}
}

func redactEnv(content []byte) (clean []byte) {
	envKeys(content, func(key string, _ int, bad bool) {
		if !bad {
			clean = fmt.Appendf(clean, "%s=%s\n", key, standIn)
		}
	})
	return clean
}

// badKeys finds where the bad keys of the generators' files, and of some manifests, are written.
func (b *bundle) badKeys(manifests []manifest) []badKey {
	keys, contents := slices.Clone(b.BadKeys), map[string][]byte{}
	for _, name := range b.names() {
		f := b.Files[name]
		if f.Use.has(asResource) {
			contents[f.Origin] = f.Content
		}
		if f.Use.has(asEnv) && f.Use.has(forSecret) {
			envKeys(f.Content, func(key string, line int, bad bool) {
				if bad {
					keys = append(keys, badKey{key, f.Origin, line})
				}
			})
		}
	}
	for _, m := range manifests {
		var secret struct{ Data, StringData map[string]json.RawMessage }
		if !m.Secret || m.Generated || json.Unmarshal(m.JSON, &secret) != nil {
			continue
		}
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(secret.Data)), slices.Sorted(maps.Keys(secret.StringData))) {
			if !isValidKey(key) {
				keys = append(keys, badKey{key, m.File, lineOf(contents[m.File], key)})
			}
		}
	}
	return keys
}

// dropBadKeys takes the bad keys out of a Secret, and returns a fault for the first of them.
func dropBadKeys(secret *build.Object, known []badKey) (faults []build.Fault) {
	dropped := map[string]bool{}
	for _, section := range secretSections {
		values, _ := secret.Manifest.Object[section].(map[string]any)
		if len(values) == 0 {
			continue
		}
		values = maps.Clone(values)
		secret.Manifest.Object[section] = values
		for key := range values {
			if len(build.VariablesIn(key, secret.UnknownVariables)) > 0 {
				secret.Unknown = append(secret.Unknown, field.NewPath(section))
				delete(values, key)
			} else if !isValidKey(key) {
				dropped[key] = true
				delete(values, key)
			}
		}
		for _, k := range known {
			// "PQ==" is the second = of some padding.
			if value, has := values[k.Key]; has && (value == "" || value == "PQ==") {
				dropped[k.Key] = true
				delete(values, k.Key)
			}
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	// The API server refuses a key that is not valid. With only the others, Flux carries on.
	first, reason := badKey{File: secret.File}, build.Misread
	if slices.ContainsFunc(slices.Collect(maps.Keys(dropped)), func(key string) bool { return !isValidKey(key) }) {
		reason = build.BuildFailed
	}
	if i := slices.IndexFunc(known, func(k badKey) bool { return dropped[k.Key] && isValidKey(k.Key) == (reason == build.Misread) }); i >= 0 {
		first = known[i]
	}
	fault := first.fault(secret.Ref.String(), reason)
	fault.Object = secret.Ref
	return []build.Fault{fault}
}
