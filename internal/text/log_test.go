package text

import (
	"strings"
	"testing"
)

func TestMaskLog(t *testing.T) {
	const (
		stamp = "2026-01-02T03:04:05.000000006Z "
		begin = "-----BEGIN RSA PRIVATE KEY-----"
		end   = "-----END RSA PRIVATE KEY-----"
		cause = "error: connection refused"
	)
	body, digest := strings.Repeat("MIIEow+/", 8), "sha256:"+strings.Repeat("0a1b", 16)
	stamped := func(lines []string) string { return stamp + strings.Join(lines, "\n"+stamp) + "\n" }
	for _, tc := range []struct {
		name       string
		tail, want []string
	}{
		{"a whole key", []string{"starting", begin, body, "Ab==", end, "exiting"}, []string{"starting", mask, mask, mask, mask, "exiting"}},
		{"lines with a prefix", []string{"INFO " + begin, "INFO Ab==", "INFO " + end, cause}, []string{mask, mask, mask, cause}},
		{"starts within a key", []string{"Eow+", body, "INFO Ab==", end, cause}, []string{mask, mask, mask, mask, cause}},
		{"ends within a key", []string{cause, begin, "Proc-Type: 4,ENCRYPTED", body, "MII"}, []string{cause, mask, mask, mask, mask}},
		{"lies within a key", []string{body, "  " + body + "\r", "Ab=="}, []string{mask, mask, mask}},
		{"a key that never ends", []string{begin, body, cause}, []string{mask, mask, cause}},
		{"two keys", []string{end, cause, begin, "Ab==", end}, []string{mask, cause, mask, mask, mask}},
		{"a key on one line is left to Clean", []string{begin + `\nAb==\n` + end, "exiting"}, []string{begin + `\nAb==\n` + end, "exiting"}},
		{"no key", []string{"pulled " + digest, "", cause}, []string{"pulled " + digest, "", cause}},
	} {
		if got, want := MaskLog(stamped(tc.tail)), stamped(tc.want); got != want {
			t.Errorf("%s: got\n%swant\n%s", tc.name, got, want)
		}
	}
}
