package upstream

import (
	"bytes"
	"encoding/csv"
	"os"
)

// WriteTable writes rows as CSV under a line of comment.
func WriteTable(path, comment string, rows [][]string) error {
	out := bytes.NewBufferString("# " + comment + "\n")
	if err := csv.NewWriter(out).WriteAll(rows); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

// ReadTable returns the rows that WriteTable wrote.
func ReadTable(path string) ([][]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(content))
	reader.Comment = '#'
	return reader.ReadAll()
}
