package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestCleanMasksCredentials(t *testing.T) {
	for _, input := range []string{
		"clone https://git:hunter2@example.com/fleet.git",
		"clone https://hunter2@example.com/fleet.git",
		"clone https://git:pre/hunter2@example.com/fleet.git",
		"clone https://git:pre@hunter2@example.com/fleet.git",
		"clone https://me@corp.example:hunter2@example.com/fleet.git",
		"proxyconnect socks5://user:hunter2@proxy:1080",
		"ssh://git:hunter2@example.com",
		`Get "https://bucket.example/a?X-Amz-Signature=hunter2": EOF`,
		"Authorization: Bearer hunter2hunter2",
		"Authorization: Basic hunter2hunter2==",
		"password=hunter2", "DB_PASSWORD: hunter2", `{"token":"hunter2"}`, `\"password\":\"hunter2\"`,
		`password: "two words hunter2"`, "--git-token hunter2", "--client-secret=hunter2", "aws_secret_access_key = hunter2",
		"ghp_hunter2hunter2", "glpat-hunter2", "eyJhbGciOiJSUzI1NiJ9.hunter2.signature",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----",
		"pass\x1b[0mword=hunter2",
		strings.Repeat("\x00", maxScanned-20) + " https://git:hunter2-and-more@example.com",
	} {
		if got := Clean(input); strings.Contains(got, "hunter2") {
			t.Errorf("Clean(%.80q) = %q", input, got)
		}
	}
}

func TestCleanKeepsWhatIsJudged(t *testing.T) {
	for _, input := range []string{
		"main@sha1:0a1b2c3d",
		"mirror.example:5000/fluxcd/helm-controller:v1.5.5@sha256:0a1b",
		"oci://registry.example:5000/fleet@sha256:0a1b",
		"ssh://git@example.com/fleet.git",
		"sharding.fluxcd.io/key=shard1",
		`failed to get secret 'flux-system/flux-system': secrets "flux-system" not found`,
		`Get "http://source-controller.flux-system.svc.cluster.local./a.tar.gz": dial tcp 10.96.0.9:80: i/o timeout`,
		"naïve ✔ 日本語",
	} {
		if got := Clean(input); got != input {
			t.Errorf("Clean(%q) = %q", input, got)
		}
	}
}

func TestCleanRemovesControls(t *testing.T) {
	got := Clean("a\x1b[2J\x1b]0;title\x07b\r\nc\u009bd\u202ee\x00")
	if want := "ab  cde"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	got := Shorten("fetch "+strings.Repeat("é", 1000)+" refused", 40)
	if len(got) > 40 || !utf8.ValidString(got) || !strings.HasPrefix(got, "fetch") || !strings.HasSuffix(got, "refused") {
		t.Errorf("got %q", got)
	}
}

func TestShellQuote(t *testing.T) {
	for word, want := range map[string]string{
		"arn:aws:eks:eu-1:1:cluster/prod": "arn:aws:eks:eu-1:1:cluster/prod",
		"":                                "''",
		"$(reboot)":                       "'$(reboot)'",
		"it's":                            `'it'\''s'`,
	} {
		if got := ShellQuote(word); got != want {
			t.Errorf("ShellQuote(%q) = %s, want %s", word, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("https://a:b@c?d=e \x1b[31m token=x")
	f.Add(strings.Repeat("word\xff ", 5000))
	f.Fuzz(func(t *testing.T, input string) {
		got := Clean(input)
		if len(got) > MaxLength || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("Clean(%q) = %q", input, got)
		}
	})
}
