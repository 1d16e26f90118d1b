package text

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mask = "***"

	// assigned follows a name in a header, in JSON, in JSON within a string, or in a printed map.
	assigned = `\\*["']? *(?:=>|:=|=|:) *`
	// enclosed is a value with its own delimiters, the last of which may have been cut off.
	enclosed = `\[\]string\{[^}]*\}|\[[^\]]*\]|"(?:[^"\\]|\\.)*"|\\*"[^"]*"|'[^']*'|\\*["'][^\s"'][^"']*$`
	// parameters is the tail of a Digest or AWS authorization, or of a cookie.
	parameters = `(?:"[^"]*")?(?:[,;] ?[\w-]+=(?:"[^"]*"|[^\s"',;]*))*`

	// secretVariable is the name of an environment variable, with a telling word anywhere in it.
	secretVariable = `(?:[A-Z\d]+_)*(?:PASS|PASSWORD|PASSWD|PW|SECRETS?|TOKEN|KEY|SALT|CREDENTIALS?|DSN)(?:_[A-Z\d]+)*`

	pemBegin = `-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`
	pemEnd   = `-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`
)

// masker hides one kind of credential. Its hints are a cheap test that spares most
// strings the expression.
type masker struct {
	hints []string
	apply func(string) string
}

var credentialMaskers = []masker{
	{[]string{"private key"}, replace(pemBegin+`.*?(?:`+pemEnd+`|$)|(?:[A-Za-z\d+/=]+(?: |\\n)*)*`+pemEnd, mask)},
	{[]string{"@tcp", "@unix"}, replace(`([\w.-]+:)\S+(@(?:tcp[46]?|unix)\()`, "${1}"+mask+"${2}")},
	// A password may hold a raw slash or at sign. A port or a digest is not one.
	{[]string{"://"}, replace(`(://)[^\s/@"']*:(?:\d*[^\s\d/"'][^\s"']*|\d*)@([^\s@]*)`, "${1}"+mask+"@${2}")},
	{[]string{"://"}, replace(`(?i)((?:https?|oci|socks5h?|s3)://)[^\s/"']+@`, "${1}"+mask+"@")},
	{[]string{"://"}, replace(`(://[^\s?"']*\?)[^\s"']+`, "${1}"+mask)},
	{[]string{"://"}, rewrite(`(?i)(https?://[^\s/"']+)(/[^\s"'?]*[^\s"'?:,.)])`, maskPath)},
	{
		[]string{"authorization", "cookie"},
		replace(`(?i)((?:authorization|\bcookie)`+assigned+`)(?:`+enclosed+`|(?:[a-z][\w-]* +)?[^\s"',;*][^\s"',;]*`+parameters+`)`, "${1}"+mask),
	},
	{[]string{"-key", "apikey", "-auth", "-signature"}, replace(`(?i)(\bx-[\w-]*(?:key|auth|signature)`+assigned+`)(?:`+enclosed+`|[^\s"',;]+)`, "${1}"+mask)},
	{[]string{"bearer", "basic"}, rewrite(`(?i)\b((?:bearer|basic) )([\w.~+/=-]{8,})`, maskAfterScheme)},
	{[]string{"</"}, replace(`(?i)(<[\w:-]*(?:password|secret|token)>)[^<]+`, "${1}"+mask)},
	// These words are too common to be taken for a name before a plain colon.
	{[]string{"pass", "pw", "auth"}, replace(`(?i)((?:\b|_)(?:pass|pw|auth)(?:=|\\*["'] *(?:=>|:) *))(?:`+enclosed+`|[^\s"',;&]+)`, "${1}"+mask)},
	{[]string{"_"}, rewrite(`\b(`+secretVariable+`)(`+assigned+`)(?:`+enclosed+`|[^\s"']+)`, maskVariable)},
	{[]string{"secret=", "--"}, replace(`(?i)(secret=|--[\w-]*(?:password|token) )(?:`+enclosed+`|[^\s"',;&]+)`, "${1}"+mask)},
	{[]string{"pass", "pwd", "token", "secret", "key", "credential"}, maskNamedValues},
	bareToken,
}

var bareToken = masker{
	[]string{
		"eyj", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "akia", "asia", "age-secret-key-",
		"k_live_", "k_test_", "whsec_", "hvs.", "hvb.", "hvr.", "aiza", "ya29.", "npm_", "dckr_pat_", "sk-", "ls0tls1crudjti",
	},
	replace(`\b(?:eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|gh[pousr]_\w{8,}|github_pat_\w+|glpat-[\w-]+|xox[a-z]-[\w-]+|A[KS]IA[A-Z0-9]{16}|`+
		`AGE-SECRET-KEY-[\w-]+|[sr]k_(?:live|test)_\w+|whsec_\w+|hv[sbr]\.(?:[A-Z\d][\w-]{5,}|[\w-]{24,})|AIza[\w-]{30,}|ya29\.[\w.-]+|`+
		`npm_[A-Za-z\d]{30,}|dckr_pat_[\w-]+|sk-(?:proj|ant)-[\w-]{20,}|LS0tLS1CRUdJTi[\w+/=]+)`, mask),
}

