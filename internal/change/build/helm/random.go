package helm

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// dice replace the template functions that are random with ones that repeat. Two sides then agree on every
// random name, and two renders differ only in what was changed between them. It also spares making RSA keys.
type dice struct {
	// throw is 0, or 1 for a render in which every result is another.
	throw int
	now   time.Time
	// calls counts by function and arguments, so that a new call leaves most others as they were.
	calls map[build.Key]int
}

func (d *dice) used() bool { return len(d.calls) > 0 }

func (d *dice) roll(call ...any) *rand.Rand {
	key := build.KeyOf(call...)
	d.calls[key]++
	return rand.New(rand.NewChaCha8(build.KeyOf(key, d.calls[key])))
}

func (d *dice) text(alphabet string, length int, call ...any) string {
	source, text := d.roll(alphabet, length, call), make([]byte, max(length, 0))
	for i := range text {
		text[i] = alphabet[(source.IntN(len(alphabet))+d.throw)%len(alphabet)]
	}
	return string(text)
}

func (d *dice) funcs() template.FuncMap {
	// No word of these letters is a boolean, a null or a number in YAML, and each is valid in a name.
	const letters, digits, hex = "abcdghijkmpqrstvwxz", "123456789", "0123456789abcdef"
	word := func(length int) string { return d.text(letters, length) }
	bcrypt := func(password string) string { return "$2a$10$" + d.text(letters, 53, password) }
	now := func() time.Time {
		d.roll("now")
		return d.now.AddDate(d.throw, d.throw, d.throw).Add(time.Duration(d.throw) * (time.Hour + time.Minute + time.Second))
	}
	return template.FuncMap{
		"randAlphaNum": word, "randAlpha": word, "randAscii": word,
		"randNumeric": func(length int) string { return d.text(digits, length) },
		"randBytes":   func(length int) string { return base64.StdEncoding.EncodeToString([]byte(word(length))) },
		"randInt":     func(low, high int) int { return low + (d.roll(low, high).IntN(high-low)+d.throw)%(high-low) },
		"uuidv4": func() string {
			return fmt.Sprintf("%s-%s-4%s-a%s-%s", d.text(hex, 8), d.text(hex, 4), d.text(hex, 3), d.text(hex, 3), d.text(hex, 12))
		},
		"shuffle": func(text string) string {
			d.roll("shuffle")
			runes := []rune(text)
			turn := min(d.throw, len(runes))
			return string(runes[turn:]) + string(runes[:turn])
		},
		"now":      now,
		"ago":      func(then any) string { return d.text(digits, 3, then) + "h" },
		"bcrypt":   bcrypt,
		"htpasswd": func(user, password string) string { return user + ":" + bcrypt(password) },
		// A template may decrypt this again, so it has to be real.
		"encryptAES": func(password, text string) (string, error) {
			d.roll("encryptAES")
			return sprig.GenericFuncMap()["encryptAES"].(func(string, string) (string, error))(password, text)
		},

		"genPrivateKey":            func(kind string) (string, error) { c, err := d.certificate(kind); return c.Key, err },
		"genCA":                    d.certificate,
		"genCAWithKey":             d.certificate,
		"genSelfSignedCert":        d.certificate,
		"genSelfSignedCertWithKey": d.certificate,
		"genSignedCert":            d.certificate,
		"genSignedCertWithKey":     d.certificate,
		"buildCustomCert":          buildCustomCert,

		// Any order is one that Helm might give, so these two are not worth a second render.
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}

// certificate has the fields of Sprig's, which is not exported.
type certificate struct{ Cert, Key string }

// certificate returns one that parses, since the API server checks some.
func (d *dice) certificate(arguments ...any) (certificate, error) {
	key := ed25519.NewKeyFromSeed([]byte(d.text("0123456789", ed25519.SeedSize, arguments)))
	self := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "random"},
		NotBefore: d.now, NotAfter: d.now.AddDate(1, 0, 0), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.NewChaCha8(build.Key{}), self, self, key.Public(), key)
	if err != nil {
		return certificate{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return certificate{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}, err
}

// buildCustomCert takes any base64, since what it is given is most often the stand-in for a Secret.
func buildCustomCert(cert, key string) (certificate, error) {
	decodedCert, certErr := base64.StdEncoding.DecodeString(cert)
	decodedKey, keyErr := base64.StdEncoding.DecodeString(key)
	return certificate{string(decodedCert), string(decodedKey)}, errors.Join(certErr, keyErr)
}
