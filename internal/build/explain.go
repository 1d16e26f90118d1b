package build

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

var (
	// wrapper is how kustomize says where it was. The last one is nearest to the cause.
	wrapper = regexp.MustCompile(`(recursed accumulation of|recursed merging from|couldn't make target for) path '([^']*)': `)
	noise   = regexp.MustCompile(`accumulating (resources|components): |accumulateDirectory: "|accumulation err='|(?s)': must build at directory.*`)
	// config is a plugin's configuration, which kustomize quotes whole. An inline patch is quoted likewise.
	config = regexp.MustCompile("(?s)trouble configuring builtin (\\w+) with config: `.*`")
	patch  = regexp.MustCompile(`(?s)\[patch: ".*"\]`)
	// dump is where a message starts to print a value of any size.
	dump   = regexp.MustCompile("(?s)(\n|\\\\n|[{`]|map\\[|, key: |\\[\\d+ \\d+).*")
	quoted = regexp.MustCompile(`(?s)["'].*["']`)
)

// rewordings are for errors that give their reason only after a generator's values.
var rewordings = []struct{ phrase, message string }{
	{"literal source", "a generator has a literal that is not KEY=VALUE"},
	{"invalid utf8 bytes", "a generator's env file is not in UTF-8"},
	{"cannot merge or replace", "a generator has behavior merge or replace, and there is no object of its name"},
	{"behavior must be merge or replace", "a generator makes an object that exists already; set its behavior to merge or replace"},
}

// explain turns an error of kustomize into a Fault that names a file and quotes no secret.
func (b *bundle) explain(err error) error {
	if fault, ok := errors.AsType[Fault](err); ok {
		return fault
	}
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		if f := b.files[name]; f.role == roleResource {
			if _, err := parseResources(f.content); err != nil {
				return parseFailure(f, err)
			}
		}
	}
	origin, message := b.files[b.root].origin, err.Error()
	if found := wrapper.FindAllStringSubmatchIndex(message, -1); found != nil {
		last := found[len(found)-1]
		folder := within(strings.TrimPrefix(message[last[4]:last[5]], mountPoint))
		for _, name := range konfig.RecognizedKustomizationFileNames() {
			if f, exists := b.files[path.Join(folder, name)]; exists {
				origin, message = f.origin, message[last[1]:]
				break
			}
		}
	}
	message = noise.ReplaceAllString(strings.ReplaceAll(message, mountPoint+"/", ""), "")
	message = patch.ReplaceAllString(config.ReplaceAllString(message, "$1"), "the patch")
	for _, known := range rewordings {
		if strings.Contains(message, known.phrase) {
			return failure(origin, "%s", known.message)
		}
	}
	// The quote closes what kustomize says of a component.
	return failure(origin, "%s", b.secrets().mask(withoutDumps(strings.TrimSuffix(message, `"`))))
}

// parseFailure is for a file that does not parse, so that its secrets cannot be picked out.
func parseFailure(f file, err error) Fault {
	message := strings.ReplaceAll(err.Error(), "unmarshal errors:\n ", "")
	if mentionsSecret(f.content) {
		message = quoted.ReplaceAllString(message, masked)
	}
	return failure(f.origin, "%s", withoutDumps(message))
}

func withoutDumps(message string) string {
	return strings.TrimRight(dump.ReplaceAllString(message, ""), ": ")
}

func mentionsSecret(content []byte) bool {
	return bytes.Contains(bytes.ToLower(content), []byte("secret"))
}