var (
	// publicPath is that of a Kubernetes API, an artifact or a Git repository.
	publicPath = regexp.MustCompile(`^/apis/|^/api/v1/(?:namespaces|nodes)/|\.(?:tar\.gz|tgz|git)$|\.git/|/_git/`)
	// webhookPath is that of a chat service or a Receiver, whose address is its secret.
	webhookPath = regexp.MustCompile(`(/(?:hooks?|webhooks?|webhookb2)/).+|(/(?:services|workflows|triggers)/)[TE][A-Z0-9]+/.+|(/bot)\d+(?::|%3A)[^/]+`)
	longWord    = regexp.MustCompile(`[\w-]{20,}`)
	// hexKey is shorter than a commit's SHA or a digest.
	hexKey     = regexp.MustCompile(`^[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)
	caseChange = regexp.MustCompile(`[a-z\d][A-Z]|\d[a-z]`)

	namedValue = regexp.MustCompile(`(?i)([\w./-]*(?:password|passwd|passphrase|pwd|token|credentials?|secret|secret[_-]?key[_-]?base|` +
		`(?:api|access|secret|account|subscription|private|encryption|signing|master|license)[_-]?key))(` + assigned + `)(` + enclosed + `|[^\s"',;&]+)`)
	imageTag       = regexp.MustCompile(`^(?:v\d+(?:\.\d+)*|\d+(?:\.\d+)+|latest)(?:$|[-@:)])`)
	namespacedName = regexp.MustCompile(`^["']?[a-z][a-z\d-]*/[a-z][a-z\d.-]*["':]?$`)
	proseWord      = regexp.MustCompile(`^(?:[A-Za-z][a-z]{0,13}:?|\d{1,3}) `)
	// fieldReason follows the path of a field, or what was tried, in an error.
	fieldReason = regexp.MustCompile(`^(?:expected \w+[, ]|(?:Invalid|Required|Unsupported|Duplicate) value|Forbidden: |Too long|Not found: |field not declared|` +
		`got \w+, want |Invalid type\. |open /|nil pointer )`)
	// punctuation is a token of a parser.
	punctuation = regexp.MustCompile(`^[[:punct:]]{1,4}$`)

	// publicVariable says where a secret is, or how long it lasts.
	publicVariable = regexp.MustCompile(`_(?:FILE|PATH|DIR|NAME|TTL)$`)
)

func maskSecrets(s string) string {
	// Most strings are names, and every other kind needs a separator.
	if !strings.ContainsAny(s, ":=> ") {
		return applyMaskers([]masker{bareToken}, s)
	}
	return applyMaskers(credentialMaskers, applyMaskers(echoMaskers, s))
}

func applyMaskers(maskers []masker, s string) string {
	lower := strings.ToLower(s)
	for _, m := range maskers {
		if slices.ContainsFunc(m.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			s = m.apply(s)
		}
	}
	return s
}

func maskPath(groups []string) string {
	origin, path := groups[1], groups[2]
	if publicPath.MatchString(path) {
		return origin + path
	}
	path = webhookPath.ReplaceAllString(path, "${1}${2}${3}"+mask)
	return origin + longWord.ReplaceAllStringFunc(path, func(word string) string {
		if looksRandom(word) {
			return mask
		}
		return word
	})
}

func looksRandom(word string) bool {
	const changesInAName = 3
	return hexKey.MatchString(word) || (word != strings.ToLower(word) && len(caseChange.FindAllString(word, -1)) > changesInAName)
}

func maskAfterScheme(groups []string) string {
	if slices.Contains([]string{"authentication", "authorization", "constraints", "credentials"}, strings.ToLower(groups[2])) {
		return groups[0]
	}
	return groups[1] + mask
}

func maskVariable(groups []string) string {
	name, separator := groups[1], groups[2]
	if !strings.Contains(name, "_") || publicVariable.MatchString(name) {
		return groups[0]
	}
	return name + separator + mask
}

func maskNamedValues(s string) string {
	var masked strings.Builder
	for {
		at := namedValue.FindStringSubmatchIndex(s)
		if at == nil {
			return masked.String() + s
		}
		name, separator, start, end := s[at[2]:at[3]], s[at[4]:at[5]], at[6], at[7]
		masked.WriteString(s[:start])
		if isNoAssignment(name, separator, s[start:end], s[start:]) {
			s = s[start:] // What follows may itself be a name.
			continue
		}
		masked.WriteString(mask)
		s = s[end:]
	}
}

// isNoAssignment knows the other uses of a colon: in an image's reference, after
// an object's name, and between the clauses of an error.
func isNoAssignment(name, separator, value, rest string) bool {
	switch {
	case separator == ":" && imageTag.MatchString(value), strings.HasSuffix(separator, ": ") && fieldReason.MatchString(rest):
		return true
	case strings.EqualFold(name, "token") && separator == ": " && punctuation.MatchString(value):
		return true
	case !strings.HasPrefix(separator, ":") || strings.Contains(separator, "=") || strings.Contains(strings.ToLower(name), "pass"):
		return false
	case strings.EqualFold(name, "secret") && namespacedName.MatchString(value):
		return true
	case strings.Contains(name, "/"):
		return !looksRandom(value)
	default:
		return separator == ": " && proseWord.MatchString(rest)
	}
}

// compileLater spares a run the memory of the maskers whose hints it never meets.
func compileLater(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func replace(expression, template string) func(string) string {
	pattern := compileLater(expression)
	return func(s string) string { return pattern().ReplaceAllString(s, template) }
}

func rewrite(expression string, replacement func(groups []string) string) func(string) string {
	pattern := compileLater(expression)
	return func(s string) string {
		return pattern().ReplaceAllStringFunc(s, func(match string) string { return replacement(pattern().FindStringSubmatch(match)) })
	}
}
