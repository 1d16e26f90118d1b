package safeyaml

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func aliases(count int) string {
	return "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", count) + "]\n"
}

func TestDocuments(t *testing.T) {
	both := []string{`{"a":1}`, `{"b":2}`}
	for _, tc := range []struct {
		name, input string
		want        []string
		err         string
		syntax      bool
	}{
		{name: "empty"},
		{name: "comments", input: "# a\n---\na: 1\n---\n---\nb: 2\n", want: both},
		{name: "lone CR", input: "a: 1\r---\rb: 2\r", want: both},
		{name: "UTF-16", input: "\xff\xfea\x00:\x00 \x001\x00", want: both[:1]},
		{name: "an alias", input: "a: &a 1\nb: *a", want: []string{`{"a":1,"b":1}`}},
		{name: "a repeated key", input: "a: 1\n---\nb: 1\nb: 2", want: both[:1], err: `"b" already set`, syntax: true},
		{name: "many aliases", input: aliases(20_000), err: "aliases expand to more than 8 MiB"},
		{name: "an alias that holds itself", input: "a: &a [*a]", err: "aliases expand"},
		{name: "aliases behind a false separator", input: strings.Replace(aliases(20_000), "\nb", "\n---b", 1), err: "separator", syntax: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			var failure error
			for document, err := range new(Budget).Documents(strings.NewReader(tc.input)) {
				if failure = err; err == nil {
					got = append(got, string(document))
				}
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %.80q, want %q", got, tc.want)
			}
			if (failure != nil) != (tc.err != "") || errors.Is(failure, ErrSyntax) != tc.syntax || failure != nil && !strings.Contains(failure.Error(), tc.err) {
				t.Errorf("got the error %v, want %q", failure, tc.err)
			}
		})
	}
}

func TestInputsShareTheBudget(t *testing.T) {
	var budget Budget
	input := []byte(aliases(50))
	if first, second := budget.Admit(input), budget.Admit(input); first != nil || second == nil {
		t.Errorf("got %v, then %v", first, second)
	}
}
