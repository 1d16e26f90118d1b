package rules

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
)

func TestRulesHaveDistinctIDs(t *testing.T) {
	for _, table := range [][]row{verifying, predicting, waiting} {
		seen := map[string]bool{}
		for _, row := range table {
			if seen[row.ID] {
				t.Errorf("two rules would share the memory of %q", row.ID)
			}
			seen[row.ID] = true
		}
	}
}

// The golden files of the situations have a line for each cause.
func TestEveryCauseHasASituation(t *testing.T) {
	var covered bytes.Buffer
	for _, pattern := range []string{"*/testdata/*Situations.txt", "../health/testdata/*Situations.txt"} {
		files, err := filepath.Glob(pattern)
		for _, file := range files {
			content, readErr := os.ReadFile(file)
			covered.Write(content)
			err = errors.Join(err, readErr)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range cause.All() {
		// That one takes several readings, and has its tests beside the rule on stability.
		if c != cause.Unstable && !strings.Contains(covered.String(), ": "+c.Name+": ") {
			t.Errorf("no situation has %s as a root cause", c)
		}
	}
}
