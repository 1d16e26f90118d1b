package diff

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// exposure is how much of a value may be shown. It follows from the names that lead to the value.
type exposure int

const (
	// public values name an artifact, so a word that looks random is a tag or a digest.
	public exposure = iota - 1
	// ordinary values are shown but for what looks like a credential.
	ordinary
	// telling values are under a name such as password. A name further down, as in secret.name, may say otherwise.
	telling
	// secret values are in a Secret, be it one within another object. No name says otherwise.
	secret
)

// These end the names of fields that say what or where something is.
var (
	publicWords   = []string{"IMAGE", "IMAGES", "REPOSITORY", "REGISTRY", "TAG", "DIGEST", "SHA", "VERSION", "CHART", "COMMIT", "REVISION"}
	ordinaryWords = []string{"NAME", "NAMES", "NAMESPACE", "REF", "REFS", "FILE", "PATH", "DIR", "KIND", "TYPE", "MODE", "PORT", "TTL", "SECONDS", "COUNT", "REPLICAS", "RESOURCES"}
)

// secretManifest is found in text that holds a Secret, such as a patch.
var secretManifest = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bkind["']?: *["']?Secret\b|\bstringData\b`) })

// below returns the exposure of a field within one that has e.
func (e exposure) below(key string) exposure {
	words := wordsOf(key[strings.LastIndexByte(key, '/')+1:])
	switch name := strings.Join(words, "_"); {
	case e == secret, name == "STRING_DATA":
		return secret
	case len(words) == 0, name == "KEY", name == "TOPOLOGY_KEY":
		return max(e, ordinary)
	case slices.Contains(publicWords, words[len(words)-1]):
		return public
	case slices.Contains(ordinaryWords, words[len(words)-1]), words[0] == "EXISTING", strings.HasSuffix(name, "PULL_SECRETS"):
		return ordinary
	case text.IsTellingName(name), strings.HasSuffix(name, "PASS"), strings.Contains(name, "PASSWORD"):
		return telling
	default:
		return max(e, ordinary)
	}
}

// wordsOf splits adminPassword, admin-password and ADMIN_PASSWORD alike.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text.Shorten(name, maxValueLength) {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToUpper(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
}

// labelKeys say what the value beside them is: in a variable, in a JSON patch, and in a list of settings.
var labelKeys = []string{"name", "path", "key"}

// in returns the place of a key, given the maps that hold it.
func (p place) in(key string, holders ...map[string]any) place {
	at := p.child(key)
	var labelled []exposure
	for _, fields := range holders {
		target, _ := fields["target"].(map[string]any)
		if (fields["kind"] == secretKind && key == "data") || (target["kind"] == secretKind && key == "patch") {
			at.exposure = secret
		}
		for _, labelKey := range labelKeys {
			if label, isLabel := fields[labelKey].(string); isLabel && key == "value" {
				labelled = append(labelled, at.exposure.labelled(label))
			}
		}
	}
	if len(labelled) > 0 {
		at.exposure = slices.Max(labelled)
	}
	return at
}

// labelled returns the exposure of a value whose name, or whose path in a JSON patch, stands beside it.
func (e exposure) labelled(label string) exposure {
	for step := range strings.SplitSeq(label, "/") {
		e = e.below(step)
	}
	// A patch can reach a variable by its index, and so without its name.
	if strings.HasPrefix(label, "/data/") || (strings.Contains(label, "/env/") && strings.HasSuffix(label, "/value")) {
		return max(e, telling)
	}
	return e
}

// item returns the place of an item with no name. It may be the value of a flag before it.
func (p place) item(i int, items []any) place {
	at := place{p.path.Index(i), p.exposure}
	if i > 0 {
		if flag, _ := items[i-1].(string); strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") {
			at.exposure = p.exposure.below(flag)
		}
	}
	return at
}

// mask returns as much of one line of text as may be shown.
func (e exposure) mask(s string) string {
	switch {
	case e >= telling, secretManifest().MatchString(s):
		return text.Masked
	case e == ordinary:
		return text.MaskRandom(text.Clean(s))
	default:
		return text.Clean(s)
	}
}
