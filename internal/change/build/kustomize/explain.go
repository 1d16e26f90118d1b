package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// No rule here rests on what an error looks like. Another program's words are shown only as far as
// it says the same of an input from which the secrets were taken out, so that they cannot quote one.

const (
	maxMessage = 500
	withheld   = "(the rest is not shown, as it may quote a Secret)"
)

// These only shorten a message.
var (
	// wrapper is how kustomize says where it was. The last one is nearest to the cause.
	wrapper = pattern(`(?:recursed accumulation of|recursed merging from|couldn't make target for) path '([^']*)': `)
	noise   = pattern(`accumulating (resources|components): |accumulateDirectory: "|accumulation err='|(?s)': must build at directory.*`)
	// kustomize quotes a plugin's configuration, an inline patch and an object whole, ahead of its reason.
	quotedConfig = pattern("(?s)trouble configuring builtin (\\w+) with config: `.*`")
	quotedPatch  = pattern(`(?s)\[patch: ".*"\]`)
	quotedObject = pattern(`(?s)merging from generator .*: id resid\.ResId\{.*Kind:\\?"(\w*).*Name:\\?"([^"\\]*).*?\}`)
)

// fileError is an error of kustomize, of which the file is known.
type fileError struct {
	origin string
	error
}

// explain turns an error of kustomize into a Fault that names a file and quotes no secret.
func (b *bundle) explain(err error) build.Fault {
	if fault, ok := errors.AsType[build.Fault](err); ok {
		return fault
	}
	for _, name := range b.names() {
		f := b.Files[name]
		if isLFSPointer(f.Content) && !f.Use.has(asData) {
			return build.Failure(f.Origin, lfsMessage)
		}
		if f.Use.has(asEnv) && !utf8.Valid(f.Content) {
			return build.Failure(f.Origin, "the env file is not in UTF-8")
		}
		if f.Use.has(asResource) {
			if fault := resourcesFault(f); fault != nil {
				return *fault
			}
		}
	}
	origin, message := b.locate(err)
	redacted, changed := b.redacted()
	if !changed {
		return build.Failure(origin, "%s", oneLine(message))
	}
	var other string
	if _, err := redacted.run(); err != nil {
		_, other = redacted.locate(err)
	}
	switch agreed := commonWords(message, other); {
	case agreed == message:
		return build.Failure(origin, "%s", oneLine(message))
	case agreed != "":
		return build.Failure(origin, "%s %s", oneLine(agreed), withheld)
	}
	if keys := b.badKeys(nil); len(keys) > 0 {
		return keys[0].fault("a Secret", build.BuildFailed)
	}
	return build.Failure(origin, "kustomize fails on what is in a Secret, its generator or a patch for it %s", withheld)
}

// locate returns the file that an error is nearest to, and what it says of it.
func (b *bundle) locate(err error) (origin, message string) {
	origin, message = b.Files[b.Root].Origin, filepath.ToSlash(err.Error())
	if known, ok := errors.AsType[fileError](err); ok {
		origin = known.origin
	}
	if found := wrapper().FindAllStringSubmatchIndex(message, -1); found != nil {
		last := found[len(found)-1]
		folder := strings.TrimPrefix(message[last[2]:last[3]], mountPoint+"/")
		for _, name := range konfig.RecognizedKustomizationFileNames() {
			if f := b.Files[path.Join(folder, name)]; f != nil {
				origin, message = f.Origin, message[last[1]:]
				break
			}
		}
	}
	message = noise().ReplaceAllString(strings.ReplaceAll(message, mountPoint+"/"+sourceMount+"/", ""), "")
	message = quotedPatch().ReplaceAllString(quotedConfig().ReplaceAllString(message, "$1"), "the patch")
	if strings.Count(message, `"`)%2 == 1 {
		// The quote closes what kustomize says of a component.
		message = strings.TrimSuffix(message, `"`)
	}
	return origin, withoutCredentials(quotedObject().ReplaceAllString(message, "the generated $1 $2"))
}

// commonWords returns the whole words with which a message starts as another does.
func commonWords(message, other string) string {
	if message == other {
		return message
	}
	same := 0
	for same < min(len(message), len(other)) && message[same] == other[same] {
		same++
	}
	return message[:max(0, strings.LastIndexFunc(message[:same], unicode.IsSpace))]
}

func oneLine(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxMessage {
		return strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	return message
}

// resourcesFault says why kustomize cannot read a file of manifests, if it cannot.
func resourcesFault(f *file) *build.Fault {
	parse := func(content []byte) error {
		_, err := parseResources(content)
		return err
	}
	if parse(f.Content) == nil {
		return nil
	}
	number := 0
	for line := range bytes.Lines(f.Content) {
		if rest, ok := bytes.CutPrefix(line, []byte("---")); ok && number > 0 && !isBlank(rest) {
			return new(build.Failure(f.Origin, "%s", atLine(number+1, "invalid document separator: only a comment may follow ---")))
		}
		number++
	}
	secret := f.Use.has(forSecret) || mentionsSecret(f.Content)
	for _, d := range splitDocuments(f.Content) {
		if parse(d.content) == nil {
			continue
		}
		// With the lines above it, the parser counts from the top of the file.
		part := file{Origin: f.Origin, Use: f.Use, Content: append(bytes.Repeat([]byte("\n"), d.line-1), d.content...)}
		return wordParseError(&part, secret, d.line, parse)
	}
	return wordParseError(f, secret, 0, parse)
}

// parseFault runs a parser, and words its error.
func parseFault(f *file, parse func([]byte) error) *build.Fault {
	if parse(f.Content) == nil {
		return nil
	}
	return wordParseError(f, mentionsSecret(f.Content), 0, parse)
}

// wordParseError is for a file that a parser refuses. line is where its document starts, or zero.
func wordParseError(f *file, secret bool, line int, parse func([]byte) error) *build.Fault {
	says := func(content []byte) string { return fmt.Sprint(parse(content)) }
	message := says(f.Content)
	switch {
	case isLFSPointer(f.Content):
		message = lfsMessage
	case isUTF16(f.Content):
		message = "the file is in UTF-16, and Flux cannot read it; save it as UTF-8"
	case secret && says(scramble(f.Content)) != message && says(redact(f.Content, f.Use)) != message:
		message = atLine(line, "the document has an alias, a tag or a field that is not valid "+withheld)
	case !strings.Contains(message, "line "):
		message = atLine(line, message)
	}
	return new(build.Failure(f.Origin, "%s", oneLine(message)))
}

// lineOf returns the number of the line on which a text starts, or zero.
func lineOf(content []byte, text string) int {
	text, _, _ = strings.Cut(text, "\n")
	if before, _, found := bytes.Cut(content, []byte(text)); found {
		return 1 + bytes.Count(before, []byte("\n"))
	}
	return 0
}

func atLine(line int, message string) string {
	if line == 0 {
		return message
	}
	return fmt.Sprintf("line %d: %s", line, message)
}
