package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// HideCredentials masks whatever some definitions hold under a telling name. A chart may put that where no name tells.
func HideCredentials(changes []model.FieldChange, definitions ...*build.Object) {
	var values []string
	for _, o := range definitions {
		values = append(values, place{}.credentials(known(o))...)
	}
	// One may be a part of another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range values {
		for i := range changes {
			changes[i].From, changes[i].To = strings.ReplaceAll(changes[i].From, value, text.Masked), strings.ReplaceAll(changes[i].To, value, text.Masked)
		}
	}
}

func (p place) credentials(value any) (all []string) {
	const shortest = 6 // Anything shorter is more likely a switch, and would mask common words.
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			all = append(all, p.in(key, value).credentials(inner)...)
		}
	case []any:
		for i, item := range value {
			all = append(all, p.item(i, value).credentials(item)...)
		}
	case string:
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); p.exposure >= telling && len(line) >= shortest {
				all = append(all, line)
			}
		}
	}
	return all
}
