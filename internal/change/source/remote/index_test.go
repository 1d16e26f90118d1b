package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

func indexOf(text []byte) (*index, error) {
	split, err := splitIndex(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return openIndex(split)
}

func TestAnExcerptSaysWhatTheWholeIndexDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text := func() (text string) {
		for range random.IntN(30) {
			text += pick("version: 9.9.9", "\n", "\n\n", "- ", "  ", "entries:", "app:", "# no", "'", `"`, "some words ", "é", "---")
		}
		return text
	}
	names := []string{"app", "app-b", "a.b", "with space", "123", "entries"}
	for range 40 {
		entries := map[string][]map[string]any{}
		for i := range 12 {
			name := pick(names...)
			entries[name] = append(entries[name], map[string]any{
				"name": name, "version": fmt.Sprintf("1.%d.0", i), "urls": []string{fmt.Sprint(i, ".tgz")}, "created": time.Unix(int64(i), 0).UTC(),
				pick("annotations", "zzz"): map[string]string{"version": text()}, "description": text(),
				"dependencies": []map[string]string{{"name": "other", "version": "0.0.1"}},
			})
		}
		document := map[string]any{"apiVersion": "v1", "entries": entries, "generated": text()}
		for layout, marshal := range map[string]func(any) ([]byte, error){"Helm's": yaml.Marshal, "indented": yamlv3.Marshal, "JSON": json.Marshal} {
			written, err := marshal(document)
			must(t, err)
			if random.IntN(2) == 0 {
				written = bytes.ReplaceAll(written, []byte("\n"), []byte("\r\n"))
			}
			var whole indexFile
			if yaml.Unmarshal(written, &whole) != nil && layout == "indented" {
				continue // That writer cannot always read its own blocks.
			}
			x, err := indexOf(written)
			must(t, err)
			for _, name := range names {
				excerpt, err := x.excerpt(name)
				if diff := cmp.Diff(whole.Entries[name], excerpt.Entries[name], cmpopts.EquateEmpty()); err != nil || diff != "" || excerpt.APIVersion != "v1" {
					t.Fatalf("%s in the %s layout gave %v\n%s\n%s", name, layout, err, diff, written)
				}
			}
		}
	}
}

func TestUnusualIndexes(t *testing.T) {
	const start, entry = "apiVersion: v1\nentries:\n", "{name: app, version: 1.0.0}"
	for name, tc := range map[string]struct{ text, want string }{
		"in flow style":      {"{apiVersion: v1, entries: {app: [" + entry + "]}}", "1.0.0"},
		"a list on one line": {start + "  other: []\n  app: [" + entry + "]", "1.0.0"},
		"a quoted name":      {start + "  other:\n  - {}\n  'app':\n  - " + entry + "\n  last:\n  - {name: last, version: 2.0.0}", "1.0.0"},
		"an alias":           {start + "  other:\n  - &a " + entry + "\n  app:\n  - *a", "1.0.0"},
		"a merge":            {start + "  app:\n  - common: &a " + entry + "\n    <<: *a", "1.0.0"},
		"comments":           {"\ufeff---\n" + start + "# a\n  app: # b\n# c\n  -\n    name: app\n # d\n    version: 1.0.0\n...\n", "1.0.0"},
		"invalid entries":    {start + "  app:\n  - null\n  - {version: 2.0.0}\n  - {name: app, version: x}\n  - {name: app, version: 3.0.0, type: y}\n  - " + entry, "1.0.0"},
		"no entries":         {`{"apiVersion": "v1", "entries": null}`, ""},
		"empty":              {"", "error: it has no apiVersion"},
		"a web page":         {"<html>\n<p>Log in</p>", "error: error unmarshaling …"},
		"cut off in JSON":    {`{"apiVersion": "v1", "entries": {"other": []`, "error: …"},
		"damaged and large":  {strings.Repeat("<p>a line</p>\n", 1<<20), "error: it is damaged or not laid out as Helm writes it, …"},
	} {
		t.Run(name, func(t *testing.T) {
			var entries []indexEntry
			x, err := indexOf([]byte(tc.text))
			if err == nil {
				entries, err = x.entriesOf(t.Context(), "app")
			}
			var versions []string
			for _, e := range entries {
				versions = append(versions, e.Version)
			}
			expect(t, tc.want, outcome(strings.Join(versions, " "), err))
		})
	}
}

// BenchmarkIndex reads one chart of 1,000 versions from an index of 30 MB.
func BenchmarkIndex(b *testing.B) {
	text := []byte("apiVersion: v1\nentries:\n")
	for i := range 20_000 {
		if i%1000 == 0 {
			text = fmt.Appendf(text, "  app%d:\n", i/1000)
		}
		text = fmt.Appendf(text, "  - annotations:\n      changes: |\n%s    created: \"2020-01-01T00:00:00Z\"\n    digest: %s\n    name: app\n    urls:\n    - app-%d.tgz\n    version: 1.%[3]d.0\n",
			strings.Repeat("        - a line of what has changed in this version\n", 25), sha256Of(fmt.Append(nil, i)), i)
	}
	split, err := splitIndex(bytes.NewReader(text))
	must(b, err)
	b.Run("split", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			_, err := splitIndex(bytes.NewReader(text))
			must(b, err)
		}
	})
	b.Run("find", func(b *testing.B) {
		for b.Loop() {
			x, err := openIndex(split)
			must(b, err)
			_, err = x.entriesOf(b.Context(), "app7")
			must(b, err)
		}
	})
}
