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
		"GET failed, Authorization: token hunter2", "authorization: hunter2", "Proxy-Authorization: Negotiate hunter2",
		`Authorization: Digest username="me", response="hunter2"`,
		"Authorization: AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host, Signature=hunter2",
		`{"Authorization":["token hunter2"]}`, `{\"Authorization\": \"SSWS hunter2\"}`, "map[Accept:[*/*] Authorization:[token hunter2]]",
		`http.Header{"X-Api-Key":[]string{"hunter2"}}`, "X-Api-Key: hunter2", "X-Auth-Key: hunter2", "map[Private-Token:[a hunter2]]",
		"Cookie: a=b; session=hunter2", "map[password:hunter2]", "my-token:hunter2", "token: hunter2 was refused",
		`Post "https://hooks.slack.com/services/T0000/B0000/hunter2": EOF`,
		"https://discord.com/api/webhooks/123456789012345678/hunter2",
		"https://acme.webhook.office.com/webhookb2/0a1b@2c3d/IncomingWebhook/hunter2/4e5f",
		"https://api.telegram.org/bot123456:hunter2/sendMessage",
		"https://alerts.example/notify/hunter2aB3dE5gH7jK9mN1pQ",
		"password=hunter2", "DB_PASSWORD: hunter2", `{"token":"hunter2"}`, `\"password\":\"hunter2\"`,
		`password: "two words hunter2"`, "--git-token hunter2", "--client-secret=hunter2", "aws_secret_access_key = hunter2",
		"ghp_hunter2hunter2", "glpat-hunter2", "eyJhbGciOiJSUzI1NiJ9.hunter2.signature",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----",
		`"password" : "hunter2"`, "password:   hunter2", `:password=>"hunter2"`, `{"secret":"hunter2"}`, `'pass' => 'hunter2'`, "secret: hunter2",
		`{"password":"a\"hunter2"}`, `password: "cut hunter2`, `\\\"token\\\":\\\"hunter2\\\"`, "<password>hunter2</password>", `{"auth":"hunter2"}`,
		"PRIVATE_KEY=hunter2", "DB_PASS=hunter2", "SECRET_KEY_BASE=hunter2", "DB_PASSWORD_2=a,hunter2", "APP_KEY: hunter2", "secret_key_base: hunter2",
		`EXTRA_ENV="APP_KEY=hunter2"`, "db.pass=hunter2", "privateKey: hunter2", "app:hunter2@tcp(db:3306)/shop", "app:a@hunter2@unix(/run/db)",
		"AGE-SECRET-KEY-1hunter2", "sk_live_hunter2", "rk_test_hunter2", "whsec_hunter2", "hvs.CAEShunter2", "ya29.hunter2", "LS0tLS1CRUdJTiBShunter2",
		"hunter2 AAAA\n-----END RSA PRIVATE KEY-----", "-----BEGIN PGP PRIVATE KEY BLOCK-----\nhunter2",
		"pass\x1b[0mword=hunter2",
		strings.Repeat("\x00", maxScanned-20) + " https://git:hunter2-and-more@example.com",
	} {
		if got := Clean(input); strings.Contains(got, "hunter2") || Clean(got) != got {
			t.Errorf("Clean(%.80q) = %q", input, got)
		}
	}
}

func TestCleanKeepsWhatIsUseful(t *testing.T) {
	for _, input := range []string{
		"main@sha1:0a1b2c3d",
		"mirror.example:5000/fluxcd/helm-controller:v1.5.5@sha256:0a1b",
		"oci://registry.example:5000/fleet@sha256:0a1b",
		"ssh://git@example.com/fleet.git",
		"sharding.fluxcd.io/key=shard1",
		`failed to get secret 'flux-system/flux-system': secrets "flux-system" not found`,
		`Get "http://source-controller.flux-system.svc.cluster.local./a.tar.gz": dial tcp 10.96.0.9:80: i/o timeout`,
		"ecr-credentials:v1", `pulling "my-token:v2" failed`, "registry.example/team/my-token:main-0a1b2c3", "ecr-credentials:1.2.3@sha256:0a1b",
		`failed to get token: secrets "x" not found`, "Kustomization/apps/ecr-credentials: Deployment/apps/web is not ready",
		"ecr-credentials: 0 of 1 new pods are Ready", "basic authentication failed",
		"https://10.96.0.1:443/apis/apps/v1/namespaces/hooks/deployments/kustomize-controller-54cd597856",
		"http://source-controller./gitrepository/hooks/fleet/bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd.tar.gz: 404",
		"https://github.com/MyCompany/Platform-Infrastructure2024", "https://gitlab.example/webhooks/fleet.git",
		"https://ghcr.io/v2/fluxcd/flux/blobs/sha256:" + strings.Repeat("0a1b", 16),
		"--- PASS: TestWeb", "Kustomization/apps/first-pass: Deployment/apps/web is not ready", "Secret/apps/ssh-private-key: not found",
		"RUNTIME_NAMESPACE=flux-system DB_PASSWORD_PATH=/run/db", "https://hvs.example.com/v1", "task-runner",
		`could not get secret: secrets "db" not found`, "couldn't find key DB_PASS in Secret apps/db",
		"cannot get decryption secret: 'flux-system/sops-age' not found",
		"naïve ✔ 日本語",
	} {
		if got := Clean(input); got != input {
			t.Errorf("Clean(%q) = %q", input, got)
		}
	}
}

func TestCleanKeepsTheTextAroundACredential(t *testing.T) {
	for input, want := range map[string]string{
		"sent Authorization: token abc and got 401":                "sent Authorization: *** and got 401",
		"sent X-Api-Key: abc and got 401":                          "sent X-Api-Key: *** and got 401",
		"POST https://hooks.slack.com/services/T0/B0/abc: refused": "POST https://hooks.slack.com/services/***: refused",
	} {
		if got := Clean(input); got != want {
			t.Errorf("got %q, want %q", got, want)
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
	f.Add(strings.Repeat("token=a ", 400))
	f.Fuzz(func(t *testing.T, input string) {
		got := Clean(input)
		if Clean(got) != got || len(got) > MaxLength || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("Clean(%q) = %q", input, got)
		}
	})
}

func TestDefuse(t *testing.T) {
	for input, want := range map[string]string{
		"a ##vso[task.complete] b":         "a # #vso[task.complete] b",
		"###[error]##teamcity[x]":          "## #[error]# #teamcity[x]",
		"::error file=a::b ::Add-Mask::c":  ": :error file=a::b : :Add-Mask::c",
		"[fd00::1]:80 arn:aws:iam::1 ## a": "[fd00::1]:80 arn:aws:iam::1 ## a",
	} {
		if got := Defuse(input); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	choices := []string{"lease", "sync", "ProbesBlocked", "preflight"}
	for word, want := range map[string]string{
		"leases": "; did you mean lease?", "probeblocked": "; did you mean ProbesBlocked?", "pre": "; did you mean preflight?",
		"snyc": "; did you mean sync?", "frobnicate": "", "": "",
	} {
		if got := Suggest(word, choices); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}
