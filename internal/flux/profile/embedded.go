package profile

import (
	"bytes"
	"embed"
	"encoding/csv"
	"fmt"
	"io/fs"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

//go:embed data
var data embed.FS

// Embedded returns the registry that is built into the program.
var Embedded = sync.OnceValue(func() *Registry { return must(newRegistry(embeddedSources())) })

var embeddedSources = sync.OnceValue(readEmbedded)

func readEmbedded() []source {
	sources := []source{catalogSource("data/releases.csv")}
	for _, file := range append(must(fs.Glob(data, "data/profiles/*.yaml")), "data/minors.yaml") {
		sources = append(sources, must(parseSources(new(safeyaml.Budget), file, must(data.ReadFile(file))))...)
	}
	return sources
}

// catalogSource reads the table of releases, which has a column for each controller.
func catalogSource(file string) source {
	rows := table(file)
	header := rows[0]
	catalog := source{name: file}
	for _, row := range rows[1:] {
		release := releaseSpec{Version: row[0], Kubernetes: row[1], Controllers: map[string]string{}}
		for column := 2; column < len(row); column++ {
			if row[column] != "" {
				release.Controllers[header[column]] = row[column]
			}
		}
		catalog.Releases = append(catalog.Releases, release)
	}
	return catalog
}

func table(file string) [][]string {
	reader := csv.NewReader(bytes.NewReader(must(data.ReadFile(file))))
	reader.Comment = '#'
	return must(reader.ReadAll())
}

// must is for embedded data, whose every file the tests load.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("embedded profile data: %v", err))
	}
	return value
}
